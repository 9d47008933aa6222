package array

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// Meaning is what netCDF's conventions say of stored values: a cell stands for
// stored × Scale + Offset, unless it is marked as missing.
type Meaning struct {
	Scale, Offset float64

	unsigned     bool      // a signed type holds unsigned values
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
	return m.Packed() || m.unsigned || len(m.markers) > 0 || m.least > plain.least || m.most < plain.most
}

func (m *Meaning) equal(o Meaning) bool {
	return m.Scale == o.Scale && m.Offset == o.Offset && m.unsigned == o.unsigned &&
		slices.Equal(m.markers, o.markers) && m.least == o.least && m.most == o.most
}

func (m *Meaning) lacks(stored float64) bool {
	return stored < m.least || stored > m.most || slices.Contains(m.markers, stored)
}

func readMeaning(dataset hdf5.Object, a *Array) (m Meaning, err error) {
	m = plain
	t := a.Element.Type
	m.unsigned = t.Kind == number.Signed && strings.EqualFold(text(dataset, "_Unsigned"), "true")
	numbers := func(name string, count int) hdf5.Attribute {
		attribute, readErr := dataset.Attribute(name)
		if readErr != nil {
			err = fmt.Errorf("its attribute %s is %w", name, damaged(readErr))
		} else if attribute.Exists && count > 0 && len(attribute.Numbers) != count {
			err = fmt.Errorf("its attribute %s must be %d number(s) to mean what it does in netCDF; correct or remove it", name, count)
			attribute.Numbers = nil
		}
		return attribute
	}
	// stored gives an attribute's numbers as the data would hold them, and notes that cells may be missing.
	stored := func(name string, values []float64) []float64 {
		values = slices.DeleteFunc(values, math.IsNaN) // NaN is refused anyway
		for i, v := range values {
			if m.unsigned && v < 0 {
				values[i] += math.Ldexp(1, 8*t.Size)
			} else if t.Kind == number.Float && t.Size == 4 {
				values[i] = float64(float32(v))
			}
		}
		if len(values) > 0 {
			m.declarations = append(m.declarations, name)
		}
		return values
	}
	for _, v := range numbers("scale_factor", 1).Numbers {
		m.Scale = v
	}
	for _, v := range numbers("add_offset", 1).Numbers {
		m.Offset = v
	}
	bounds := func(name string, count int) []float64 {
		attribute := numbers(name, count)
		if m.Packed() && t.Kind != number.Float && attribute.Element.Type.Kind == number.Float {
			return nil // stated in unpacked units, against the convention
		}
		return stored(name, attribute.Numbers)
	}
	for _, v := range bounds("valid_min", 1) {
		m.least = v
	}
	for _, v := range bounds("valid_max", 1) {
		m.most = v
	}
	if valid := bounds("valid_range", 2); len(valid) == 2 {
		m.least, m.most = valid[0], valid[1]
	}
	m.markers = slices.Concat(stored("_FillValue", numbers("_FillValue", 0).Numbers), stored("missing_value", numbers("missing_value", 0).Numbers))
	if fill := a.Storage.Fill; fill != nil && *fill != 0 {
		for _, v := range stored("the fill value", []float64{*fill}) {
			switch {
			case slices.Contains(m.markers, v):
				m.declarations = m.declarations[:len(m.declarations)-1]
			case *fill == netCDFFill[number.Type{Kind: t.Kind, Size: t.Size}]:
				m.markers = append(m.markers, v)
			default: // h5py's fillvalue may well occur in data
				m.blank = v
			}
		}
	}
	return m, err
}
