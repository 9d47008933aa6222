package coder

// A round takes fresh atoms from one of so many parts of the dictionary onto the shortlist, grows the code, and prunes it to kept atoms.
// Of the other atoms, spare ones stay on the list.
type round struct{ fresh, grown, kept, spare, part, parts int }

// usualSize is the size of code that the tables of rounds are for. Other sizes scale them.
const usualSize = 32

var (
	roughRounds = []round{{48, 8, 4, 44, 0, 2}, {32, 24, 16, 64, 1, 2}, {48, 40, 32, 48, 0, 1}}
	fineRounds  = []round{{64, 5, 3, 61, 0, 1}, {64, 14, 10, 70, 0, 1}, {48, 24, 18, 62, 0, 1}, {48, 33, 26, 54, 0, 1}, {48, 40, 32, 48, 0, 1}}
)

// manyAtoms is where screening takes so much of the time that a round does better with a part of the atoms.
var manyAtoms = 1 << 11

// adaptive reports whether the sample decides how long its code is.
func (s Settings) adaptive() bool { return s.MaxError > 0 || s.MinGain > 0 || s.Gains }

// planRounds returns the rounds that lead to codes of limit atoms, in the room given. They
// do not depend on MinGain, so that the gains of one run tell what any higher MinGain would do.
func (s Settings) planRounds(rounds []round, atoms, limit int) []round {
	table, size := fineRounds, limit
	if s.Rough {
		table = roughRounds
	}
	if s.adaptive() {
		size = min(limit, usualSize)
	}
	scaled := func(n, size int) int { return (n*size + usualSize - 1) / usualSize }
	add := func(r round, size int) {
		listed := max(size, usualSize/2)
		r.fresh, r.spare, r.kept = scaled(r.fresh, listed), scaled(r.spare, listed), scaled(r.kept, size)
		if r.grown = max(scaled(r.grown, size), r.kept+1); s.adaptive() || atoms < manyAtoms || size < usualSize/2 {
			r.part, r.parts = 0, 1
		}
		if len(rounds) > 0 && size < usualSize/2 && rounds[len(rounds)-1].kept == r.kept {
			rounds = rounds[:len(rounds)-1]
		}
		rounds = append(rounds, r)
	}
	for _, r := range table {
		add(r, size)
	}
	for last := table[len(table)-1]; size < limit; {
		size = min(limit, size*usualSize/table[len(table)/2].kept)
		add(last, size)
	}
	return rounds
}
