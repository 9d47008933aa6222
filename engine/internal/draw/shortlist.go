package draw

import (
	"cmp"
	"slices"
)

// A Shortlist draws a few distinct rows, each with a chance that grows with its
// weight: it keeps those with the highest weight/uniform (priority sampling).
type Shortlist struct {
	key     Key
	size    int
	floor   float64
	entries []entry
}

type entry struct {
	priority float64
	row      int64
}

// NewShortlist returns an empty list that keeps size rows.
func NewShortlist(key Key, size int) *Shortlist {
	return &Shortlist{key: key, size: size, entries: make([]entry, 0, 2*size)}
}

// Offer enters a corpus row, at most once. A row of weight zero is never drawn.
func (s *Shortlist) Offer(row int64, weight float64) {
	uniform := s.key.With(row).Uniform()
	if weight <= s.floor*uniform {
		return
	}
	if s.entries = append(s.entries, entry{weight / uniform, row}); len(s.entries) == 2*s.size {
		s.entries = best(s.entries, s.size)
		s.floor = s.entries[s.size-1].priority
	}
}

// Best returns the rows drawn on this rank, best first.
func (s *Shortlist) Best() []int64 { return rowsOf(best(s.entries, s.size)) }

// Agree returns the rows drawn over all ranks, best first. Reduce must combine
// its vector with those of the other ranks.
func (s *Shortlist) Agree(reduce func(v []float64, combine func(into, from []float64)) error) ([]int64, error) {
	packed := make([]float64, 2*s.size)
	pack(packed, best(s.entries, s.size))
	err := reduce(packed, func(into, from []float64) {
		pack(into, best(append(unpack(into), unpack(from)...), s.size))
	})
	return rowsOf(unpack(packed)), err
}

func rowsOf(entries []entry) (rows []int64) {
	for _, e := range entries {
		rows = append(rows, e.row)
	}
	return rows
}

func best(entries []entry, size int) []entry {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.row, b.row))
	})
	return entries[:min(size, len(entries))]
}

func pack(v []float64, entries []entry) {
	for i, e := range entries {
		v[2*i], v[2*i+1] = e.priority, float64(e.row)
	}
}

func unpack(v []float64) []entry {
	var entries []entry
	for ; len(v) > 0 && v[0] > 0; v = v[2:] {
		entries = append(entries, entry{v[0], int64(v[1])})
	}
	return entries
}
