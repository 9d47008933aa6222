package samples

import (
	"iter"
	"math/bits"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/splitmix"
)

// A selection is some of a source's rows, in their order.
type selection struct {
	dense.Source
	rows int64
	// run gives the source's row for row i, and how many from there on are selected too.
	run func(i int64) (row, n int64)
}

// Window returns the rows from first up to end.
func Window(source dense.Source, first, end int64) dense.Source {
	return &selection{source, end - first, func(i int64) (row, n int64) { return first + i, end - first - i }}
}

// Split holds out so many rows of the corpus, at least one and not all. It cuts the
// corpus into equal stretches and draws one row from each. That is fair to sorted
// data, needs no list, and does not depend on how ranks or shards divide the rows.
func Split(p Part, rows int64, seed uint64) (kept, held Part) {
	others := p.Total - rows
	border := func(stretch int64) int64 { return scaled(stretch, p.Total, 0, rows) }
	drawn := func(stretch int64) int64 {
		return border(stretch) + int64(splitmix.At(splitmix.At(seed, 0)+uint64(stretch), 0)%uint64(border(stretch+1)-border(stretch)))
	}
	heldBefore := func(row int64) int64 {
		if row == 0 {
			return 0
		}
		stretch := scaled(row, rows, 1, p.Total) // of the row before
		if drawn(stretch) < row {
			return stretch + 1
		}
		return stretch
	}
	held.First, held.Total = heldBefore(p.First), rows
	kept.First, kept.Total = p.First-held.First, others
	mine := heldBefore(p.First+p.Len()) - held.First
	held.Source = &selection{p.Source, mine, func(i int64) (row, n int64) { return drawn(held.First+i) - p.First, 1 }}
	kept.Source = &selection{p.Source, p.Len() - mine, func(i int64) (row, n int64) {
		stretch := scaled(kept.First+i+1, rows, 1, others)
		row, end := kept.First+i+stretch, drawn(stretch)
		if row >= end {
			row, end = row+1, border(stretch+1)
		}
		return row - p.First, end - row
	}}
	return kept, held
}

// scaled is (a·b − less) / c, rounded down and free of overflow.
func scaled(a, b, less, c int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	low, borrow := bits.Sub64(low, uint64(less), 0)
	quotient, _ := bits.Div64(high-borrow, low, uint64(c))
	return int64(quotient)
}

func (s *selection) Len() int64 { return s.rows }

func (s *selection) Rows32(first int64, n int, buf []float32) []float32 {
	return selected(s, first, n, buf)
}

func (s *selection) Rows64(first int64, n int, buf []float64) []float64 {
	return selected(s, first, n, buf)
}

func selected[T blas.Float](s *selection, first int64, n int, buf []T) []T {
	dim := s.Dim()
	for done := 0; done < n; {
		row, run := s.run(first + int64(done))
		if done == 0 && run >= int64(n) {
			return Rows(s.Source, row, n, buf)
		}
		more := int(min(run, int64(n-done)))
		into := buf[done*dim : (done+more)*dim]
		copy(into, Rows(s.Source, row, more, into))
		done += more
	}
	return buf[:n*dim]
}

func (s *selection) Prefetch(first, n int64) {
	if n = min(n, s.rows-first); n > 0 {
		s.Source.Prefetch(s.cover(first, n))
	}
}

func (s *selection) Keep(runs iter.Seq2[int64, int64]) {
	dense.Keep(s.Source, func(yield func(first, n int64) bool) {
		for first, n := range runs {
			if !yield(s.cover(first, n)) {
				return
			}
		}
	})
}

// cover gives the run of the source that has n rows from first, at least one.
func (s *selection) cover(first, n int64) (from, length int64) {
	from, _ = s.run(first)
	last, _ := s.run(first + n - 1)
	return from, last + 1 - from
}

func (s *selection) Locate(i int64) (file string, rowInFile int64) {
	row, _ := s.run(i)
	return s.Source.Locate(row)
}
