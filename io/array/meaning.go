package array

import (
	"math"
	"slices"

	"example.com/cksvd/io/internal/number"
)

// Meaning is what a file says of stored values: a cell stands for
// stored × Scale + Offset, unless it is marked as missing.
type Meaning struct {
	Scale, Offset float64

	Wrap         float64   // 2^bits if the file has unsigned values in a signed type, and else 0
	Markers      []float64 // stored values that mean "missing"
	Least, Most  float64   // stored values outside this range are missing
	Blank        float64   // a sample made of nothing else was never written; NaN if there is no such value
	Declarations []string  // the attributes that mark missing cells
}

// Plain is the meaning of values that stand for themselves.
var Plain = Meaning{Scale: 1, Least: math.Inf(-1), Most: math.Inf(1), Blank: math.NaN()}

// Packed reports whether stored values must be scaled or shifted.
func (m *Meaning) Packed() bool { return m.Scale != 1 || m.Offset != 0 }

// MayLack reports whether cells can be missing in a way that arithmetic would not notice.
func (m *Meaning) MayLack() bool { return len(m.Declarations) > 0 }

// Alters reports whether any value is other than the file stores it.
func (m *Meaning) Alters() bool {
	return m.Packed() || m.Wrap != 0 || len(m.Markers) > 0 || m.Least > Plain.Least || m.Most < Plain.Most
}

// Equal reports whether two meanings give the same cells.
func (m *Meaning) Equal(o Meaning) bool {
	return m.Scale == o.Scale && m.Offset == o.Offset && m.Wrap == o.Wrap &&
		slices.Equal(m.Markers, o.Markers) && m.Least == o.Least && m.Most == o.Most
}

func (m *Meaning) lacks(stored float64) bool {
	return stored < m.Least || stored > m.Most || slices.Contains(m.Markers, stored)
}

// asSigned undoes the reading of a signed type as unsigned.
func (m *Meaning) asSigned(stored float64) float64 {
	if m.Wrap != 0 && 2*stored >= m.Wrap {
		return stored - m.Wrap
	}
	return stored
}

// ValueType is the least type that holds what a Reader gives, with the value that marks a missing cell if there is one.
func (a *Array) ValueType() (t number.Type, marker *float64) {
	t, m := a.Type, a.Meaning
	t.BigEndian, m.Wrap = false, 0
	if t == number.BFloat16 {
		t = number.Float32
	}
	switch {
	case len(m.Markers) > 0 && !m.Packed() && !math.IsInf(m.Markers[0], 0):
		return t, &m.Markers[0]
	case !m.Alters() || t.Kind == number.Float && !m.Packed():
		return t, a.NoData
	case t == number.Type{Kind: number.Unsigned, Size: 2} && m.Scale == 1 && m.Offset == math.MinInt16 && !m.MayLack(): // as ImageJ stores int16
		return number.Type{Kind: number.Signed, Size: 2}, nil
	case t.Size <= 2:
		return number.Float32, nil
	}
	return number.Float64, nil
}
