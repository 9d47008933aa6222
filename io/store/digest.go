package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/parallel"
)

// Digest hashes a rank's values with their places, in some spans of a corpus in which its rows start at first.
// The sum over ranks and spans, modulo 2³², depends neither on how the corpus is split nor on how it is stored.
func Digest(ctx context.Context, rows dense.Source, first int64, spans []Span, threads int) (uint32, error) {
	const taskValues, blockValues = 1 << 20, 1 << 12
	dim := int64(max(rows.Dim(), 1))
	taskRows, blockRows := taskValues/dim+1, 4*(blockValues/dim/4+1)
	tasks := func(yield func(Span) bool) {
		for _, s := range spans {
			for row, end := max(s.First, first), min(s.End, first+rows.Len()); row < end; row += taskRows {
				if rows.Prefetch(row-first, min(taskRows, end-row)); !yield(Span{row, min(row+taskRows, end)}) {
					return
				}
			}
		}
	}
	var sum atomic.Uint32
	err := parallel.Each(ctx, threads, tasks, func(_ context.Context, s Span) error {
		buffer := make([]float64, blockRows*dim)
		for row := s.First; row < s.End; row += blockRows {
			sum.Add(hashRows(row, rows.Rows64(row-first, int(min(blockRows, s.End-row)), buffer), int(dim)))
		}
		return nil
	})
	return sum.Load(), cmp.Or(err, rows.Err())
}

// Stretches spreads about 2²⁸ values evenly over a corpus. Up to that size they are all of it.
func Stretches(rows int64, dim int) (spans []Span) {
	const count, values = 256, 1 << 20
	portion := func(i int64) int64 { return rows/count*i + rows%count*i/count }
	length := int64(values/max(1, dim) + 1)
	for i := range int64(count) {
		first, end := portion(i), portion(i+1)
		if i == count-1 { // so that both ends count
			first = max(first, end-length)
		}
		spans = append(spans, Span{first, min(end, first+length)})
	}
	return spans
}

const odd = 0x9e3779b97f4a7c15

func mix(h uint64, v float64) uint64 { return (h ^ h>>32 ^ math.Float64bits(v)) * odd }
func seed(row int64) uint64          { return uint64(row+1) * odd }
func finish(h uint64) uint32         { return uint32((h ^ h>>32) * odd >> 32) }

// hashRows takes four rows at once, since each is one chain of products.
func hashRows(row int64, values []float64, dim int) (sum uint32) {
	for ; len(values) >= 4*dim; row, values = row+4, values[4*dim:] {
		a, b, c, d := values[:dim], values[dim:][:dim], values[2*dim:][:dim], values[3*dim:][:dim]
		ha, hb, hc, hd := seed(row), seed(row+1), seed(row+2), seed(row+3)
		for i := range a {
			ha, hb, hc, hd = mix(ha, a[i]), mix(hb, b[i]), mix(hc, c[i]), mix(hd, d[i])
		}
		sum += finish(ha) + finish(hb) + finish(hc) + finish(hd)
	}
	for one := range slices.Chunk(values, dim) {
		h := seed(row)
		for _, v := range one {
			h = mix(h, v)
		}
		sum, row = sum+finish(h), row+1
	}
	return sum
}
