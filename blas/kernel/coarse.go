package kernel

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// A coarse number is one between −1 and 1, in whole units of 1/coarseOne.
const coarseOne = 1 << 15

// Coarse is a Gram matrix in coarse numbers.
type Coarse[T blas.Float] struct {
	gram   []T
	width  int
	stride int
	rows   []int16
}

// NewCoarse returns room for a copy of a Gram matrix that has rows of width. Update fills it.
func NewCoarse[T blas.Float](gram []T, width int) *Coarse[T] {
	const pair = lineBytes // numbers in a pair of lines
	c := &Coarse[T]{gram: gram, width: width, stride: Stride[int16]((width + pair - 1) / pair * pair)}
	c.rows = dense.Aligned[int16](len(gram) / width * c.stride)
	return c
}

// Update copies a rectangle of the Gram matrix as it now is. Its columns are a Width.
func (c *Coarse[T]) Update(top, left, rows, columns int) {
	for k := top; k < top+rows; k++ {
		tier[T]().quantise(c.rows[k*c.stride+left:][:columns], c.gram[k*c.width+left:][:columns], coarseOne)
	}
}

// plainQuantise sets to = scale·from, at the nearest number that it can hold.
func plainQuantise[T blas.Float](to []int16, from []T, scale T) {
	for k, v := range from {
		to[k] = int16(min(max(math.RoundToEven(float64(scale*v)), math.MinInt16), math.MaxInt16))
	}
}

// plainShortlist sets scores = |base − Σⱼ weight[j]·rows[index[j]]| in coarse numbers,
// where sums may wrap around on the way. It lists in found, as far as that has room,
// the atoms that score within window of the best, and returns how many it listed.
func plainShortlist(found []int32, scores, base, rows []int16, index []int32, weight []int16, window int16, _ *int16) int {
	copy(scores, base)
	for j, k := range index {
		for i, g := range rows[int(k)*len(base):][:len(base)] {
			scores[i] -= int16((int32(weight[j])*int32(g) + coarseOne/2) >> 15)
		}
	}
	best, n := 0, 0
	for k, v := range scores {
		scores[k] = max(v, -v)
		best = max(best, int(scores[k]))
	}
	for k, v := range scores {
		if int(v) >= best-int(window) && n < len(found) {
			found[n] = int32(k)
			n++
		}
	}
	return n
}
