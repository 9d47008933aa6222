package zarr

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/convention"
	"example.com/cksvd/io/internal/number"
)

const (
	dimensionsAttribute = "_ARRAY_DIMENSIONS" // xarray's, in version 2
	fillAttribute       = "_FillValue"
	spacingAttribute    = "element_size_um" // as in HDF5
)

// A layout is what a Zarr that is made from this one takes over.
type layout struct {
	Version    int
	Name       string // of the array in its group; empty if it has none
	Shape      []int64
	Chunk      []int64 // nil for shards, whose chunks are too small for a file each
	Axes       string
	Dimensions []string
	Image      *image
	Attributes object
	Group      object            // its attributes
	Beside     map[string][]byte // the files of its coordinates
}

// readAttributes finds what the array, and the groups above it, say of its values and axes.
func (a *stored) readAttributes() error {
	l := layout{Version: a.node.version, Shape: a.Shape, Dimensions: a.node.dimensions(), Attributes: a.node.attributes}
	if a.index == nil {
		l.Chunk = a.Chunk
	}
	if len(l.Dimensions) == len(a.Shape) {
		a.Axes = array.AxesOf(l.Dimensions)
	}
	a.Axes = cmp.Or(a.Axes, array.AxesOf(array.SplitLetters(a.node.attributes.text(array.LettersAttribute), len(a.Shape))))
	if sizes := a.node.attribute(spacingAttribute).Numbers; len(sizes) == 2 || len(sizes) == 3 {
		a.SetSpacing(sizes, "µm")
	}
	groups, err := a.readGroups(&l)
	if err != nil {
		return err
	}
	own := &node{attributes: maps.Clone(a.node.attributes)}
	// In version 2 xarray keeps its _FillValue as the fill value. Other writers name the axes likewise, and leave that 0.
	if fill := a.node.fields["fill_value"]; l.Version == 2 && l.Dimensions != nil && l.Image == nil && string(fill) != "null" && own.attributes[fillAttribute] == nil {
		if slices.Max(a.fill) > 0 || own.attributes["scale_factor"] != nil {
			own.attributes[fillAttribute] = fill
		} else if a.Cells() > 0 {
			a.Doubts = append(a.Doubts, errors.New("cells of 0, its fill value, are taken as data, though xarray masks them; if they are missing, give it the attribute _FillValue"))
		}
	}
	if err := convention.Apply(a.Array, own.conventions(""), nil, groups...); err != nil {
		return err
	}
	l.Axes = a.Axes
	extra := array.Extra{Name: strings.Join(l.particulars(), ", "), Format: "zarr"}
	extra.Data, err = json.Marshal(l)
	a.Extras = append(a.Extras, extra)
	return err
}

// particulars name what no other format takes over.
func (l layout) particulars() (names []string) {
	if l.Beside != nil {
		names = append(names, "the coordinates")
	}
	if l.Image != nil && l.Image.isShifted() {
		names = append(names, "the translation")
	}
	if l.Image != nil && l.Image.isTimed() {
		names = append(names, "the time step")
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(l.Attributes)), slices.Sorted(maps.Keys(ome(l.Group)))) {
		if !slices.Contains(stale, name) && !slices.Contains([]string{spacingAttribute, "multiscales", "version"}, name) {
			return append(names, "attributes such as "+name)
		}
	}
	return names
}

func (i *image) isShifted() bool {
	return slices.ContainsFunc(slices.Concat(i.Transforms, i.Datasets[0].Transforms), func(t transform) bool {
		return slices.ContainsFunc(t.Translation, func(v float64) bool { return v != 0 })
	})
}

func (i *image) isTimed() bool {
	return slices.ContainsFunc(i.Axes, func(a axis) bool { return a.Type == "time" && a.Unit != "" })
}

// readGroups looks upwards, also beyond the folder that was named: one resolution of an image has its axes there.
func (a *stored) readGroups(l *layout) (groups []convention.Attributes, err error) {
	own, err := filepath.Abs(a.node.dir)
	for dir, depth := filepath.Dir(own), 1; err == nil && depth <= 2 && Is(dir); dir, depth = filepath.Dir(dir), depth+1 {
		group, err := readNode(dir)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(group.attributesFile()); err == nil {
			a.Files = append(a.Files, group.attributesFile())
		}
		within, _ := filepath.Rel(dir, own)
		if img, is := a.readImage(group, within); is {
			l.Name, l.Group, l.Image = "0", group.attributes, &img
			return nil, nil
		} else if depth == 1 && a.Dataset != "" && !group.isImage() {
			l.Name, l.Group, l.Beside = within, group.attributes, a.readCoordinates(dir)
			groups = append(groups, group.conventions("its group"))
		}
	}
	return groups, err
}

func (n *node) dimensions() (names []string) {
	if !n.fields.get("dimension_names", &names) {
		n.attributes.get(dimensionsAttribute, &names)
	}
	return names
}

// companions are the arrays beside one of xarray's that say where its cells lie.
func (n *node) companions() []string {
	return strings.Fields(n.attributes.text("coordinates") + " " + n.attributes.text("grid_mapping"))
}

// readCoordinates reads those that are small enough to travel with patches and codes.
func (a *stored) readCoordinates(group string) (files map[string][]byte) {
	room, tooLarge := int64(1<<20), errors.New("too large")
	for _, name := range slices.Concat(a.node.dimensions(), a.node.companions()) {
		if !filepath.IsLocal(name) || name == filepath.Base(a.node.dir) || !Is(group+"/"+name) || name == "." {
			continue
		}
		own := map[string][]byte{}
		err := fs.WalkDir(os.DirFS(group), name, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			info, err := os.Stat(group + "/" + path)
			if err != nil || !info.Mode().IsRegular() || info.Size() > room {
				return cmp.Or(err, tooLarge)
			}
			own[path], err = os.ReadFile(group + "/" + path)
			room -= info.Size()
			return err
		})
		if err != nil {
			a.Note("the coordinate " + name)
			continue
		}
		maps.Copy(own, files)
		files = own
	}
	return files
}

func (n *node) conventions(owner string) convention.Attributes {
	return convention.Attributes{Owner: owner, Names: slices.Sorted(maps.Keys(n.attributes)), Get: func(name string) (convention.Attribute, error) {
		return n.attribute(name), nil
	}}
}

func (n *node) attribute(name string) (a convention.Attribute) {
	raw := string(n.attributes[name])
	a.Exists, a.Text, a.Float = raw != "" && raw != "null", n.attributes.text(name), strings.ContainsAny(raw, ".eE")
	// In version 3 xarray writes a float's _FillValue as the base64 of a float64.
	if bytes, err := base64.StdEncoding.DecodeString(a.Text); err == nil && len(bytes) == 8 && name == fillAttribute {
		a.Numbers = number.View[float64](bytes)
	} else if value, err := strconv.ParseFloat(strings.Trim(raw, `"`), 64); err == nil {
		a.Numbers = []float64{value}
	} else if !n.attributes.get(name, &a.Numbers) {
		a.Numbers = nil
	}
	return a
}
