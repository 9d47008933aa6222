// Package samples stands between a corpus and the engine: it selects rows,
// centres and scales them, and measures them. Nothing here copies a corpus.
package samples

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/parallel"
)

// A Part is one rank's rows of a corpus.
type Part struct {
	dense.Source
	First, Total int64 // the corpus row of its row 0, and the rows of all ranks
}

const (
	blockValues = 1 << 14 // read at a time, to stay in the cache
	runValues   = 1 << 20 // given to a thread at a time
)

// Rows is Rows32 or Rows64.
func Rows[T blas.Float](source dense.Source, first int64, n int, buf []T) []T {
	if single, ok := any(buf).([]float32); ok {
		return any(source.Rows32(first, n, single)).([]T)
	}
	return any(source.Rows64(first, n, any(buf).([]float64))).([]T)
}

// scan shows visit every row, after the steps, in one run of each stride runs, which the corpus's
// row numbers fix. Each thread makes its calls in turn.
func scan[T blas.Float](ctx context.Context, p Part, steps Steps, stride int64, threads int, visit func(thread int, row int64, y []T)) error {
	dim := p.Dim()
	runRows, blockRows := int64(1+runValues/dim), int64(1+blockValues/dim)
	apart := stride * runRows
	from, to := p.First/apart, (p.First+p.Len()+apart-1)/apart
	buffers, rooms := make([][]T, threads), make([][]float64, threads)
	parallel.Do(threads, int(to-from), func(thread, run int) {
		begin := (from+int64(run))*apart - p.First
		first, end := max(begin, 0), min(begin+runRows, p.Len())
		if first >= end || ctx.Err() != nil {
			return
		}
		if p.Prefetch(first, end-first); buffers[thread] == nil {
			buffers[thread], rooms[thread] = make([]T, int(blockRows)*dim), Room(dim)
		}
		for first < end {
			for y := range slices.Chunk(Read(steps, p, first, int(min(blockRows, end-first)), buffers[thread], rooms[thread], nil), dim) {
				visit(thread, first, y)
				first++
			}
		}
	})
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return p.Err()
}

// countHoles adds 1 for each cell that is NaN.
func countHoles[N int64 | float64, T blas.Float](counts []N, y []T) {
	for j, v := range y {
		if v != v {
			counts[j]++
		}
	}
}

// Present returns the sum of the squares of y's cells that are not NaN, and their number.
func Present[T blas.Float](y []T) (square float64, cells int) {
	if square = blas.SumSquares(y); !math.IsNaN(square) {
		return square, len(y)
	}
	square = 0
	for _, v := range y {
		if v == v {
			square, cells = square+float64(v)*float64(v), cells+1
		}
	}
	return square, cells
}
