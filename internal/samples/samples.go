// Package samples stands between a corpus and the engine: it selects rows,
// centres and scales them, and measures them. Nothing here copies a corpus.
package samples

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
)

// A Part is one rank's rows of a corpus.
type Part struct {
	engine.Source
	First, Total int64 // the corpus row of its row 0, and the rows of all ranks
}

const (
	blockValues = 1 << 14 // read at a time, to stay in the cache
	runValues   = 1 << 20 // given to a thread at a time
)

func rowsOf[T blas.Float](source engine.Source, first int64, n int, buf []T) []T {
	if single, ok := any(buf).([]float32); ok {
		return any(source.Rows32(first, n, single)).([]T)
	}
	return any(source.Rows64(first, n, any(buf).([]float64))).([]T)
}

// scan shows visit every row in one run of each stride runs, which the corpus's
// row numbers fix. Each thread makes its calls in turn.
func scan[T blas.Float](ctx context.Context, p Part, stride int64, threads int, visit func(thread int, row int64, y []T)) error {
	dim := p.Dim()
	runRows, blockRows := int64(1+runValues/dim), int64(1+blockValues/dim)
	var runs atomic.Int64
	runs.Store(p.First / (stride * runRows))
	var workers errgroup.Group
	for thread := range threads {
		workers.Go(func() error {
			buf := make([]T, int(blockRows)*dim)
			for ctx.Err() == nil {
				begin := (runs.Add(1)-1)*stride*runRows - p.First
				first, end := max(begin, 0), min(begin+runRows, p.Len())
				if begin >= p.Len() {
					return nil
				}
				if first < end {
					p.Prefetch(first, end-first)
				}
				for first < end {
					for y := range slices.Chunk(rowsOf(p, first, int(min(blockRows, end-first)), buf), dim) {
						visit(thread, first, y)
						first++
					}
				}
			}
			return context.Cause(ctx)
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return p.Err()
}

// present returns the sum of the squares of y's cells that are not NaN, and their number.
func present[T blas.Float](y []T) (square float64, cells int) {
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
