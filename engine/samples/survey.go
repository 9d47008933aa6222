package samples

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
)

const (
	// surveyValues is the size above which a survey looks only at evenly spaced runs of rows.
	surveyValues = 1 << 28
	// shapeRows is about how many rows give the Shape.
	shapeRows = 1 << 10
	// NamedRows is the most rows in Survey.Largest.
	NamedRows = 10
)

// A Survey says how the energy, the sum of all squares, lies among the samples. It
// serves messages, and never shapes a result.
type Survey struct {
	Rows, Cells, Energy float64 // of the samples looked at
	Wild                Wild
	WildShare           float64 // of the energy
	Largest             []Row   // this rank's wild samples, the first few by size
	Incomplete          float64 // of the samples looked at, those with a missing cell
	Unseen              []int   // the features that none of them has
	Shape
}

// A Row is a sample of a Part, with its squared norm.
type Row struct {
	Row    int64
	Square float64
}

// tally is what threads and ranks add up.
type tally struct {
	counts          []float64 // rows, cells, incomplete rows, energy; then for each feature, the rows that lack it
	census          Census
	energyIn        [len(Census{})]float64 // each octave
	largest, spaced []Row
}

func (t *tally) keepIfLarge(r Row) {
	if len(t.largest) < NamedRows || r.Square > t.largest[NamedRows-1].Square {
		t.largest = append(t.largest, r)
		slices.SortFunc(t.largest, func(a, b Row) int { return cmp.Or(cmp.Compare(b.Square, a.Square), cmp.Compare(a.Row, b.Row)) })
		t.largest = t.largest[:min(len(t.largest), NamedRows)]
	}
}

// Look surveys the samples as T after the steps, and with whole every one of them. It is collective.
// Where samples are kept, only counts and the energy leave a rank, and the findings on energy are of its own samples.
func Look[T blas.Float](ctx context.Context, p Part, steps Steps, whole bool, rules Rules, group *consensus.Group, threads int) (s Survey, err error) {
	dim, stride := p.Dim(), int64(1)
	if values := float64(p.Total) * float64(dim); values > surveyValues && !whole {
		stride = int64(4 * values / surveyValues)
	}
	spacing := p.Total/stride/shapeRows | 1 // odd, to miss what alternates
	tallies := make([]tally, threads)
	for thread := range tallies {
		tallies[thread].counts = dense.Aligned[float64](4 + dim)
	}
	err = scan(ctx, p, steps, stride, threads, func(thread int, row int64, y []T) {
		t := &tallies[thread]
		square, cells := Present(y)
		if t.counts[0]++; cells < dim {
			t.counts[2]++
			countHoles(t.counts[4:], y)
		}
		if math.IsInf(square, 0) || cells < dim && rules.SkipIncomplete {
			return
		}
		t.counts[1] += float64(cells)
		t.counts[3] += square
		t.census.Add(square)
		t.energyIn[octaveOf(square)] += square
		if t.keepIfLarge(Row{row, square}); square > 0 && (p.First+row)%spacing == 0 {
			t.spaced = append(t.spaced, Row{row, square})
		}
	})
	t := &tallies[0]
	for i := 1; i < threads; i++ {
		other := &tallies[i]
		floats.Add(t.counts, other.counts)
		floats.Add(t.census[:], other.census[:])
		floats.Add(t.energyIn[:], other.energyIn[:])
		t.spaced = append(t.spaced, other.spaced...)
		for _, row := range other.largest {
			t.keepIfLarge(row)
		}
	}
	if err != nil {
		return s, err
	}
	if err := group.Sum(t.counts); err != nil {
		return s, err
	}
	if rules.KeepSamples {
		group = consensus.Alone()
	}
	octaves := slices.Concat(t.census[:], t.energyIn[:])
	if err := group.Sum(octaves); err != nil {
		return s, err
	}
	census, energyIn := (*Census)(octaves), octaves[len(t.census):]

	s = Survey{Rows: t.counts[0], Cells: t.counts[1], Incomplete: t.counts[2], Energy: t.counts[3], Wild: census.Wild()}
	for j, lacking := range t.counts[4:] {
		if lacking == s.Rows {
			s.Unseen = append(s.Unseen, j)
		}
	}
	if s.Wild.Samples > 0 {
		s.WildShare = floats.Sum(energyIn[octaveOf(s.Wild.Bound):]) / floats.Sum(energyIn)
	}
	s.Largest = slices.DeleteFunc(t.largest, func(r Row) bool { return r.Square < s.Wild.Bound })
	s.Shape, err = shapeOf(p, steps, slices.DeleteFunc(t.spaced, func(r Row) bool { return r.Square >= s.Wild.Bound }), group)
	return s, err
}
