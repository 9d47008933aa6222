package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/coder/span"
)

// support solves the lasso exactly on the atoms that a draft uses. With their
// signs held it is a quadratic, so one Newton step lands on its minimiser, unless
// a coefficient reaches zero on the way: then that atom leaves, and the step is
// taken again. The arithmetic is float64 in either precision.
type support[T blas.Float] struct {
	dictionary *Dictionary[T]
	capacity   int // sweeps may hold more atoms than can be independent
	residuals  []T // of a block

	size      int
	factor    []float64 // the Cholesky factor of the atoms' Gram matrix, with rows of stride
	stride    int
	value     []float64
	gradient  []float64 // downhill
	direction []float64
}

func newSupport[T blas.Float](d *Dictionary[T]) *support[T] {
	capacity := min(d.atoms, d.dim+d.dim/4+8)
	return &support[T]{
		dictionary: d, capacity: capacity, residuals: make([]T, BlockRows*d.dim),
		factor: make([]float64, capacity*capacity), value: make([]float64, capacity),
		gradient: make([]float64, capacity), direction: make([]float64, capacity),
	}
}

// solve moves x, whose residual has the given correlations. Coefficients that end
// at negligible or less are dropped.
func (s *support[T]) solve(x *draft[T], correlation []T, lambda, negligible T) {
	prune(x, 0)
	s.size, s.stride = len(x.index), len(x.index)
	for j, k := range x.index {
		s.value[j] = float64(x.value[j])
		s.gradient[j] = float64(correlation[k]) - float64(signed(lambda*s.dictionary.penalty[k], x.value[j]))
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
	prune(x, negligible/4)
}

// prune drops the coefficients whose magnitude is at most least.
func prune[T blas.Float](x *draft[T], least T) {
	n := 0
	for j, v := range x.value {
		if abs(v) > least {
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
	ridge := float64(span.Noise[T]())
	for i, k := range index {
		row, gram := s.row(i), s.dictionary.gramRow(int(k))
		for j, other := range index[:i] {
			row[j] = float64(gram[other])
		}
		s.forward(row[:i])
		row[i] = math.Sqrt(max(1-blas.SumSquares(row[:i]), 0) + ridge)
	}
}

// forward solves L·v = v for the leading len(v) rows of the factor.
func (s *support[T]) forward(v []float64) {
	for j := range v {
		row := s.row(j)
		v[j] = (v[j] - blas.Dot(row[:j], v[:j])) / row[j]
	}
}

// step goes towards the minimiser, and returns the place of the coefficient that
// stopped it by reaching zero, or −1.
func (s *support[T]) step() (leaving int) {
	direction, value, gradient := s.direction[:s.size], s.value[:s.size], s.gradient[:s.size]
	copy(direction, gradient)
	s.forward(direction)
	for j := s.size - 1; j >= 0; j-- {
		row := s.row(j)
		direction[j] /= row[j]
		blas.Axpy(-direction[j], row[:j], direction[:j])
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

// remove takes an atom out of the factor, which Givens rotations then make
// triangular again.
func (s *support[T]) remove(place int) {
	copy(s.value[place:], s.value[place+1:s.size])
	copy(s.gradient[place:], s.gradient[place+1:s.size])
	copy(s.factor[place*s.stride:], s.factor[(place+1)*s.stride:s.size*s.stride])
	s.size--
	for j := place; j < s.size; j++ {
		a, b := s.row(j)[j], s.row(j)[j+1]
		length := math.Sqrt(a*a + b*b)
		cos, sin := a/length, b/length
		for i := j; i < s.size; i++ {
			pair := s.factor[i*s.stride+j:][:2]
			pair[0], pair[1] = cos*pair[0]+sin*pair[1], cos*pair[1]-sin*pair[0]
		}
	}
}
