package h5

import (
	"encoding/json"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// Attributes that describe an image.
const (
	spacingAttribute = "element_size_um"  // Fiji's and ilastik's, by depth, row and column
	labelsAttribute  = "DIMENSION_LABELS" // HDF5's own
	tagsAttribute    = "axistags"         // ilastik's and VIGRA's
)

var (
	// ofStorage start the names of attributes that are applied, or that speak only of how this file stores its values.
	ofStorage = []string{
		spacingAttribute, "scale_factor", "add_offset", "packing_convention", "calibrated_nt", "valid_", "missing_value", ChecksumAttribute, "checked_",
		"_", "DIMENSION_LIST", "CLASS", "VERSION", "TITLE", "PYTABLES_", "MATLAB_", "ImarisDataSet",
	}
	// resolution finds a pixel size, which has no unit, in axistags.
	resolution = regexp.MustCompile(`"resolution":\s*[0.]*[1-9]`)
	// ofOthers name other datasets.
	ofOthers = []string{"coordinates", "grid_mapping", "ancillary_variables", "bounds", "PALETTE"}
)

// An annotation is an attribute on its way to an output.
type annotation struct {
	Name  string
	Texts []string     `json:",omitempty"`
	Typed *hdf5.Values `json:",omitempty"`
}

// readLook finds what the attributes say of an array as an image.
func (a *stored) readLook(file, dataset hdf5.Object) {
	if sizes, _ := dataset.Attribute(spacingAttribute); len(sizes.Numbers) == 2 || len(sizes.Numbers) == 3 {
		a.SetSpacing(sizes.Numbers, "µm")
	}
	if kind, _ := identify(file); kind != "" {
		return
	}
	a.readAxes(file, dataset)
	isOwn := func(name string) bool {
		return slices.Contains(a.Meaning.Declarations, name) || slices.ContainsFunc(ofStorage, func(start string) bool { return strings.HasPrefix(name, start) })
	}
	for _, name := range slices.DeleteFunc(dataset.AttributeNames(), isOwn) {
		value, _ := dataset.Attribute(name)
		extra, note := array.Extra{Name: "the attribute " + name}, annotation{Name: name, Texts: value.Texts}
		if name == labelsAttribute || name == tagsAttribute && !resolution.MatchString(value.Text) {
			extra.Name = ""
		}
		const exact, mostBytes = 1 << 53, 32 << 10 // an attribute lies in the header
		if t := value.Element.Type; t.Valid() && (t.Kind != number.Float || t.Size > 2) && len(value.Numbers) > 0 &&
			(t.Kind == number.Float || max(slices.Max(value.Numbers), -slices.Min(value.Numbers)) < exact) {
			note.Typed = hdf5.NewValues(t, value.Shape, value.Numbers...)
		}
		if data, _ := json.Marshal(note); (note.Texts != nil || note.Typed != nil) && !slices.Contains(ofOthers, name) && len(data) < mostBytes {
			extra.Format, extra.Data = "hdf5", data
		}
		a.Extras = append(a.Extras, extra)
	}
	if slices.ContainsFunc(file.AttributeNames(), func(name string) bool { return !isOwn(name) }) {
		a.Note("the attributes of the file itself")
	}
}

// readAxes takes the first description that names any axis.
func (a *stored) readAxes(file, dataset hdf5.Object) {
	var tags struct{ Axes []struct{ Key string } }
	var keys []string
	if text := text(dataset, tagsAttribute); text != "" && json.Unmarshal([]byte(text), &tags) != nil {
		a.Misfit = fmt.Errorf("its attribute %s is damaged", tagsAttribute)
	}
	for _, axis := range tags.Axes {
		keys = append(keys, axis.Key)
	}
	scales := dataset.DimensionScales()
	for axis, name := range scales {
		if scale, err := file.Open(name); err == nil {
			if scales[axis] = path.Base(name); !strings.HasPrefix(text(scale, "NAME"), "This is a netCDF dimension but not") {
				a.Note("the coordinates in " + name)
			}
			for _, known := range []string{text(scale, "axis"), text(scale, "NAME")} { // the first is CF's
				if array.AxesOf([]string{known}) != "" && array.AxesOf(scales[axis:axis+1]) == "" {
					scales[axis] = known
				}
			}
			scale.Close()
		}
	}
	labels, _ := dataset.Attribute(labelsAttribute)
	interlace := map[string][]string{"INTERLACE_PIXEL": {"y", "x", "c"}, "INTERLACE_PLANE": {"c", "y", "x"}}[text(dataset, "INTERLACE_MODE")]
	descriptions := [][]string{keys, labels.Texts, scales, interlace, array.SplitLetters(text(dataset, array.LettersAttribute), len(a.Shape))}
	for i, names := range descriptions {
		if axes := array.AxesOf(names); axes != "" && a.Axes == "" && a.Misfit == nil {
			if len(axes) != len(a.Shape) {
				a.Misfit = fmt.Errorf("its attribute %s names %d axes", []string{tagsAttribute, labelsAttribute, "DIMENSION_LIST", "INTERLACE_MODE"}[i], len(axes))
			} else {
				a.Axes = axes
			}
		}
	}
	if at := strings.IndexByte(a.Axes, 'C'); at >= 0 && a.Shape[at] == 3 {
		a.RGB = interlace != nil || at == len(a.Axes)-1 && a.Type.Size == 1
	}
}

// Annotate gives a dataset of type t the attributes that say what look does. It has a pixel size in micrometres, if any.
func Annotate(dataset hdf5.Object, t number.Type, look array.Look) error {
	var attributes []hdf5.Named
	add := func(name string, value any) {
		if !slices.ContainsFunc(attributes, func(a hdf5.Named) bool { return a.Name == name }) {
			attributes = append(attributes, hdf5.Named{Name: name, Value: value})
		}
	}
	if low, high := t.Range(); look.NoData != nil && low <= *look.NoData && *look.NoData <= high && (t.Kind == number.Float || *look.NoData == math.Floor(*look.NoData)) {
		add("_FillValue", hdf5.NewValues(t, []int64{1}, *look.NoData))
	}
	if sizes := slices.Clone(look.Spacing[:]); sizes[0] > 0 {
		add(spacingAttribute, sizes)
	} else if sizes[2] > 0 {
		add(spacingAttribute, sizes[1:])
	}
	for _, extra := range look.Extras {
		var note annotation
		switch {
		case extra.Format != "hdf5" || json.Unmarshal(extra.Data, &note) != nil:
		case note.Typed != nil:
			add(note.Name, note.Typed)
		case len(note.Texts) == 1 && note.Name != labelsAttribute:
			add(note.Name, note.Texts[0])
		case note.Texts != nil:
			add(note.Name, note.Texts)
		}
	}
	if strings.Contains(look.Axes, "S") { // the samples of a pixel are its channels
		look.Axes = strings.NewReplacer("C", "F", "S", "C").Replace(look.Axes)
	}
	if look.Axes != "" {
		add(labelsAttribute, strings.Split(strings.Map(label, look.Axes), ""))
	}
	return dataset.SetAttributes(attributes...)
}

// label is a name that array.AxesOf knows.
func label(letter rune) rune {
	if !strings.ContainsRune("TZCYX", letter) {
		return 'f'
	}
	return letter - 'A' + 'a'
}
