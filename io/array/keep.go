package array

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync/atomic"

	"example.com/cksvd/io/internal/disk"
)

// A Span is N of some Rows, from First.
type Span struct {
	Rows     *Rows
	First, N int64
}

// A run is a span within one band that stays decoded, without the rest of that band.
type run struct {
	Span
	bytes  []byte
	filled atomic.Bool
}

// Keep says which rows will be read again and again, until the next call. No read may be under way.
// The spans do not overlap, and come in the order in which memory should go to them.
func (c *Cache) Keep(spans iter.Seq[Span]) {
	old := make(map[Span]*run, len(c.runs))
	for _, r := range c.runs {
		old[r.Span], r.Rows.bands.kept = r, r.Rows.bands.kept[:0]
	}
	c.runs = c.runs[:0]
	room := c.mayKeep
	for s := range spans {
		for row, b := s.First, s.Rows.bands; b != nil && row < s.First+s.N; {
			_, _, end := b.around(row)
			part := Span{s.Rows, row, min(end, s.First+s.N) - row}
			if row, room = end, room-part.N*s.Rows.rowBytes; room >= 0 {
				c.runs = append(c.runs, cmp.Or(old[part], &run{Span: part}))
				delete(old, part)
			}
		}
	}
	for _, r := range old {
		disk.Free(r.bytes)
	}
	slices.SortFunc(c.runs, func(a, b *run) int { return cmp.Compare(a.First, b.First) })
	for _, r := range c.runs {
		r.Rows.bands.kept = append(r.Rows.bands.kept, r)
	}
}

// runsFrom gives those that end after a row.
func (b *bands) runsFrom(row int64) []*run {
	return b.kept[sort.Search(len(b.kept), func(i int) bool { return b.kept[i].First+b.kept[i].N > row }):]
}

func (b *bands) runWith(row int64) *run {
	if runs := b.runsFrom(row); len(runs) > 0 && runs[0].First <= row {
		return runs[0]
	}
	return nil
}

// fillRuns fills all those of a band, so that it need not be decoded for each.
func (b *bands) fillRuns(band []byte, begin, end int64) {
	b.turn.Lock()
	defer b.turn.Unlock()
	for _, r := range b.runsFrom(begin) {
		if r.First >= end {
			break
		} else if r.filled.Load() {
			continue
		}
		bytes, err := disk.Allocate(r.N * r.Rows.rowBytes)
		if err != nil {
			b.fail(err)
			break
		}
		copy(bytes, band[(r.First-begin)*r.Rows.rowBytes:])
		r.bytes = bytes
		r.filled.Store(true)
	}
}
