package engine

import "example.com/cksvd/engine/internal/draw"

// A batch is the samples that a pass codes on this rank.
type batch interface {
	// Next appends corpus rows and their weights, until rows is full or the batch ends.
	Next(rows []int64, weights []float64) ([]int64, []float64)
}

// Reading runs ahead of a pass by 32 MiB in float32. Asking for it in short stretches holds up no other thread.
const (
	stretchValues  = 1 << 19
	stretchesAhead = 16
)

// everyRow is a batch of consecutive rows, each of weight 1.
type everyRow struct {
	left    draw.Range
	source  draw.Rows
	stretch int64
	fetched int64 // the first row not yet prefetched
}

func newEveryRow(source draw.Rows, rows draw.Range, dim int) batch {
	return &everyRow{left: rows, source: source, stretch: int64(max(pieceRows, stretchValues/dim)), fetched: rows.First}
}

func (e *everyRow) Next(rows []int64, weights []float64) ([]int64, []float64) {
	for ; e.fetched < e.left.First+stretchesAhead*e.stretch; e.fetched += e.stretch {
		e.source.Prefetch(draw.Range{First: e.fetched, Len: e.stretch})
	}
	for ; e.left.Len > 0 && len(rows) < cap(rows); e.left.First, e.left.Len = e.left.First+1, e.left.Len-1 {
		rows, weights = append(rows, e.left.First), append(weights, 1)
	}
	return rows, weights
}

// listedRows is a batch of given rows, each of weight 1.
type listedRows []int64

func (l *listedRows) Next(rows []int64, weights []float64) ([]int64, []float64) {
	for ; len(*l) > 0 && len(rows) < cap(rows); *l = (*l)[1:] {
		rows, weights = append(rows, (*l)[0]), append(weights, 1)
	}
	return rows, weights
}
