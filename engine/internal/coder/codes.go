package coder

import (
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
)

// Codes is a sparse matrix in CSR form, a row for each sample. No value is zero.
// Without Settings.Sorted, a pursuit's atoms are in the order of selection and the
// others' in no particular order.
type Codes[T blas.Float] struct {
	_ dense.Padding

	Start []int32 // row i is Start[i] up to Start[i+1]
	Index []int32
	Value []T
	// Gain, with Settings.Gains, is how far each atom lowered ‖residual‖². Where atoms have also
	// left, it is the least gain on the way to so many atoms.
	Gain []float64
	// Error, with Settings.Errors, is each row's ‖residual‖². A pursuit nearly always
	// knows it for free, to three digits fewer than T holds.
	Error []float64
	// Extreme says that some row's norm is above 2¹⁰¹, about 2.5e30, or not finite. In the latter
	// case its code is empty.
	Extreme bool
	// Incomplete, with Settings.Masked or Skips, lists the rows that have a NaN. For each, Unfitted counts
	// the cells that Error leaves out: the NaNs, or all of a skipped row.
	Incomplete, Unfitted []int32
	// Residuals is the caller's, and may be the samples themselves. If it is there, a Coder
	// that has a row's residual at hand leaves it there, and lists that row in Subtracted.
	Residuals  []T
	Subtracted []int32

	_ dense.Padding
}

// reset makes every one of so many rows empty.
func (out *Codes[T]) reset(rows int, errors bool) {
	out.Start = resized(out.Start, rows+1)
	clear(out.Start)
	out.Extreme, out.Incomplete, out.Unfitted = false, out.Incomplete[:0], out.Unfitted[:0]
	out.Subtracted = out.Subtracted[:0]
	out.Index, out.Value, out.Gain, out.Error = out.Index[:0], out.Value[:0], out.Gain[:0], out.Error[:0]
	if errors {
		out.Error = resized(out.Error, rows)
	}
}

// emit appends the code of s, found for the view's atoms and the scaled sample. gain
// may be nil.
func (c *intake[T]) emit(out *Codes[T], s sample, index []int32, value, gain []T) {
	c.fetchOne()
	first, unscale := len(out.Index), 1/s.scale
	places := c.places[:len(index)]
	if c.settings.Sorted {
		places = c.ranks[:len(index)]
		kernel.Rank(places, index)
	}
	out.Index, out.Value = resized(out.Index, first+len(index)), resized(out.Value, first+len(index))
	indices, values, value := out.Index[first:], out.Value[first:], value[:len(index)]
	zeros := false
	for j, k := range index {
		v := T(float64(value[j]) * c.inverseNorm(k) * unscale)
		indices[places[j]], values[places[j]] = k, v
		if v == 0 {
			zeros = true
		}
	}
	if gain != nil {
		out.Gain = resized(out.Gain, first+len(index))
		for j, g := range gain {
			out.Gain[first+int(places[j])] = float64(g) * unscale * unscale
		}
	}
	if zeros {
		out.dropZeros(first)
	}
	out.Start[s.row+1] = int32(len(out.Index))
}

// dropZeros removes the zero values from first on. Such an atom hands its gain to
// the next.
func (out *Codes[T]) dropZeros(first int) {
	for j := len(out.Value) - 1; j >= first; j-- {
		if out.Value[j] != 0 {
			continue
		}
		out.Index, out.Value = slices.Delete(out.Index, j, j+1), slices.Delete(out.Value, j, j+1)
		if j+1 < len(out.Gain) {
			out.Gain[j+1] += out.Gain[j]
		}
		if j < len(out.Gain) {
			out.Gain = slices.Delete(out.Gain, j, j+1)
		}
	}
}

// resized is s at length n, with the elements that it had.
func resized[E any](s []E, n int) []E {
	if n > cap(s) {
		s = slices.Grow(s, n-len(s))
	}
	return s[:n]
}
