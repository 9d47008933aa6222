package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel"
)

// A support is the atoms that a code of the lasso uses. With their signs held the objective is a
// quadratic, so one Newton step lands on its minimiser, unless a coefficient reaches zero on the
// way: then that atom leaves, and the step is taken again. The factor is float64 in either precision.
type support[T blas.Float] struct {
	index       []int32
	value, sign []T
	norm        []T       // of each atom, on the cells that the sample has
	factor      []float64 // the rows of L, each up to its diagonal, where LLᵀ is the atoms' Gram matrix
}

func triangle(rows int) int { return rows * (rows + 1) / 2 }

func (s *support[T]) row(i int) []float64 { return s.factor[triangle(i):][:i+1] }

func (s *support[T]) truncate(n int) {
	s.index, s.value, s.sign, s.norm, s.factor = s.index[:n], s.value[:n], s.sign[:n], s.norm[:n], s.factor[:triangle(n)]
}

// add takes an atom at zero, given its row of L.
func (s *support[T]) add(k int32, sign, norm T, row []float64) {
	s.index, s.value, s.sign, s.norm = append(s.index, k), append(s.value, 0), append(s.sign, sign), append(s.norm, norm)
	s.factor = append(s.factor, row...)
}

// newton is the scratch memory for a support's steps.
type newton[T blas.Float] struct {
	direction, cos, sin []float64
	sums                [kernel.DotRows * kernel.DotColumns]float64
	start               [kernel.DotColumns]int
	left                []int32 // the atoms that have left
}

// forward multiplies by L⁻¹ the start of each row of Z. Their number is a multiple of kernel.DotRows.
func (n *newton[T]) forward(s *support[T], Z []float64, stride int) {
	size := len(s.index)
	for first := 0; first < size; first += kernel.DotColumns {
		for j := range n.start {
			n.start[j] = triangle(min(first+j, size-1))
		}
		for tile := Z; len(tile) > 0; tile = tile[kernel.DotRows*stride:] {
			kernel.Dots(n.sums[:], tile, stride, s.factor, n.start[:], first)
			for j := range min(kernel.DotColumns, size-first) {
				l := s.factor[n.start[j]+first:][:j+1]
				for i := range kernel.DotRows {
					z := tile[i*stride+first:][:j+1]
					rest := z[j] - n.sums[i*kernel.DotColumns+j]
					for t, v := range l[:j] {
						rest -= v * z[t]
					}
					z[j] = rest / l[j]
				}
			}
		}
	}
}

// descend moves the code to the minimiser. w is L⁻¹ times the downhill gradient, and is overwritten.
func (n *newton[T]) descend(s *support[T], w []float64) {
	for {
		w = w[:len(s.index)]
		d := append(n.direction[:0], w...)
		for i := len(d) - 1; i >= 0; i-- {
			row := s.row(i)
			d[i] /= row[i]
			blas.Axpy(-d[i], row[:i], d[:i])
		}
		length, leaving := 1.0, -1
		for j, v := range s.value {
			if sign := float64(s.sign[j]); sign*d[j] < 0 && sign*(float64(v)+length*d[j]) <= 0 {
				length, leaving = max(-float64(v)/d[j], 0), j
			}
		}
		for j := range s.value {
			s.value[j] += T(length * d[j])
		}
		if n.direction = d; leaving < 0 {
			return
		}
		blas.Scale(1-length, w, w)
		n.remove(s, leaving)
		n.rotate(w, w, leaving)
	}
}

// remove takes an atom's row out of L, which Givens rotations of the columns then make triangular again.
func (n *newton[T]) remove(s *support[T], place int) {
	size := len(s.index) - 1
	n.left, n.cos, n.sin = append(n.left, s.index[place]), resized(n.cos, size), resized(n.sin, size)
	for i := place; i < size; i++ {
		from, to := s.row(i+1), s.row(i)
		copy(to, from[:place])
		last, beyond := n.rotate(to, from[:i+1], place), from[i+1]
		to[i] = math.Sqrt(last*last + beyond*beyond)
		n.cos[i], n.sin[i] = last/to[i], beyond/to[i]
	}
	s.index = slices.Delete(s.index, place, place+1)
	for _, numbers := range [][]T{s.value, s.sign, s.norm} {
		copy(numbers[place:], numbers[place+1:])
	}
	s.truncate(size)
}

// rotate applies the rotations from first on to a row. It returns the last number, and stores the others.
func (n *newton[T]) rotate(to, from []float64, first int) float64 {
	carried, from := from[first], from[first+1:]
	to, cos, sin := to[first:][:len(from)], n.cos[first:][:len(from)], n.sin[first:][:len(from)]
	for j, v := range from {
		to[j], carried = cos[j]*carried+sin[j]*v, cos[j]*v-sin[j]*carried
	}
	return carried
}
