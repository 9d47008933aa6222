package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
)

// support solves the lasso exactly on the atoms that an iterate uses. With their
// signs held it is a quadratic, so one Newton step lands on its minimiser, unless
// a coefficient reaches zero on the way: then that atom leaves, and the step is
// taken again. The arithmetic is float64 in either precision.
type support[T blas.Float] struct {
	_ dense.Padding

	view      *view[T]
	ridge     func(k int32) T
	capacity  int // sweeps may hold more atoms than can be independent
	residuals []T // of a block

	size      int
	factor    []float64 // U, upper triangular with rows of stride, where UᵀU is the atoms' Gram matrix
	stride    int
	counting  []int32 // 0, 1, 2, …
	value     []float64
	gradient  []float64 // downhill
	direction []float64

	_ dense.Padding
}

func newSupport[T blas.Float](v *view[T], ridge func(k int32) T, rows, capacity int) *support[T] {
	return &support[T]{
		view: v, ridge: ridge, capacity: capacity, counting: counting(capacity), residuals: make([]T, rows*v.dictionary.dim),
		factor: dense.Aligned[float64](capacity * capacity), value: dense.Aligned[float64](capacity),
		gradient: dense.Aligned[float64](capacity), direction: dense.Aligned[float64](capacity),
	}
}

// solve moves x, whose residual has the given correlations. Coefficients that end
// at negligible or less are dropped.
func (s *support[T]) solve(x *iterate[T], correlation []T, lambda, negligible T) {
	s.prune(x, 0)
	s.size, s.stride = len(x.index), len(x.index)
	for j, k := range x.index {
		s.value[j] = float64(x.value[j])
		s.gradient[j] = float64(correlation[k]) - float64(signed(lambda*s.view.penalty[k], x.value[j]))
	}
	s.factorise(x.index)
	for leaving := s.step(); leaving >= 0; leaving = s.step() {
		s.remove(leaving)
		x.index = slices.Delete(x.index, leaving, leaving+1)
	}
	x.value = x.value[:s.size]
	for j := range x.value {
		x.value[j] = T(s.value[j])
	}
	s.prune(x, negligible/4)
}

// prune drops the coefficients that move their own correlation by at most least.
func (s *support[T]) prune(x *iterate[T], least T) {
	n := 0
	for j, v := range x.value {
		if abs(v)*(1+s.ridge(x.index[j])) > least {
			x.index[n], x.value[n] = x.index[j], v
			n++
		}
	}
	x.index, x.value = x.index[:n], x.value[:n]
}

func (s *support[T]) row(i int) []float64 { return s.factor[i*s.stride:][:s.stride] }

// factorise adds a ridge the size of rounding error. If the atoms are dependent,
// the step then runs along their null direction until one of them leaves.
func (s *support[T]) factorise(index []int32) {
	noise := float64(kernel.Noise[T]())
	for i, k := range index {
		row, gram, above := s.row(i), s.view.gramRow(int(k)), s.direction[:i]
		for j := i; j < len(index); j++ {
			row[j] = float64(gram[index[j]])
		}
		for j := range above {
			above[j] = s.factor[j*s.stride+i]
		}
		blas.Residual(row, row, s.factor, s.counting[:i], above)
		row[i] = max(row[i]+float64(s.ridge(k)), 0) + noise
		blas.Scale(1/math.Sqrt(row[i]), row, row)
		clear(row[:i])
	}
}

// step goes towards the minimiser, and returns the place of the coefficient that
// stopped it by reaching zero, or −1.
func (s *support[T]) step() (leaving int) {
	direction, value, gradient := s.direction[:s.size], s.value[:s.size], s.gradient[:s.size]
	copy(direction, gradient)
	for j := range direction {
		row := s.row(j)[:s.size]
		direction[j] /= row[j]
		subtract(direction[j+1:], direction[j], row[j+1:])
	}
	for j := s.size - 1; j >= 0; j-- {
		row := s.row(j)[:s.size]
		direction[j] = (direction[j] - dot(row[j+1:], direction[j+1:])) / row[j]
	}
	length, leaving := 1.0, -1
	for j, v := range value {
		if v*(v+length*direction[j]) <= 0 {
			length, leaving = 0, j
			if v != 0 {
				length = -v / direction[j]
			}
		}
	}
	blas.Axpy(length, direction, value)
	blas.Scale(1-length, gradient, gradient)
	return leaving
}

// remove takes an atom's column out of the factor, which Givens rotations then
// make triangular again.
func (s *support[T]) remove(place int) {
	copy(s.value[place:], s.value[place+1:s.size])
	copy(s.gradient[place:], s.gradient[place+1:s.size])
	for i := range s.size {
		row := s.row(i)
		copy(row[place:], row[place+1:s.size])
	}
	s.size--
	for j := place; j < s.size; j++ {
		upper, lower := s.row(j)[j:s.size], s.row(j + 1)[j:s.size]
		length := math.Sqrt(upper[0]*upper[0] + lower[0]*lower[0])
		cos, sin := upper[0]/length, lower[0]/length
		for i, u := range upper {
			upper[i], lower[i] = cos*u+sin*lower[i], cos*lower[i]-sin*u
		}
	}
}

// shortVector is the length below which a call to a kernel costs more than it saves.
const shortVector = 24

func subtract(y []float64, a float64, x []float64) {
	if len(x) >= shortVector {
		blas.Axpy(-a, x, y)
		return
	}
	for i, v := range x {
		y[i] -= a * v
	}
}

func dot(x, y []float64) (sum float64) {
	if len(x) >= shortVector {
		return blas.Dot(x, y)
	}
	for i := len(x) - 1; i >= 0; i-- {
		sum += x[i] * y[i]
	}
	return sum
}
