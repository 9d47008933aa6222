package array

import (
	"context"
	"sync"
	"sync/atomic"

	"example.com/cksvd/engine/parallel"
)

const (
	leastBand = 64 << 10  // smaller chunks are decoded several at a time
	mostBand  = 128 << 20 // as large as dask makes chunks
	bandBytes = 1 << 30   // over all threads
	mostOpen  = 64        // sources, each of which may hold a file descriptor

	// A training reads so many short runs, and decodes a band for each. That pays if bands are small, or are one chunk of a moderate size.
	drawnRuns, drawnBand, drawnChunk = 8192, 4 << 20, 16 << 20
)

// A Cache reads chunked pieces in place. It decodes a band at a time: the fewest chunks that hold whole samples.
type Cache struct {
	threads int
	shelf   shelf
	opened  atomic.Int32
	err     atomic.Pointer[error]
	runs    []*run
	// mayKeep is the bytes that Keep may hold. It is 0 for a reader that goes through the rows in order.
	mayKeep int64
}

// NewCache returns one for a reader on so many threads. One that draws runs of rows from anywhere may Keep so many bytes of them.
func NewCache(threads int, mayKeep int64) *Cache {
	threads = max(threads, 1)
	return &Cache{threads: threads, mayKeep: mayKeep, shelf: shelf{limit: workingBytes, least: threads + 2}}
}

// Suits reports whether a piece is better read in place than unpacked.
func (c *Cache) Suits(p Piece) bool {
	m := p.source
	if p.ScratchBytes() == 0 || m.Chunk == nil || m.Direct {
		return false
	}
	band := min(m.tileRows(), m.Rows) * m.RowBytes()
	if band > min(mostBand, bandBytes/int64(c.threads+2)) {
		return false
	}
	isOneChunk := band <= Product(m.Chunk)*int64(m.Type.Size)
	return c.mayKeep == 0 || band <= drawnBand || isOneChunk && band <= drawnChunk || m.Bytes()/band >= drawnRuns
}

// Open returns the rows of a piece that Suits. Nothing is read yet.
func (c *Cache) Open(p Piece) *Rows {
	r, side := p.whole.rows(nil, p.at), p.source.tileRows()
	r.Len, r.bands = p.n, &bands{Cache: c, piece: p, side: side * max(1, leastBand/p.source.RowBytes()/side)}
	return r
}

// Err is the first failure to decode. The rows in question were given as zeros.
func (c *Cache) Err() error {
	if err := c.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Close frees all that was decoded.
func (c *Cache) Close() {
	c.Keep(func(func(Span) bool) {})
	c.shelf.empty()
}

// bands are those of one piece. They are numbered as in its source, so that they begin where chunks do.
type bands struct {
	*Cache
	piece Piece
	side  int64  // in rows
	kept  []*run // in order

	turn   sync.Mutex
	source Source
}

// around gives the band of one of the piece's rows, and its rows from begin up to end.
func (b *bands) around(row int64) (key boxKey, begin, end int64) {
	index := (b.piece.first + row) / b.side
	begin = index*b.side - b.piece.first
	return boxKey{b, index}, max(begin, 0), min(begin+b.side, b.piece.n)
}

// take returns the rows from one on, to the end of its band or its run, and the box to give back, if there is one.
func (b *bands) take(row int64) ([]byte, *box) {
	size := b.piece.source.RowBytes()
	run := b.runWith(row)
	if run != nil && run.filled.Load() {
		return run.bytes[(row-run.First)*size:], nil
	}
	key, begin, end := b.around(row)
	err := b.Err() // after a failure the job is lost, and should end soon
	var band *box
	if err == nil {
		band, err = b.shelf.take(key, (end-begin)*size, func(into []byte) error { return b.decode(into, begin, end) })
	}
	if err != nil {
		b.fail(err)
		return make([]byte, size), nil
	}
	if run != nil {
		b.fillRuns(band.bytes, begin, end)
	}
	return band.bytes[(row-begin)*size:], band
}

func (c *Cache) fail(err error) { c.err.CompareAndSwap(nil, &err) }

func (b *bands) decode(into []byte, begin, end int64) error {
	m := b.piece.source
	source, shared, err := b.open()
	if err != nil {
		return err
	} else if !shared {
		defer source.Close()
	}
	threads := min(b.threads, 1+len(into)/tileBytes)
	for _, part := range b.piece.cut(begin, end) {
		target := Target{Bytes: into[(part.first-b.piece.first-begin)*m.RowBytes():], inMemory: true}
		if err := m.unpackFrom(context.Background(), source, m.region(part.first, part.n).cut(m.tile()), target, m.strides, threads); err != nil {
			return err
		}
	}
	return nil
}

// open gives the piece's source, which stays open unless there are too many.
func (b *bands) open() (_ Source, shared bool, err error) {
	b.turn.Lock()
	defer b.turn.Unlock()
	if b.source != nil {
		return b.source, true, nil
	}
	source, err := b.piece.source.source()
	if shared = err == nil && b.opened.Load() < mostOpen; shared {
		b.source = source
		b.opened.Add(1)
	}
	return source, shared, err
}

func (b *bands) close() {
	b.turn.Lock()
	defer b.turn.Unlock()
	if b.source != nil {
		b.source.Close()
		b.source = nil
		b.opened.Add(-1)
	}
}

// populate decodes the bands of the rows from begin up to end, on all threads.
func (b *bands) populate(begin, end int64) {
	var firsts []int64
	for ; begin < end; _, _, begin = b.around(begin) {
		firsts = append(firsts, begin)
	}
	parallel.Do(b.threads, len(firsts), func(_, i int) {
		if _, band := b.take(firsts[i]); band != nil {
			b.shelf.give(band)
		}
	})
}

// release forgets the bands that end among the rows from begin up to end.
func (b *bands) release(begin, end int64) {
	for begin < end {
		var key boxKey
		if key, _, begin = b.around(begin); begin <= end {
			b.shelf.spend(key)
		}
	}
}
