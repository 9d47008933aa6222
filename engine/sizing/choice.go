package sizing

import (
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/engine/parallel"
)

// FirstLook is the share of its training after which every trial is judged. Only those near the choice go on to the end.
const FirstLook = 0.125

const (
	// noise is in standard errors. It is wide because the best of many trials owes something to luck.
	noise = 3
	// The typical sample's gain leaves out the trimmed share of the energy at either end. It is real from leastGain up,
	// and errors below exactShare of a sample's energy are all alike to it.
	trimmed, leastGain, exactShare = 0.2, 0.02, 1e-3
	// Past a true size, the fit improves at a few hundredths of its pace before, even in heavy noise. On photographs it keeps a sixth or more.
	bend = 0.1
)

// A Trial is a point of the grid.
type Trial struct {
	// Row counts up the numbers of atoms, and Column the sizes of a code, both from 0.
	Row, Column int
	Atoms       int
	Score
	Finished bool // or else it has had only the FirstLook
}

// A Grid is trials on the same held-out samples, row by row. A row may lack its last columns.
type Grid []Trial

// Best is the trial that predicts best.
func (g Grid) Best() (best int) {
	for i, t := range g {
		if sum(t.Squares) < sum(g[best].Squares) {
			best = i
		}
	}
	return best
}

// Choice is the smallest trial within noise of the best: first the fewest atoms, and then the smallest code.
//
// A pursuit picks a wrong atom now and then, and a spare place in the code mends that. So a larger code
// counts as better only if the typical sample gains by it too.
func (g Grid) Choice() int {
	best := g[g.Best()]
	first := slices.IndexFunc(g, func(t Trial) bool { return !clearlyBelow(best.Squares, t.Squares) })
	row := g[first].Row
	return slices.IndexFunc(g, func(t Trial) bool {
		return t.Row == row && !slices.ContainsFunc(g, func(other Trial) bool {
			return other.Row == row && clearlyBelow(other.Squares, t.Squares) && (other.Column < t.Column || typicalGain(t.Score, other.Score) > leastGain)
		})
	})
}

// Unfinished lists the trials that must be finished before the Choice is believed: itself, its neighbours and the Best.
func (g Grid) Unfinished() (trials []int) {
	choice, best := g[g.Choice()], g.Best()
	// A model with no atom to spare finds its last ones late. If the fit bends at a smaller one already, that will
	// likely become the choice, and finishing the present one's neighbours would be wasted.
	for row := choice.Row - 1; row > 0; row-- {
		if i := g.nearest(row, choice.Column); !g[i].Finished && g.bendsAt(g[i]) {
			return []int{i}
		}
	}
	for i, t := range g {
		if rows, columns := t.Row-choice.Row, t.Column-choice.Column; !t.Finished && (i == best || rows*rows+columns*columns <= 1) {
			trials = append(trials, i)
		}
	}
	return trials
}

// Predicts reports whether any trial predicts clearly better than no atoms do.
func (g Grid) Predicts() bool {
	best := g[g.Best()]
	return clearlyBelow(best.Squares, best.Energies)
}

// Flat reports that there are several trials, and none is clearly worse than the best.
func (g Grid) Flat() bool {
	best := g[g.Best()]
	return len(g) > 1 && !slices.ContainsFunc(g, func(t Trial) bool { return clearlyBelow(best.Squares, t.Squares) })
}

// Bends reports that the fit all but stops improving at the Choice's number of atoms, as it does once every true atom has been found.
// Without that, hidden cells are predicted best merely where these samples run out, and more of them would bear out more atoms.
// It is true if no row lies on one side, since nothing then speaks against it.
func (g Grid) Bends() bool {
	choice := g[g.Choice()]
	return choice.Row == 0 || choice.Row == g[len(g)-1].Row || g.bendsAt(choice)
}

// bendsAt needs a row on either side.
func (g Grid) bendsAt(t Trial) bool {
	// A code that stops at some error gets shorter, and not better, so both count.
	cost := func(t Trial) float64 { return t.RMSE * t.RMSE * t.NonZeros }
	pace := func(row int) float64 {
		next := g[g.nearest(row, t.Column)]
		return (cost(t) - cost(next)) / math.Log(float64(next.Atoms)/float64(t.Atoms))
	}
	return max(pace(t.Row+1), 0) < bend*pace(t.Row-1)
}

// nearest is the trial in that place, or the last of its row.
func (g Grid) nearest(row, column int) (found int) {
	for i, t := range g {
		if t.Row == row && t.Column <= column {
			found = i
		}
	}
	return found
}

// clearlyBelow compares two lists of errors sample by sample, which takes out that some samples are harder for all.
func clearlyBelow(better, worse []float64) bool {
	// Errors are squares already, so they are scaled before they are squared again.
	n, unit := float64(len(better)), sum(worse)
	mean, variance := (unit-sum(better))/unit/n, 0.0
	for i := range better {
		deviation := (worse[i]-better[i])/unit - mean
		variance += deviation * deviation / (n - 1)
	}
	return mean > noise*math.Sqrt(variance/n)
}

// typicalGain is the trimmed mean of the log of one error over another, in which samples count by their energy.
func typicalGain(from, to Score) (gain float64) {
	gains, total := make([]float64, len(from.Squares)), sum(from.Energies)
	for i, energy := range from.Energies {
		if energy > 0 {
			gains[i] = math.Log((from.Squares[i] + exactShare*energy) / (to.Squares[i] + exactShare*energy))
		}
	}
	below := 0.0
	for _, i := range slices.SortedStableFunc(parallel.Range(0, len(gains), 1), func(a, b int) int { return cmp.Compare(gains[a], gains[b]) }) {
		above := below + from.Energies[i]/total
		gain, below = gain+gains[i]*max(min(above, 1-trimmed)-max(below, trimmed), 0), above
	}
	return gain / (1 - 2*trimmed)
}
