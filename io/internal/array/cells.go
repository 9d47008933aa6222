package array

import (
	"math"

	"example.com/cksvd/io/internal/number"
)

// Cells fills dst with the values from one cell on, counted from the first of the rows. A missing one is NaN.
func (r *Rows) Cells(dst []float64, cell int64) {
	number.Convert(dst, r.bytes[cell*int64(r.held.Size):], r.held)
	meaning := &r.Matrix.Meaning
	if !meaning.alters() {
		return
	}
	for i, stored := range dst {
		if dst[i] = stored*meaning.Scale + meaning.Offset; meaning.lacks(stored) {
			dst[i] = math.NaN()
		}
	}
}

// ValueType is the least type that holds what Cells gives, with the value that marks a missing cell if there is one.
func (a *Array) ValueType() (t number.Type, marker *float64) {
	t, m := a.held(), a.Meaning
	t.BigEndian, m.wrap = false, 0
	switch {
	case len(m.markers) > 0 && !m.Packed() && !math.IsInf(m.markers[0], 0):
		return t, &m.markers[0]
	case !m.alters() || t.Kind == number.Float && !m.Packed():
		return t, nil
	case t.Size <= 2:
		return number.Float32, nil
	}
	return number.Float64, nil
}

// Len counts the piece's rows.
func (p Piece) Len() int64 { return p.n }
