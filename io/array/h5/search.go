package h5

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/hdf5"
)

// merit orders what a file holds by how likely it is to be the user's matrix.
type merit int

const (
	irrelevant merit = iota
	vector           // fewer than two axes
	unusable         // text, records or a dangling link
	thin             // one row or column, as MATLAB stores scalars and labels
	plausible
)

// enough is how many plausible matrices end a search: it is ambiguous already, and they fill a line.
const enough = 8

type identity struct {
	file    string
	address [16]byte
}

// rival is a dataset that a search has come across.
type rival struct {
	Name  string
	Shape []int64
	merit merit
}

type finder struct {
	seen     map[identity]bool
	rivals   []rival
	matrices int // the plausible ones
}

// search picks the dataset that the file's own convention puts first, or else the only plausible
// matrix. With none, it picks the nearest miss, so that describing it gives the reason.
func search(file hdf5.Object) (name string, passedOver []rival, err error) {
	kind, _ := identify(file)
	switch {
	case kind == "model" || kind == "codes":
		return "", nil, fmt.Errorf("it is a cksvd %s file, not a shard", kind)
	case kind == "shard" && file.Has("Y"):
		return "/Y", nil, nil
	case file.Has("minc-2.0"):
		return mincImage, nil, nil
	case text(file, "encoding-type") == "anndata" && file.Has("X"):
		name = "/X"
	case file.Has("Y"):
		name = "/Y"
	}
	rivals, err := explore(file, name)
	names, best := greatest(rivals)
	switch {
	case name != "" && (rivals[0].merit == plausible || best < plausible || !opens(file, name)): // not the labels of "X, Y"
	case err != nil:
		return "", nil, damaged(err)
	case best == irrelevant:
		return "", nil, errors.New("no matrix found: it needs a numeric dataset with samples as rows")
	case len(names) > 1 && best >= thin:
		return "", nil, setting.Errorf("several matrices: choose between %s with <dataset>", array.Enumerate(names))
	case len(names) > 1 && best == vector:
		return "", nil, fmt.Errorf("no matrix found, only vectors such as %s; save the samples as one array of samples x dim", array.Enumerate(names))
	default:
		name = names[0]
	}
	return name, slices.DeleteFunc(rivals, func(r rival) bool { return r.Name == name }), nil
}

// notePassedOver doubts a choice where a rival is as large.
func notePassedOver(a *array.Array, rivals []rival) {
	var larger []string
	for _, r := range rivals {
		if r.merit == plausible {
			a.Bystanders = append(a.Bystanders, r.Name)
		}
		if cells := array.Product(r.Shape); cells > a.Cells() {
			larger = append(larger, "the larger "+r.Name)
		} else if cells == a.Cells() && r.merit == plausible {
			larger = append(larger, "the equally large "+r.Name)
		}
	}
	if larger != nil {
		a.Doubts = append(a.Doubts, setting.Errorf("this dataset was taken, and %s passed over; choose with <dataset>", array.Enumerate(larger)))
	}
}

func opens(file hdf5.Object, name string) bool {
	object, err := file.Open(name)
	if err == nil {
		object.Close()
	}
	return err == nil
}

// explore goes through a file's datasets. A favourite, if one is named, comes first.
func explore(file hdf5.Object, favourite string) ([]rival, error) {
	f := finder{seen: map[identity]bool{}}
	f.isNew(file)
	if favourite != "" {
		f.add(rival{Name: favourite})
		if object, err := file.Open(favourite); err == nil {
			if f.rivals[0].Shape, f.rivals[0].merit = judge(object); f.rivals[0].merit != irrelevant {
				f.isNew(object)
			}
			object.Close()
		}
	}
	err := f.walk(file, "/")
	return f.rivals, err
}

func greatest(rivals []rival) (names []string, best merit) {
	for _, r := range rivals {
		if r.merit > best {
			names, best = nil, r.merit
		}
		if r.merit == best && best != irrelevant {
			names = append(names, r.Name)
		}
	}
	return names, best
}

// survey returns the names of the greatest merit in a file.
func survey(file hdf5.Object) (names []string, best merit) {
	rivals, _ := explore(file, "") // what could be seen is enough for a hint
	return greatest(rivals)
}

func (f *finder) add(r rival) {
	if f.rivals = append(f.rivals, r); r.merit == plausible {
		f.matrices++
	}
}

func (f *finder) walk(group hdf5.Object, name string) error {
	links, err := group.Links()
	for _, link := range links {
		if f.matrices > enough {
			break
		}
		if link != "#refs#" && link != "#subsystem#" { // the innards of MATLAB's cells and objects
			err = cmp.Or(err, f.visit(group, link, path.Join(name, link)))
		}
	}
	return err
}

func (f *finder) visit(group hdf5.Object, link, name string) error {
	object, err := group.Open(link)
	if err != nil {
		m := plausible // if it is only damaged or locked, it must not lose to a bystander
		if isDangling(explainLink(group, name, 0)) {
			m = unusable
		}
		f.add(rival{Name: name, merit: m})
		return nil //nolint:nilerr // reported only if this link is chosen
	}
	defer object.Close()
	if !f.isNew(object) {
		return nil
	}
	if shape, m := judge(object); m != irrelevant {
		f.add(rival{name, shape, m})
	} else if object.IsGroup() {
		return f.walk(object, name)
	}
	return nil
}

// isNew keeps cycles finite, and two names for one matrix from looking like two matrices.
func (f *finder) isNew(object hdf5.Object) bool {
	file, address, _ := object.Home()
	id := identity{canonical(file), address}
	known := f.seen[id]
	f.seen[id] = true
	return !known
}

// judge counts complex and sparse matrices as plausible: though they are refused, a mask or an
// embedding beside them must not be read in their place.
func judge(object hdf5.Object) ([]int64, merit) {
	if !object.IsDataset() {
		if isSparse(object) {
			return sparseShape(object), plausible
		}
		return nil, irrelevant
	}
	shape, element, err := describeElements(object)
	switch {
	case err != nil:
		return nil, plausible
	case text(object, "CLASS") == "DIMENSION_SCALE" && len(shape) < 2, text(object, "CLASS") == "PALETTE":
		return nil, irrelevant
	case !element.Numeric && element.Name != "complex":
		return shape, unusable
	case len(shape) < 2:
		return shape, vector
	case slices.Max(shape) == array.Product(shape):
		return shape, thin
	}
	return shape, plausible
}

func isSparse(group hdf5.Object) bool {
	return group.IsGroup() && group.Has("data") && (group.Has("indptr") || group.Has("jc"))
}

// sparseShape is nil unless an attribute gives it, as in AnnData.
func sparseShape(group hdf5.Object) (shape []int64) {
	sides, _ := group.Attribute("shape")
	for _, side := range sides.Numbers {
		shape = append(shape, int64(side))
	}
	return shape
}

// text returns a string attribute, or nothing.
func text(object hdf5.Object, name string) string {
	a, _ := object.Attribute(name)
	return a.Text
}
