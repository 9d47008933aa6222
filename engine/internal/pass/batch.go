package pass

import "example.com/cksvd/engine/internal/draw"

// A Batch is the samples that a pass codes on this rank.
type Batch interface {
	// Next appends corpus rows and their weights, until rows is full or the batch ends.
	Next(rows []int64, weights []float64) ([]int64, []float64)
	// Left is about how many rows are still to come.
	Left() int64
}

// everyRow is a batch of consecutive rows, each of weight 1.
type everyRow struct {
	all, left draw.Range
	runRows   int64
	ahead     draw.ReadAhead
}

// EveryRow is the batch of all this rank's samples.
func (p *Pass[T]) EveryRow() Batch {
	e := &everyRow{all: p.Mine(), left: p.Mine(), runRows: draw.RunRows(p.dim)}
	e.ahead.Rows, e.ahead.At = p, func(i int64) draw.Range { return e.all.Part(i, e.runRows) }
	return e
}

func (e *everyRow) Left() int64 { return e.left.Len }

func (e *everyRow) Next(rows []int64, weights []float64) ([]int64, []float64) {
	taken := e.left.Part(0, int64(cap(rows)-len(rows)))
	e.ahead.Reach((taken.First - e.all.First) / e.runRows)
	e.left = draw.Range{First: e.left.First + taken.Len, Len: e.left.Len - taken.Len}
	for i := range taken.Len {
		rows, weights = append(rows, taken.First+i), append(weights, 1)
	}
	return rows, weights
}

// ListedRows is a batch of given rows, each of weight 1.
type ListedRows []int64

// Left implements Batch.
func (l *ListedRows) Left() int64 { return int64(len(*l)) }

// Next implements Batch.
func (l *ListedRows) Next(rows []int64, weights []float64) ([]int64, []float64) {
	for ; len(*l) > 0 && len(rows) < cap(rows); *l = (*l)[1:] {
		rows, weights = append(rows, (*l)[0]), append(weights, 1)
	}
	return rows, weights
}
