package samples

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/consensus"
)

const (
	// surveyValues is the size above which a survey looks only at evenly spaced runs of rows.
	surveyValues = 1 << 28
	// directionRows is about how many rows give the mean's share of the energy.
	directionRows = 1 << 12
	// A few samples are wild if each has wildRatio times the energy of the others on average.
	wildRatio, wildRowShare = 100, 0.05
	// NamedRows is the most rows in Survey.Largest.
	NamedRows = 10
	octaves   = 2100 // of a float64
)

// A Survey says how the energy, the sum of all squares, lies among the samples. It
// serves messages, and never shapes a result.
type Survey struct {
	Rows, Cells, Energy float64 // of the samples looked at
	MeanShare           float64 // of the energy, that the mean vector holds
	WildRows, WildShare float64 // how many samples are far larger than the rest, and their share of the energy
	Largest             []Row   // this rank's wild samples, the first few by size
	Incomplete          float64 // of the samples looked at, those with a missing cell
	Unseen              []int   // the features that none of them has
}

// A Row is a sample of a Part, with its squared norm.
type Row struct {
	Row    int64
	Square float64
}

// tally is what threads and ranks add up.
type tally struct {
	all                   []float64 // the rest lie in this
	counts                []float64 // rows, cells, incomplete rows, energy; then for each feature, the rows that lack it
	meanEnergy            []float64 // one number: of the rows that give the mean
	rowsIn, energyIn      []float64 // for each octave of a squared norm
	featureSum, featureIn []float64
	largest               []Row
}

func newTally(dim int) *tally {
	t := &tally{all: make([]float64, 5+2*octaves+3*dim)}
	rest := t.all
	next := func(n int) (part []float64) {
		part, rest = rest[:n], rest[n:]
		return part
	}
	t.counts, t.meanEnergy, t.rowsIn, t.energyIn, t.featureSum, t.featureIn = next(4+dim), next(1), next(octaves), next(octaves), next(dim), next(dim)
	return t
}

func countHoles[T blas.Float](t *tally, y []T) {
	t.counts[2]++
	for j, v := range y {
		if v != v {
			t.counts[4+j]++
		}
	}
}

func octaveOf(square float64) int {
	_, exponent := math.Frexp(square)
	return exponent + 1074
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
func Look[T blas.Float](ctx context.Context, p Part, steps Steps, whole bool, rules Rules, group *consensus.Group, threads int) (Survey, error) {
	dim, stride := p.Dim(), int64(1)
	if values := float64(p.Total) * float64(dim); values > surveyValues && !whole {
		stride = int64(4 * values / surveyValues)
	}
	spacing := p.Total/stride/directionRows | 1 // odd, to miss what alternates
	tallies := make([]*tally, threads)
	for thread := range tallies {
		tallies[thread] = newTally(dim)
	}
	err := scan(ctx, p, steps, stride, threads, func(thread int, row int64, y []T) {
		t := tallies[thread]
		square, cells := Present(y)
		if t.counts[0]++; cells < dim {
			countHoles(t, y)
		}
		if math.IsInf(square, 0) || cells < dim && rules.SkipIncomplete {
			return
		}
		t.counts[1] += float64(cells)
		t.counts[3] += square
		if square > 0 {
			octave := octaveOf(square)
			t.rowsIn[octave]++
			t.energyIn[octave] += square
			t.keepIfLarge(Row{row, square})
		}
		if (p.First+row)%spacing == 0 {
			t.meanEnergy[0] += square
			for j, v := range y {
				if v == v {
					t.featureSum[j] += float64(v)
					t.featureIn[j]++
				}
			}
		}
	})
	if err != nil {
		return Survey{}, err
	}
	t := tallies[0]
	for _, other := range tallies[1:] {
		floats.Add(t.all, other.all)
		for _, row := range other.largest {
			t.keepIfLarge(row)
		}
	}
	shared := t.all
	if rules.KeepSamples {
		shared = t.counts
	}
	err = group.Sum(shared)
	return t.survey(), err
}

func (t *tally) survey() Survey {
	s := Survey{Rows: t.counts[0], Cells: t.counts[1], Incomplete: t.counts[2], Energy: t.counts[3]}
	for j, lacking := range t.counts[4:] {
		if lacking == s.Rows {
			s.Unseen = append(s.Unseen, j)
		}
	}
	// The mean of n samples holds 1/n of their energy by chance alone.
	if floats.Max(t.featureIn) >= 20 && t.meanEnergy[0] > 0 {
		for j, sum := range t.featureSum {
			s.MeanShare += sum / max(t.featureIn[j], 1) * sum / t.meanEnergy[0]
		}
	}
	var rowsBelow, energyBelow float64
	live := floats.Sum(t.rowsIn)
	for octave, rows := range t.rowsIn {
		if rows > 0 && live-rowsBelow <= wildRowShare*live && t.energyIn[octave]/rows >= wildRatio*energyBelow/rowsBelow {
			s.WildRows, s.WildShare = live-rowsBelow, 1-energyBelow/floats.Sum(t.energyIn)
			s.Largest = slices.DeleteFunc(t.largest, func(r Row) bool { return octaveOf(r.Square) < octave })
			break
		}
		rowsBelow, energyBelow = rowsBelow+rows, energyBelow+t.energyIn[octave]
	}
	return s
}
