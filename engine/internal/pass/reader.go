package pass

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/setting"
)

// A reader gives a rank's samples by their place in the corpus, in the run's
// precision and after its steps. A missing cell is a NaN.
type reader[T blas.Float] struct {
	data         dense.Source
	steps        samples.Steps
	first        int64 // the corpus row of the source's row 0
	dim          int
	masks, skips bool             // what a NaN means, if it is not refused
	scratch      []scanScratch[T] // for each thread
}

type scanScratch[T blas.Float] struct {
	rows          []T
	squares, room []float64
	removed       []samples.Removed
}

// rows is samples.Read from a corpus row on.
func (r *reader[T]) rows(first int64, n int, buf []T, room []float64, removed []samples.Removed) []T {
	return samples.Read(r.steps, r.data, first-r.first, n, buf[:n*r.dim], room, removed)
}

// load returns the piece's samples: in place if they are consecutive and need no step, else where their residuals will go.
func (r *reader[T]) load(p *Piece[T]) []T {
	for i, row := range p.Rows {
		if row != p.Rows[0]+int64(i) {
			return r.scattered(p)
		}
	}
	return r.rows(p.Rows[0], len(p.Rows), p.Residuals, p.room, p.Removed)
}

// scattered is load for scattered samples. Each is a miss in the cache, so it is asked
// for a few turns early, if the source gives it in place.
func (r *reader[T]) scattered(p *Piece[T]) []T {
	const ahead = 6
	inPlace := true
	wide := &r.data.Rows64(p.Rows[0]-r.first, 1, p.room)[0] != &p.room[0]
	for i, row := range p.Rows {
		y := p.Residuals[i*r.dim : (i+1)*r.dim]
		switch {
		case i+ahead >= len(p.Rows):
		case wide:
			blas.Prefetch(r.data.Rows64(p.Rows[i+ahead]-r.first, 1, p.room))
		case inPlace:
			next := samples.Rows(r.data, p.Rows[i+ahead]-r.first, 1, y)
			blas.Prefetch(next)
			inPlace = &next[0] != &y[0]
		}
		copy(y, r.rows(row, 1, y, p.room, p.Removed[i:]))
	}
	return p.Residuals[:len(p.Rows)*r.dim]
}

// check refuses the samples Y, read from the given rows, unless they can be computed with.
func (r *reader[T]) check(rows []int64, Y []T) error {
	for i, row := range rows {
		if !usable[T](r.square(Y[i*r.dim : (i+1)*r.dim])) {
			return r.refusal(row)
		}
	}
	return nil
}

// usable reports whether a squared norm leaves room for codes and sums. NaN does not.
func usable[T blas.Float](square float64) bool {
	if _, single := any(T(0)).(float32); single {
		return square < 1e68
	}
	return square < 1e280
}

func (r *reader[T]) refusal(row int64) error {
	if err := r.data.Err(); err != nil {
		return err
	}
	file, sample := r.data.Locate(row - r.first)
	y := r.data.Rows64(row-r.first, 1, make([]float64, r.dim))
	for feature, v := range y {
		switch {
		case math.IsInf(v, 0):
			return fmt.Errorf("%s: Inf at sample %d, feature %d (from 0); infinity cannot be coded, so remove or mend that sample", file, sample, feature)
		case math.IsNaN(v) && !r.masks:
			return setting.Errorf("%s: NaN at sample %d, feature %d (from 0); <missing=skip> leaves such samples out, and <missing=mask> fits their other cells",
				file, sample, feature)
		}
	}
	if square, _ := samples.Present(y); usable[float64](square) {
		return fmt.Errorf("%s: sample %d (from 0) is too large for precision f32; use f64", file, sample)
	}
	return fmt.Errorf("%s: sample %d (from 0) has a norm above 1e140; rescale the data", file, sample)
}

// Prefetch implements draw.Rows.
func (r *reader[T]) Prefetch(rows draw.Range) {
	if rows.Len > 0 {
		r.data.Prefetch(rows.First-r.first, rows.Len)
	}
}

// Keep implements draw.Rows.
func (r *reader[T]) Keep(ranges iter.Seq[draw.Range]) {
	dense.Keep(r.data, func(yield func(first, n int64) bool) {
		for rows := range ranges {
			if rows.Len > 0 && !yield(rows.First-r.first, rows.Len) {
				return
			}
		}
	})
}

// Scan implements draw.Rows. It refuses the first sample that check would.
func (r *reader[T]) Scan(ctx context.Context, ranges []draw.Range, visit func(i int, at int64, squares []float64)) error {
	return r.scan(ctx, ranges, false, func(_, i int, at int64, squares []float64) { visit(i, at, squares) })
}

// scan can also give the squares that the samples had before they were normalised. One thread takes all of a range, in order.
func (r *reader[T]) scan(ctx context.Context, ranges []draw.Range, unscaled bool, visit func(thread, i int, at int64, squares []float64)) error {
	ahead := draw.ReadAhead{Rows: r, At: func(i int64) (rows draw.Range) {
		if i < int64(len(ranges)) {
			rows = ranges[i]
		}
		return rows
	}}
	errs := make([]error, len(ranges))
	parallel.Do(len(r.scratch), len(ranges), func(thread, i int) {
		if errs[i] = context.Cause(ctx); errs[i] != nil {
			return
		}
		ahead.Reach(int64(i))
		own := &r.scratch[thread]
		if own.rows == nil {
			*own = scanScratch[T]{make([]T, PieceRows*r.dim), make([]float64, PieceRows), samples.Room(r.dim), make([]samples.Removed, PieceRows)}
		}
		for at, squares := int64(0), own.squares; at < ranges[i].Len; at += PieceRows {
			first, n := ranges[i].First+at, int(min(PieceRows, ranges[i].Len-at))
			Y := r.rows(first, n, own.rows, own.room, own.removed)
			for j := range n {
				if squares[j] = r.square(Y[j*r.dim : (j+1)*r.dim]); !usable[T](squares[j]) {
					errs[i] = r.refusal(first + int64(j))
					return
				}
				if unscaled && r.steps.Normalize {
					squares[j] *= own.removed[j].Norm * own.removed[j].Norm
				}
			}
			visit(thread, i, at, squares[:n])
		}
	})
	return cmp.Or(r.data.Err(), cmp.Or(errs...))
}
