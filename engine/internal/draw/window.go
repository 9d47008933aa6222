package draw

import (
	"cmp"
	"context"
	"iter"
	"slices"
)

const (
	// mostRows bounds a window's memory, which is a byte a row.
	mostRows = 1 << 26
	// MaxBatch is the largest batch that can be drawn from a larger corpus.
	MaxBatch = 50_000_000
	// rowsPerDraw is how many rows a window holds for each one that a batch takes.
	rowsPerDraw = 8
	// turnover is how many rows enter the window for each one drawn.
	turnover = 2
)

// Rows is a rank's part of the corpus.
type Rows interface {
	// Scan calls visit(i, at, squares) with the squared norms of ranges[i], from its
	// row number at on, until all are covered. Calls may overlap.
	Scan(ctx context.Context, ranges []Range, visit func(i int, at int64, squares []float64)) error
	// Prefetch says that rows will be scanned soon.
	Prefetch(Range)
	// Keep says which rows will be read again and again, until the next call.
	Keep(iter.Seq[Range])
}

// A Window is the part of the corpus that batches are drawn from: all of a small
// corpus, or else two thousand runs that change as training goes on. Rows
// are thus read from disk in runs, yet drawn singly, from the page cache.
type Window struct {
	rows   Rows
	order  order
	mine   Range
	runs   []run // at positions from, from+1, ... of the order
	from   int64
	ahead  ReadAhead
	census Census
}

type run struct {
	whole  Range
	mine   Range
	levels []uint8 // of mine
}

// NewWindow returns an empty window on a corpus of which this rank holds mine. It passes
// over all runs but the live ones, unless that list is nil.
func NewWindow(key Key, rows Rows, mine Range, samples int64, dim int, live []int64) *Window {
	w := &Window{rows: rows, order: newOrder(key, samples, dim, live), mine: mine}
	w.ahead.Rows, w.ahead.At = rows, func(position int64) Range { return w.order.at(position).Within(mine) }
	return w
}

// Opening lists this rank's rows of the first window, as they lie on disk, and has them kept.
func (w *Window) Opening() []Range {
	ranges := make([]Range, min(w.order.runs, leastRuns))
	for i := range ranges {
		ranges[i] = w.order.at(int64(i))
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	for i := range ranges {
		ranges[i] = ranges[i].Within(w.mine)
	}
	w.rows.Keep(slices.Values(ranges))
	return ranges
}

// Move puts the window where it belongs for a batch of the given size, once drawn
// rows have been drawn. Peak is the squared norm that classes are relative to.
func (w *Window) Move(ctx context.Context, drawn, batch int64, peak float64) error {
	size := min(w.order.runs, max(leastRuns, min(mostRows, rowsPerDraw*batch)/w.order.runRows))
	from := turnover * drawn / w.order.runRows
	if size == w.order.runs {
		from = 0
	}
	if from == w.from && size == int64(len(w.runs)) {
		return nil
	}
	gone := from - w.from
	if gone < 0 || gone > int64(len(w.runs)) {
		gone = int64(len(w.runs))
	}
	end := min(gone+size, int64(len(w.runs)))
	w.count(w.runs[:gone], -1)
	w.count(w.runs[end:], -1)
	w.runs, w.from = slices.Delete(w.runs[:end], 0, int(gone)), from

	// The threads that scan ask for the runs beyond the window, unless this rank has nothing to scan.
	readAhead := func() {
		if size < w.order.runs {
			w.ahead.Reach(from + size)
		}
	}
	defer readAhead()
	kept := len(w.runs)
	var ranges []Range
	for position := from + int64(kept); position < from+size; position++ {
		whole := w.order.at(position)
		mine := whole.Within(w.mine)
		w.runs = append(w.runs, run{whole, mine, make([]uint8, mine.Len)})
		ranges = append(ranges, mine)
	}
	w.rows.Keep(func(yield func(Range) bool) {
		for _, r := range w.runs {
			if !yield(r.mine) {
				return
			}
		}
	})
	fresh := w.runs[kept:]
	err := w.rows.Scan(ctx, ranges, func(i int, at int64, squares []float64) {
		readAhead()
		for j, square := range squares {
			fresh[i].levels[at+int64(j)] = levelOf(square / peak)
		}
	})
	w.count(fresh, 1)
	return err
}

func (w *Window) count(runs []run, sign int64) {
	for _, r := range runs {
		for _, level := range r.levels {
			w.census[level] += sign
		}
	}
}

// Census is that of this rank's rows in the window.
func (w *Window) Census() Census { return w.census }

// Share is how much of the live runs the window holds.
func (w *Window) Share() float64 { return float64(len(w.runs)) / float64(w.order.runs) }

// Nominate offers the window's rows to a shortlist by their squared norms.
func (w *Window) Nominate(list *Shortlist) {
	for _, r := range w.runs {
		for i, level := range r.levels {
			list.Offer(r.mine.First+int64(i), squareOf[level])
		}
	}
}
