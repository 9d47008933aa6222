package match

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/parallel"
)

const (
	// listed is how many candidates an atom keeps.
	listed = 16
	// A product is of blockRows × blockColumns, which stays in the cache. The threads do not change that, and so no rounding.
	blockRows, blockColumns = 192, 512
)

// A search finds the nearest atoms of B that are free.
type search struct {
	A, B    dense.Matrix // at norm 1
	threads int
	taken   []bool
	free    int
	// columns are the atoms of B that were free not long ago, and packed has their values.
	columns []int
	packed  []float32
}

func newSearch(A, B dense.Matrix, threads int) *search {
	s := &search{A: unit(A), B: unit(B), threads: max(threads, 1), taken: make([]bool, B.Rows), free: B.Rows}
	s.columns, s.packed = slices.Collect(parallel.Range(0, B.Rows, 1)), cast.Slice(make([]float32, len(B.Data)), s.B.Data)
	return s
}

// unit returns a copy in which every row has norm 1, or is zero if it has no direction.
func unit(D dense.Matrix) dense.Matrix {
	U := dense.New(D.Rows, D.Cols)
	for k := range D.Rows {
		if norm := floats.Norm(D.Row(k), 2); norm > 0 && !dense.NotFinite(norm) {
			for j, v := range D.Row(k) {
				U.Row(k)[j] = v / norm
			}
		}
	}
	return U
}

// dropTaken shortens the products to come, once that is worth the copying.
func (s *search) dropTaken() {
	if 8*s.free > 7*len(s.columns) {
		return
	}
	dim, kept := s.B.Cols, 0
	for i, k := range s.columns {
		if !s.taken[k] {
			s.columns[kept] = k
			copy(s.packed[kept*dim:][:dim], s.packed[i*dim:])
			kept++
		}
	}
	s.columns, s.packed = s.columns[:kept], s.packed[:kept*dim]
}

// list gives each seeker its nearest free atoms.
func (s *search) list(ctx context.Context, seekers []*seeker) error {
	s.dropTaken()
	return parallel.Each(ctx, s.threads, slices.Chunk(seekers, blockRows), func(ctx context.Context, block []*seeker) error {
		dim := s.A.Cols
		rows, products := make([]float32, len(block)*dim), make([]float32, len(block)*min(blockColumns, len(s.columns)))
		for i, seeker := range block {
			cast.Slice(rows[i*dim:][:dim], s.A.Row(seeker.atom))
			seeker.nearest = make([]candidate, 0, listed)
		}
		for first := 0; first < len(s.columns) && ctx.Err() == nil; first += blockColumns {
			n := min(blockColumns, len(s.columns)-first)
			blas.Correlate(products[:len(block)*n], rows, s.packed[first*dim:][:n*dim], dim)
			for i, seeker := range block {
				seeker.nearest = s.admit(seeker.nearest, products[i*n:][:n], s.columns[first:])
			}
		}
		for _, seeker := range block {
			for i, c := range seeker.nearest {
				seeker.nearest[i].cosine = min(max(blas.Dot(s.A.Row(seeker.atom), s.B.Row(c.atom)), -1), 1)
			}
			slices.SortStableFunc(seeker.nearest, func(a, b candidate) int { return cmp.Compare(math.Abs(b.cosine), math.Abs(a.cosine)) })
			seeker.skip(s.taken)
		}
		return context.Cause(ctx)
	})
}

// admit adds the free atoms whose products are large enough to a list, which holds |product|, largest first.
func (s *search) admit(nearest []candidate, products []float32, atoms []int) []candidate {
	for j := 0; j < len(products); j++ {
		if len(nearest) == listed {
			if j += firstAbove(products[j:], float32(nearest[listed-1].cosine)); j == len(products) {
				break
			}
		}
		if s.taken[atoms[j]] {
			continue
		}
		c, at := candidate{atoms[j], math.Abs(float64(products[j]))}, min(len(nearest), listed-1)
		for nearest = nearest[:at+1]; at > 0 && nearest[at-1].cosine < c.cosine; at-- {
			nearest[at] = nearest[at-1]
		}
		nearest[at] = c
	}
	return nearest
}

// firstAbove is the place of the first number whose size is above least, or else the length.
func firstAbove(v []float32, least float32) int {
	// Without their signs, floats are ordered as their bits are. So one branch serves eight of them.
	limit, i := math.Float32bits(least), 0
	over := func(x float32) uint32 { return limit - math.Float32bits(x)&math.MaxInt32 }
	for ; i+8 <= len(v); i += 8 {
		x := (*[8]float32)(v[i:])
		if int32(over(x[0])|over(x[1])|over(x[2])|over(x[3])|over(x[4])|over(x[5])|over(x[6])|over(x[7])) < 0 {
			break
		}
	}
	for i < len(v) && int32(over(v[i])) >= 0 {
		i++
	}
	return i
}
