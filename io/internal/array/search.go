package array

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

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

type finder struct {
	seen  map[identity]bool
	found [plausible + 1][]string
}

// search picks /Y, or else the only plausible matrix. With none, it picks the nearest miss, so
// that describing it gives the reason.
func search(file hdf5.Object) (string, error) {
	if kind, _ := identify(file); kind == "model" || kind == "codes" {
		return "", fmt.Errorf("it is a cksvd %s file, not a shard", kind)
	}
	if file.Has("Y") && !isLabels(file, "Y") {
		return "/Y", nil
	}
	names, best, err := survey(file)
	switch {
	case err != nil:
		return "", damaged(err)
	case best == irrelevant:
		return "", errors.New("no matrix found: it needs a numeric dataset with samples as rows")
	case len(names) > 1 && best >= thin:
		return "", fmt.Errorf("several matrices: choose between %s with --dataset", enumerate(names))
	}
	return names[0], nil
}

// isLabels tells the Y of "X, Y" from ours.
func isLabels(file hdf5.Object, name string) bool {
	object, err := file.Open(name)
	if err != nil {
		return false
	}
	defer object.Close()
	if judge(object) == plausible {
		return false
	}
	_, best, _ := survey(file)
	return best == plausible
}

// survey returns the names of the greatest merit in a file.
func survey(file hdf5.Object) (names []string, best merit, err error) {
	f := finder{seen: map[identity]bool{}}
	f.isNew(file)
	err = f.walk(file, "/")
	for best = plausible; best > irrelevant && len(f.found[best]) == 0; best-- {
	}
	return f.found[best], best, err
}

func (f *finder) walk(group hdf5.Object, name string) error {
	links, err := group.Links()
	for _, link := range links {
		if len(f.found[plausible]) > enough {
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
		f.found[m] = append(f.found[m], name)
		return nil //nolint:nilerr // reported only if this link is chosen
	}
	defer object.Close()
	if !f.isNew(object) {
		return nil
	}
	if m := judge(object); m != irrelevant {
		f.found[m] = append(f.found[m], name)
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
func judge(object hdf5.Object) merit {
	if !object.IsDataset() {
		if isSparse(object) {
			return plausible
		}
		return irrelevant
	}
	shape, element, err := describeElements(object)
	switch {
	case err != nil:
		return plausible
	case text(object, "CLASS") == "DIMENSION_SCALE" && len(shape) < 2, text(object, "CLASS") == "PALETTE":
		return irrelevant
	case !element.Numeric && element.Name != "complex":
		return unusable
	case len(shape) < 2:
		return vector
	case slices.Max(shape) == product(shape):
		return thin
	}
	return plausible
}

func isSparse(group hdf5.Object) bool {
	return group.IsGroup() && group.Has("data") && (group.Has("indptr") || group.Has("jc"))
}

func enumerate(names []string) string {
	last := names[len(names)-1]
	if len(names) > enough {
		last = "others"
	}
	return strings.Join(names[:min(len(names)-1, enough)], ", ") + " and " + last
}

// text returns a string attribute, or nothing.
func text(object hdf5.Object, name string) string {
	a, _ := object.Attribute(name)
	return a.Text
}
