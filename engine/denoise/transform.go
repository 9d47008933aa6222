package denoise

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
)

// A separable transform applies one matrix along each axis of a box.
type separable struct {
	from, to geometry.Size
	matrices [3][]float32 // to × from
	a, b     []float32
}

// newSeparable takes row k of the matrix for an axis from a function.
func newSeparable(from, to geometry.Size, row func(axis, k int) []float64) *separable {
	most := 1
	t := &separable{from: from, to: to}
	for axis := range 3 {
		most *= max(from[axis], to[axis])
		for k := range to[axis] {
			for _, v := range row(axis, k) {
				t.matrices[axis] = append(t.matrices[axis], float32(v))
			}
		}
	}
	t.a, t.b = make([]float32, most), make([]float32, most)
	return t
}

// apply returns storage that the next call overwrites. Each product moves the last axis to the front.
func (t *separable) apply(values []float32) []float32 {
	for axis := 2; axis >= 0; axis-- {
		if t.from[axis]*t.to[axis] > 1 {
			out := t.a[:len(values)/t.from[axis]*t.to[axis]]
			blas.Correlate(out, t.matrices[axis], values, t.from[axis])
			values, t.a, t.b = out, t.b, t.a
		}
	}
	return values
}

// A squareMatrix multiplies one short vector at a time, which a call of the BLAS library would cost more than.
type squareMatrix[T blas.Float] struct {
	negated, zero []T     // by columns
	index         []int32 // 0, 1, 2, …
}

// newSquareMatrix takes over n columns.
func newSquareMatrix[T blas.Float](columns []T, n int) *squareMatrix[T] {
	blas.Scale(-1, columns, columns)
	m := &squareMatrix[T]{negated: columns, zero: make([]T, n)}
	for i := range int32(n) {
		m.index = append(m.index, i)
	}
	return m
}

func (m *squareMatrix[T]) apply(product, x []T) {
	blas.Residual(product, m.zero, m.negated, m.index, x)
}

// wave is row k of the orthonormal DCT of length n.
func wave(k, n int) []float64 {
	row := make([]float64, n)
	for i := range row {
		row[i] = math.Sqrt(float64(min(k+1, 2))/float64(n)) * math.Cos(math.Pi*float64(k)*(float64(i)+0.5)/float64(n))
	}
	return row
}

func newDCT(w geometry.Size) *separable {
	return newSeparable(w, w, func(axis, k int) []float64 { return wave(k, w[axis]) })
}

// newTaperedDCT has Hann's window, so that a strong frequency does not leak into far ones. Its rows have
// norm 1, and only the first has a mean.
func newTaperedDCT(w geometry.Size) *separable {
	return newSeparable(w, w, func(axis, k int) []float64 {
		row, taper := wave(k, w[axis]), make([]float64, w[axis])
		var sum float64
		for i := range taper {
			taper[i] = (1 - math.Cos(2*math.Pi*(float64(i)+0.5)/float64(len(row)))) / 2
			sum += taper[i]
		}
		level := float64(min(k, 1)) * blas.Dot(row, taper) / sum
		for i := range row {
			row[i] = (row[i] - level) * taper[i]
		}
		blas.Scale(1/math.Sqrt(blas.SumSquares(row)), row, row)
		return row
	})
}

// radii are the frequencies of a window's coefficients, with 1 for a period of two pixels.
func radii(w geometry.Size) []float64 {
	radius := make([]float64, w.Cells())
	for i := range radius {
		for axis, k := range w.Place(i) {
			radius[i] = math.Hypot(radius[i], float64(k)/float64(w[axis]))
		}
	}
	return radius
}

// quantile reorders the values.
func quantile(values []float32, share float64) float32 {
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}
