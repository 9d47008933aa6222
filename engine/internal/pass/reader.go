package pass

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/parallel"
)

// A reader gives a rank's samples by their place in the corpus, in the run's
// precision and centred if need be. A missing cell is a NaN.
type reader[T blas.Float] struct {
	data         dense.Source
	read         func(first int64, n int, buf []T) []T
	first        int64 // the corpus row of the source's row 0
	dim          int
	center       bool
	masks, skips bool             // what a NaN means, if it is not refused
	scratch      []scanScratch[T] // for each thread
}

type scanScratch[T blas.Float] struct {
	rows    []T
	squares []float64
}

func newReader[T blas.Float](data dense.Source, first int64, center bool, s coder.Settings, threads int) *reader[T] {
	read, ok := any(data.Rows32).(func(int64, int, []T) []T)
	if !ok {
		read = any(data.Rows64).(func(int64, int, []T) []T)
	}
	return &reader[T]{data, read, first, data.Dim(), center, s.Masked, s.Skips, make([]scanScratch[T], threads)}
}

// rows returns n samples from corpus row first on, in place if they need no change
// and otherwise in buf. The means that it removes go to means, unless that is nil.
func (r *reader[T]) rows(first int64, n int, buf []T, means []float64) []T {
	buf = buf[:n*r.dim]
	Y := r.read(first-r.first, n, buf)
	if !r.center {
		return Y
	}
	for i := range n {
		mean := RemoveMean(buf[i*r.dim:(i+1)*r.dim], Y[i*r.dim:(i+1)*r.dim])
		if means != nil {
			means[i] = mean
		}
	}
	return buf
}

// scattered is rows for scattered samples. Each is a miss in the cache, so it is asked
// for a few turns early, if the source gives it in place. spare has room for a sample.
func (r *reader[T]) scattered(rows []int64, buf []T, means, spare []float64) []T {
	const ahead = 6
	inPlace := true
	wide := &r.data.Rows64(rows[0]-r.first, 1, spare)[0] != &spare[0]
	for i, row := range rows {
		y := buf[i*r.dim : (i+1)*r.dim]
		switch {
		case i+ahead >= len(rows):
		case wide:
			blas.Prefetch(r.data.Rows64(rows[i+ahead]-r.first, 1, spare))
		case inPlace:
			next := r.read(rows[i+ahead]-r.first, 1, y)
			blas.Prefetch(next)
			inPlace = &next[0] != &y[0]
		}
		copy(y, r.rows(row, 1, y, means[i:]))
	}
	return buf[:len(rows)*r.dim]
}

// RemoveMean sets centred to y less the mean of its cells that are not NaN, and returns that.
func RemoveMean[T blas.Float](centred, y []T) float64 {
	// Summing differences makes a constant sample exactly zero.
	base, sum := float64(y[0]), 0.0
	for _, v := range y {
		sum += float64(v) - base
	}
	mean := base + sum/float64(len(y))
	if math.IsNaN(mean - mean) {
		mean = meanOfPresent(y)
	}
	for i, v := range y {
		centred[i] = T(float64(v) - mean)
	}
	return mean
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
			return fmt.Errorf("%s: Inf at sample %d, feature %d (from 0); remove or mend that sample", file, sample, feature)
		case math.IsNaN(v) && !r.masks:
			return fmt.Errorf("%s: NaN at sample %d, feature %d (from 0); --missing skip leaves such samples out, and --missing mask fits their other cells",
				file, sample, feature)
		}
	}
	if usable[float64](squareOfPresent(y)) {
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

// Scan implements draw.Rows. It refuses the first sample that check would.
func (r *reader[T]) Scan(ctx context.Context, ranges []draw.Range, visit func(i int, at int64, squares []float64)) error {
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
		own.rows, own.squares = dense.Sized(own.rows, PieceRows*r.dim), dense.Sized(own.squares, PieceRows)
		for at, squares := int64(0), own.squares; at < ranges[i].Len; at += PieceRows {
			first, n := ranges[i].First+at, int(min(PieceRows, ranges[i].Len-at))
			Y := r.rows(first, n, own.rows, nil)
			for j := range n {
				if squares[j] = r.square(Y[j*r.dim : (j+1)*r.dim]); !usable[T](squares[j]) {
					errs[i] = r.refusal(first + int64(j))
					return
				}
			}
			visit(i, at, squares[:n])
		}
	})
	return cmp.Or(r.data.Err(), cmp.Or(errs...))
}
