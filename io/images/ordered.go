package images

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// bandPatches is about as many as a thread codes at a time, so that it reads little more than their pixels.
const bandPatches = 256

// InOrder is a dense.Source of some rows of a corpus, which are cut when they are read. What cannot be read is zeros.
type InOrder struct {
	*opened
	span   store.Span
	failed atomic.Pointer[error]
}

// InOrder gives the rows of a span, counted from 0.
func (c *Corpus) InOrder(span store.Span) *InOrder {
	return &InOrder{opened: &opened{Corpus: c, end: c.fileOf(span.End-1) + 1}, span: span}
}

// Span is which rows of the corpus these are.
func (o *InOrder) Span() store.Span { return o.span }

// Len is the number of rows.
func (o *InOrder) Len() int64 { return o.span.End - o.span.First }

// Rows32 cuts n rows into buf.
func (o *InOrder) Rows32(first int64, n int, buf []float32) []float32 {
	rows, _ := cutRows(o, first, n, buf)
	return rows
}

// Rows64 is like Rows32.
func (o *InOrder) Rows64(first int64, n int, buf []float64) []float64 {
	rows, _ := cutRows(o, first, n, buf)
	return rows
}

// Prefetch does nothing.
func (o *InOrder) Prefetch(_, _ int64) {}

// Locate gives a row's file, and its number among the patches there.
func (o *InOrder) Locate(row int64) (file string, patch int64) {
	number := o.fileOf(o.span.First + row)
	return o.Files[number].Path, o.span.First + row - o.starts[number]
}

// Err reports a failure of the storage.
func (o *InOrder) Err() error { return *cmp.Or(o.failed.Load(), new(error)) }

// Close frees the files.
func (o *InOrder) Close() { o.keep(0) }

var blocks = sync.Pool{New: func() any { return new([]float32) }}

func cutRows[T blas.Float](o *InOrder, first int64, n int, buf []T) ([]T, []Piece) {
	if rows, ok := any(buf).([]float32); ok && !o.wide {
		return buf[:n*o.Dim()], o.cut(first, rows[:n*o.Dim()])
	}
	block := blocks.Get().(*[]float32)
	defer blocks.Put(block)
	*block = dense.Sized(*block, n*o.width())
	pieces := o.cut(first, *block)
	return asSamples(o.Corpus, *block, buf), pieces
}

// A Piece is successive patches of one image.
type Piece struct {
	*source       // nil for rows that could not be read
	First   int64 // among its patches
	Row     int64
	Means   []float64  // that were taken from them
	lost    store.Span // the rows around it that cannot be read, if it cannot
}

// Places gives the patches as a run without its Row, and where each lies.
func (p Piece) Places() (run ckio.PatchRun, places []int64) {
	places = make([]int64, 0, len(p.Means)*ckio.PlaceWidth)
	for s := range p.spots(p.First, len(p.Means)) {
		places = append(places, int64(s.frame), int64(s.layer), int64(p.start(0, s.at[0])), int64(p.start(1, s.at[1])), int64(p.start(2, s.at[2])))
	}
	return ckio.PatchRun{Name: p.name, Layout: p.layout, First: p.First, Count: int64(len(p.Means)), Version: p.version}, places
}

// cut fills rows, which have the corpus's width, from first on.
func (o *InOrder) cut(first int64, rows []float32) (pieces []Piece) {
	w, width := windows.Get().(*window), o.width()
	defer windows.Put(w)
	for row := o.span.First + first; len(rows) > 0; {
		f := o.acquire(o.fileOf(row))
		p, span, err := Piece{Row: row - o.span.First}, store.Span{First: o.starts[f.number], End: o.starts[f.number+1]}, f.err
		if err == nil {
			p.source = f.sources[slices.IndexFunc(f.sources, func(s *source) bool { return row < s.row+s.patches() })]
			p.First = row - p.row
			b := p.bandAt(p.First, bandPatches)
			span.First = p.row + p.number(b.spot)
			span.End = span.First + b.patches()
			if err = w.load(p.source, b); err != nil {
				err = fmt.Errorf("a part of %w", err)
			}
		}
		n := int(min(span.End-row, int64(len(rows)/width)))
		if err != nil {
			if err := o.giveUp(f.number, err); err != nil {
				o.failed.CompareAndSwap(nil, &err)
			}
			p.source, p.lost = nil, store.Span{First: span.First - o.span.First, End: span.End - o.span.First}
			clear(rows[:n*width])
		} else {
			p.Means = make([]float64, 0, n)
			for s := range p.spots(p.First, n) {
				mean, _ := o.finish(rows[len(p.Means)*width:][:width], w.take(s.at[1], s.at[2]), o.Channels)
				p.Means = append(p.Means, mean)
			}
		}
		o.release(f, int64(n))
		pieces, row, rows = append(pieces, p), row+int64(n), rows[n*width:]
	}
	return pieces
}
