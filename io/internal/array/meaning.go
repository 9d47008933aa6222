package array

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// Meaning is what a dataset's attributes say of stored values: a cell stands for
// stored × Scale + Offset, unless it is marked as missing.
type Meaning struct {
	Scale, Offset float64
	Doubts        []string // about attributes that were not applied, or only on a guess

	wrap         float64   // 2^bits if a signed type holds unsigned values, and else 0
	markers      []float64 // stored values that mean "missing"
	least, most  float64   // stored values outside this range are missing
	blank        float64   // a sample made of nothing else was never written; NaN if there is no such value
	declarations []string  // the attributes that mark missing cells
}

var plain = Meaning{Scale: 1, least: math.Inf(-1), most: math.Inf(1), blank: math.NaN()}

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

// Packed reports whether stored values must be scaled or shifted.
func (m *Meaning) Packed() bool { return m.Scale != 1 || m.Offset != 0 }

// MayLack reports whether cells can be missing in a way that arithmetic would not notice.
func (m *Meaning) MayLack() bool { return len(m.declarations) > 0 }

func (m *Meaning) alters() bool {
	return m.Packed() || m.wrap != 0 || len(m.markers) > 0 || m.least > plain.least || m.most < plain.most
}

func (m *Meaning) equal(o Meaning) bool {
	return m.Scale == o.Scale && m.Offset == o.Offset && m.wrap == o.wrap &&
		slices.Equal(m.markers, o.markers) && m.least == o.least && m.most == o.most
}

func (m *Meaning) lacks(stored float64) bool {
	return stored < m.least || stored > m.most || slices.Contains(m.markers, stored)
}

// asSigned undoes the reading of a signed type as unsigned.
func (m *Meaning) asSigned(stored float64) float64 {
	if m.wrap != 0 && 2*stored >= m.wrap {
		return stored - m.wrap
	}
	return stored
}

// meaningReader reads a dataset's attributes, and keeps the first error.
type meaningReader struct {
	Meaning
	dataset hdf5.Object
	t       number.Type
	err     error
}

func readMeaning(file, dataset hdf5.Object, a *Array) (Meaning, error) {
	r := meaningReader{Meaning: plain, dataset: dataset, t: a.Element.Type}
	r.t.BigEndian = false
	if r.t.Kind == number.Signed && strings.EqualFold(text(dataset, "_Unsigned"), "true") {
		r.wrap = math.Ldexp(1, 8*r.t.Size)
	}
	if scale := r.attribute("scale_factor", 1).Numbers; scale != nil {
		r.Scale = scale[0]
	}
	if offset := r.attribute("add_offset", 1).Numbers; offset != nil {
		r.Offset = offset[0]
	}
	for _, name := range []string{"_FillValue", "missing_value"} {
		r.markers = append(r.markers, r.declare(name, r.attribute(name, 0).Numbers)...)
	}
	r.readOtherConventions(file, a.Dataset)
	if least := r.bounds("valid_min", 1); len(least) == 1 {
		r.least = least[0]
	}
	if most := r.bounds("valid_max", 1); len(most) == 1 {
		r.most = most[0]
	}
	if both := r.bounds("valid_range", 2); len(both) == 2 {
		r.least, r.most = both[0], both[1]
	}
	switch fill := a.Storage.Fill; {
	case fill == nil || *fill == 0 || *fill != *fill || slices.Contains(r.markers, r.asStored(*fill)):
	case *fill == netCDFFill[r.t]:
		r.markers = append(r.markers, r.declare("netCDF's default _FillValue", []float64{*fill})...)
	default: // h5py's fillvalue may well occur in data, though hardly as a whole sample
		r.blank = r.declare("the fill value of unwritten samples", []float64{*fill})[0]
	}
	return r.Meaning, r.err
}

// attribute reads one that, if it exists, must have count numbers. A count of 0 allows anything.
func (r *meaningReader) attribute(name string, count int) hdf5.Attribute {
	a, err := r.dataset.Attribute(name)
	switch {
	case err != nil:
		r.err = cmp.Or(r.err, fmt.Errorf("its attribute %s is %w", name, damaged(err)))
	case a.Exists && count > 0 && len(a.Numbers) != count:
		r.err = cmp.Or(r.err, fmt.Errorf("its attribute %s has %d numbers, where netCDF has %d; correct or remove it", name, len(a.Numbers), count))
	default:
		return a
	}
	return hdf5.Attribute{}
}

func (r *meaningReader) bounds(name string, count int) []float64 {
	a := r.attribute(name, 0)
	inUnpackedUnits := r.Packed() && r.t.Kind != number.Float && a.Element.Type.Kind == number.Float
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
		r.declarations = append(r.declarations, name)
	}
	return values
}

func (r *meaningReader) asStored(v float64) float64 {
	switch {
	case r.t == number.Float32:
		return float64(float32(v))
	case v < 0:
		return v + r.wrap
	}
	return v
}
