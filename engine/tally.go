package engine

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
)

// A tally holds the weighted sums over a batch, in one vector so that one exchange
// sums them over the ranks. Squares are in units of the corpus's peak squared
// norm, which keeps data of any scale clear of overflow.
type tally struct {
	all []float64
	// pull is atoms × dim when the update streams, else empty.
	pull []float64
	// energy is each atom's sum of squared coefficients, and uses its count of samples.
	energy, uses []float64
	// figures is all but pull.
	figures                      []float64
	samples, squares, importance *float64

	// badlyFit draws samples by their squared residuals, if atoms may be replaced.
	badlyFit *draw.Shortlist
}

func newTally(atoms, pullValues int) *tally {
	t := &tally{all: make([]float64, pullValues+2*atoms+3)}
	t.pull, t.figures = t.all[:pullValues], t.all[pullValues:]
	t.energy, t.uses = t.figures[:atoms], t.figures[atoms:2*atoms]
	scalars := t.figures[2*atoms:]
	t.samples, t.squares, t.importance = &scalars[0], &scalars[1], &scalars[2]
	return t
}

// addPiece adds all of a piece but its pull.
func addPiece[T blas.Float](t *tally, p *piece[T], peak float64) {
	squares := 0.0
	for i, row := range p.rows {
		weight := p.weights[i] / peak
		squares += weight * p.errors[i]
		index, value := p.code(i)
		for j, k := range index {
			t.energy[k] += weight * float64(value[j]) * float64(value[j])
			t.uses[k] += p.weights[i]
		}
		if t.badlyFit != nil {
			t.badlyFit.Offer(row, weight*p.errors[i])
		}
	}
	*t.squares += squares
	*t.samples += float64(len(p.rows))
}
