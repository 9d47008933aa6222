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
	Unseen              bool    // some feature was missing in all the rows that gave the mean
}

// A Row is a sample of a Part, with its squared norm.
type Row struct {
	Row    int64
	Square float64
}

// tally is what threads and ranks add up.
type tally struct {
	all                   []float64 // the rest lie in this
	counts                []float64 // rows, cells, and the energy of the rows that give the mean
	rowsIn, energyIn      []float64 // for each octave of a squared norm
	featureSum, featureIn []float64
	largest               []Row
}

func newTally(dim int) *tally {
	all := make([]float64, 3+2*octaves+2*dim)
	features := all[3+2*octaves:]
	return &tally{all, all[:3], all[3 : 3+octaves], all[3+octaves : 3+2*octaves], features[:dim], features[dim:], nil}
}

func octaveOf(square float64) int {
	_, exponent := math.Frexp(square)
	return exponent + leastExponent
}

func (t *tally) keepIfLarge(r Row) {
	if len(t.largest) < NamedRows || r.Square > t.largest[NamedRows-1].Square {
		t.largest = append(t.largest, r)
		slices.SortFunc(t.largest, func(a, b Row) int { return cmp.Or(cmp.Compare(b.Square, a.Square), cmp.Compare(a.Row, b.Row)) })
		t.largest = t.largest[:min(len(t.largest), NamedRows)]
	}
}

// Look surveys the samples as T, and with whole every one of them. It is collective.
// Where samples are kept, only three numbers leave a rank, and all findings are of its own samples.
func Look[T blas.Float](ctx context.Context, p Part, whole bool, rules Rules, group *consensus.Group, threads int) (Survey, error) {
	dim, stride := p.Dim(), int64(1)
	if values := float64(p.Total) * float64(dim); values > surveyValues && !whole {
		stride = int64(4 * values / surveyValues)
	}
	spacing := p.Total/stride/directionRows | 1 // odd, to miss what alternates
	tallies := make([]*tally, threads)
	for thread := range tallies {
		tallies[thread] = newTally(dim)
	}
	err := scan(ctx, p, stride, threads, func(thread int, row int64, y []T) {
		t := tallies[thread]
		square, cells := present(y)
		if math.IsInf(square, 0) || cells < dim && rules.SkipIncomplete {
			return
		}
		t.counts[0]++
		t.counts[1] += float64(cells)
		if square > 0 {
			octave := octaveOf(square)
			t.rowsIn[octave]++
			t.energyIn[octave] += square
			t.keepIfLarge(Row{row, square})
		}
		if (p.First+row)%spacing == 0 {
			t.counts[2] += square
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
	if !rules.KeepSamples {
		err = group.Sum(t.all)
		return t.survey(), err
	}
	s := t.survey()
	sums := []float64{s.Rows, s.Cells, s.Energy}
	err = group.Sum(sums)
	s.Rows, s.Cells, s.Energy = sums[0], sums[1], sums[2]
	return s, err
}

func (t *tally) survey() Survey {
	s := Survey{Rows: t.counts[0], Cells: t.counts[1], Energy: floats.Sum(t.energyIn), Unseen: slices.Contains(t.featureIn, 0)}
	// The mean of n samples holds 1/n of their energy by chance alone.
	if floats.Max(t.featureIn) >= 20 && t.counts[2] > 0 {
		for j, sum := range t.featureSum {
			s.MeanShare += sum / max(t.featureIn[j], 1) * sum / t.counts[2]
		}
	}
	var rowsBelow, energyBelow float64
	live := floats.Sum(t.rowsIn)
	for octave, rows := range t.rowsIn {
		if rows > 0 && live-rowsBelow <= wildRowShare*live && t.energyIn[octave]/rows >= wildRatio*energyBelow/rowsBelow {
			s.WildRows, s.WildShare = live-rowsBelow, 1-energyBelow/s.Energy
			s.Largest = slices.DeleteFunc(t.largest, func(r Row) bool { return octaveOf(r.Square) < octave })
			break
		}
		rowsBelow, energyBelow = rowsBelow+rows, energyBelow+t.energyIn[octave]
	}
	return s
}
