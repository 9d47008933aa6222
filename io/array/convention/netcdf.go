// Package convention reads what the attributes of an array, in HDF5 or Zarr, say of its values.
package convention

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// netCDFFill is what netCDF leaves in unwritten cells when no _FillValue is given.
// It sets none aside for bytes, whose every value may be data.
var netCDFFill = map[number.Type]float64{
	{Kind: number.Signed, Size: 2}:   -32767,
	{Kind: number.Unsigned, Size: 2}: 65535,
	{Kind: number.Signed, Size: 4}:   -2147483647,
	{Kind: number.Unsigned, Size: 4}: 4294967295,
	{Kind: number.Signed, Size: 8}:   -9223372036854775806,
	{Kind: number.Unsigned, Size: 8}: 18446744073709551614,
	number.Float32:                   0x1.ep122,
	number.Float64:                   0x1.ep122,
}

// An Attribute is numbers or text, or neither if it is of another type.
type Attribute struct {
	Exists  bool
	Numbers []float64
	Text    string
	Float   bool // the numbers are not stored as integers
}

// Attributes are those of an array or a group.
type Attributes struct {
	Owner string // of a group
	Names []string
	Get   func(name string) (Attribute, error)
}

func (o Attributes) text(name string) string {
	a, _ := o.Get(name)
	return a.Text
}

// meaningReader reads a dataset's attributes, and keeps the first error.
type meaningReader struct {
	array.Meaning
	doubts  []error
	dataset Attributes
	t       number.Type
	err     error
}

// Apply sets an array's Meaning. fill, if set, is in the cells that were never written. What the groups around it say is only named.
func Apply(a *array.Array, dataset Attributes, fill *float64, groups ...Attributes) error {
	r := meaningReader{Meaning: array.Plain, dataset: dataset, t: a.Type}
	r.t.BigEndian = false
	if r.t.Kind == number.Signed && strings.EqualFold(dataset.text("_Unsigned"), "true") {
		r.Wrap, a.Type.Kind = math.Ldexp(1, 8*r.t.Size), number.Unsigned
	}
	if scale := r.attribute("scale_factor", 1).Numbers; scale != nil {
		r.Scale = scale[0]
	}
	if offset := r.attribute("add_offset", 1).Numbers; offset != nil {
		r.Offset = offset[0]
	}
	for _, name := range []string{"_FillValue", "missing_value"} {
		r.Markers = append(r.Markers, r.declare(name, r.attribute(name, 0).Numbers)...)
	}
	r.readOtherConventions(groups)
	if least := r.bounds("valid_min", 1); len(least) == 1 {
		r.Least = least[0]
	}
	if most := r.bounds("valid_max", 1); len(most) == 1 {
		r.Most = most[0]
	}
	if both := r.bounds("valid_range", 2); len(both) == 2 {
		r.Least, r.Most = both[0], both[1]
	}
	switch {
	case fill == nil || *fill == 0 || *fill != *fill || slices.Contains(r.Markers, r.asStored(*fill)):
	case *fill == netCDFFill[r.t]:
		r.Markers = append(r.Markers, r.declare("netCDF's default _FillValue", []float64{*fill})...)
	default: // h5py's fillvalue may well occur in data, though hardly as a whole sample
		r.Blank = r.declare("the fill value of unwritten samples", []float64{*fill})[0]
	}
	a.Meaning, a.Doubts = r.Meaning, append(a.Doubts, r.doubts...)
	return r.err
}

// attribute reads one that, if it exists, must have count numbers. A count of 0 allows anything.
func (r *meaningReader) attribute(name string, count int) Attribute {
	a, err := r.dataset.Get(name)
	switch {
	case err != nil:
		r.err = cmp.Or(r.err, fmt.Errorf("its attribute %s is %w", name, err))
	case a.Exists && count > 0 && len(a.Numbers) != count:
		r.err = cmp.Or(r.err, fmt.Errorf("its attribute %s has %d numbers, where netCDF has %d; correct or remove it", name, len(a.Numbers), count))
	default:
		return a
	}
	return Attribute{}
}

func (r *meaningReader) bounds(name string, count int) []float64 {
	a := r.attribute(name, 0)
	inUnpackedUnits := r.Packed() && r.t.Kind != number.Float && a.Float
	if len(a.Numbers) != count || inUnpackedUnits {
		if a.Exists {
			r.doubt("its attribute %s was not applied, because it lacks the type or the length that netCDF asks for; if cells outside it are missing, correct it", name)
		}
		return nil
	}
	return r.declare(name, a.Numbers)
}

// declare notes that cells may be missing, and gives values as the data would hold them.
func (r *meaningReader) declare(name string, values []float64) []float64 {
	values = slices.DeleteFunc(values, math.IsNaN) // NaN is missing anyway
	for i, v := range values {
		values[i] = r.asStored(v)
	}
	if len(values) > 0 {
		r.Declarations = append(r.Declarations, name)
	}
	return values
}

func (r *meaningReader) asStored(v float64) float64 {
	switch {
	case r.t == number.Float32:
		return float64(float32(v))
	case v < 0:
		return v + r.Wrap
	}
	return v
}
