package images

import (
	"errors"
	"sync"

	"example.com/cksvd/io/store"
)

// ErrGap is the Err of a Stretch that has rows which cannot be read.
var ErrGap = errors.New("an image cannot be read")

// A Stretch is InOrder for one pass up to some row. It keeps what the rows do not say of their patches until that is
// taken, and it stops its reader at rows that cannot be read.
type Stretch struct {
	*InOrder
	end int64

	lock   sync.Mutex
	pieces map[int64]Piece // by Row
	gap    store.Span      // the first that was met
}

// UpTo begins a pass that ends before a row.
func (o *InOrder) UpTo(end int64) *Stretch {
	return &Stretch{InOrder: o, end: end, pieces: map[int64]Piece{}, gap: store.Span{First: end, End: end}}
}

// Rows32 cuts n rows into buf.
func (s *Stretch) Rows32(first int64, n int, buf []float32) []float32 {
	rows, pieces := cutRows(s.InOrder, first, n, buf)
	s.note(pieces)
	return rows
}

// Rows64 is like Rows32.
func (s *Stretch) Rows64(first int64, n int, buf []float64) []float64 {
	rows, pieces := cutRows(s.InOrder, first, n, buf)
	s.note(pieces)
	return rows
}

func (s *Stretch) note(pieces []Piece) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, p := range pieces {
		if s.pieces[p.Row] = p; p.source == nil && p.lost.First < s.gap.First {
			s.gap = store.Span{First: p.lost.First, End: min(p.lost.End, s.end)}
		}
	}
}

// Gap gives the first rows that were found unreadable. If there are none, it is empty and at the end.
func (s *Stretch) Gap() store.Span {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.gap
}

// Err is ErrGap once there is one.
func (s *Stretch) Err() error {
	if err := s.InOrder.Err(); err != nil || s.Gap().First == s.end {
		return err
	}
	return ErrGap
}

// Take gives, once, the pieces of rows that have been read by calls which began at first and ended at end.
func (s *Stretch) Take(first, end int64) (pieces []Piece) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for first < end {
		p := s.pieces[first]
		if delete(s.pieces, first); p.source == nil {
			panic("images: rows are taken that were not read")
		}
		pieces, first = append(pieces, p), first+int64(len(p.Means))
	}
	return pieces
}
