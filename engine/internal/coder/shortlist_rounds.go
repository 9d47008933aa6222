package coder

import "math"

// A round takes fresh atoms from one of so many parts of the dictionary onto the shortlist, grows the code, and prunes it to kept atoms.
// Of the other atoms, spare ones stay on the list.
type round struct{ fresh, grown, kept, spare, part, parts int }

// usualSize is the size of code that the tables of rounds are for. Other sizes scale them.
const usualSize = 32

var (
	roughRounds = []round{{16, 7, 5, 11, 0, 2}, {32, 23, 17, 15, 1, 2}, {32, 39, 32, 48, 0, 1}}
	fineRounds  = []round{{48, 8, 5, 43, 0, 1}, {48, 22, 14, 50, 0, 1}, {48, 36, 24, 40, 0, 1}, {48, 46, 32, 48, 0, 1}}
	// Among manyAtoms, a list holds a smaller share of the good ones, and goes stale sooner.
	manyRounds = []round{{48, 6, 3, 45, 0, 1}, {48, 16, 10, 54, 0, 1}, {48, 27, 18, 62, 0, 1}, {48, 36, 26, 54, 0, 1}, {48, 44, 32, 48, 0, 1}}
	longRounds = []round{{16, 4, 3, 13, 0, 1}, {24, 10, 7, 25, 0, 1}, {24, 17, 12, 28, 0, 1}, {24, 24, 18, 30, 0, 1}, {24, 30, 24, 24, 0, 1}, {24, 35, 29, 19, 0, 1}, {24, 39, 32, 19, 0, 1}}
)

// A code beyond longSize, or with fewer cells than longCells for each atom, takes more rounds. Each atom then changes the residual too much for one screen to serve many.
const longSize, longCells = 48, 10

// steepFall is a share of the squared residual. If each atom leaves less, the residual has few directions
// to go, however large the dim, and the atoms of one screen serve only until it has halved.
const steepFall = 0.85

// shortened is r for a code of so many atoms, whose squared residual falls by that factor with each.
func (r round) shortened(atoms int, fall float64) round {
	if fall < steepFall {
		cut := max(0, r.kept-atoms-max(1, int(-1/math.Log2(fall))))
		r.kept, r.grown = r.kept-cut, r.grown-cut
	}
	return r
}

// manyAtoms is where screening takes so much of the time that a rough round does better with a part of the atoms.
const manyAtoms = 1 << 14

// adaptive reports whether the sample decides how long its code is.
func (s Settings) adaptive() bool { return s.MaxError > 0 || s.MinGain > 0 || s.Gains }

// planRounds returns the rounds that lead to codes of limit atoms, in the room given. They
// do not depend on MinGain, so that the gains of one run tell what any higher MinGain would do.
func (s Settings) planRounds(rounds []round, atoms, dim, limit int) []round {
	scaled := func(n, size int) int { return (n*size + usualSize - 1) / usualSize }
	if s.adaptive() {
		// A code may end at any length, so no screen may be far behind it.
		for size := 0; size < limit; {
			step := min(limit-size, max(2, size/2))
			size += step
			rounds = append(rounds, round{max(32, 4*step), size + max(2, step), size, max(32, size), 0, 1})
		}
		return rounds
	}
	long, many := limit > longSize || limit > dim/longCells, atoms >= manyAtoms
	table, listed := fineRounds, max(limit, usualSize*3/4)
	switch {
	case s.Rough && !long:
		table = roughRounds
	case s.Rough:
	case long && many:
		table, listed = longRounds, listed*5/4
	case long:
		table = longRounds
	case many:
		table = manyRounds
	}
	for _, r := range table {
		r.fresh, r.spare, r.kept = scaled(r.fresh, listed), scaled(r.spare, listed), scaled(r.kept, limit)
		if r.grown = max(scaled(r.grown, limit), r.kept+1); !many || limit < usualSize/2 {
			r.part, r.parts = 0, 1
		}
		if len(rounds) > 0 && rounds[len(rounds)-1].kept == r.kept {
			rounds = rounds[:len(rounds)-1]
		}
		rounds = append(rounds, r)
	}
	return rounds
}
