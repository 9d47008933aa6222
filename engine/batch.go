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

func newEveryRow(source draw.Rows, rows draw.Range, dim int) *everyRow {
	return &everyRow{left: rows, source: source, stretch: int64(max(pieceRows, stretchValues/dim)), fetched: rows.First}
}

func (e *everyRow) Next(rows []int64, weights []float64) ([]int64, []float64) {
	return appendRows(rows, weights, e.take(int64(cap(rows)-len(rows))))
}

// take returns the next n rows, or all that are left.
func (e *everyRow) take(n int64) draw.Range {
	taken := draw.Range{First: e.left.First, Len: min(n, e.left.Len)}
	e.left = draw.Range{First: e.left.First + taken.Len, Len: e.left.Len - taken.Len}
	for ; e.fetched < e.left.First+stretchesAhead*e.stretch; e.fetched += e.stretch {
		e.source.Prefetch(draw.Range{First: e.fetched, Len: e.stretch})
	}
	return taken
}

func appendRows(rows []int64, weights []float64, more draw.Range) ([]int64, []float64) {
	for i := range more.Len {
		rows, weights = append(rows, more.First+i), append(weights, 1)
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
