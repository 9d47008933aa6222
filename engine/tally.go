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
	// pull is atoms × dim when the update streams, else empty. The rest are the figures.
	pull, figures []float64
	// By atom: the samples that use it, their squared coefficients, and the squares of those.
	uses, energy, energySquares  []float64
	samples, squares, importance *float64
	// window counts the rows that the next batch is drawn from, by class. It is empty if none is ever drawn.
	window []float64

	// badlyFit draws samples with large residuals, when atoms may be replaced.
	badlyFit *draw.Shortlist
}

func newTally(s Settings, dim int) *tally {
	atoms, pullValues, classes := s.Atoms, 0, 0
	if s.streams() {
		pullValues = atoms * dim
	}
	if s.Batch != All {
		classes = draw.Levels
	}
	return tallyOf(atoms, pullValues, classes)
}

func tallyOf(atoms, pullValues, classes int) *tally {
	t := &tally{all: make([]float64, pullValues+3*atoms+3+classes)}
	t.pull, t.figures = t.all[:pullValues], t.all[pullValues:]
	t.uses, t.energy, t.energySquares = t.figures[:atoms], t.figures[atoms:2*atoms], t.figures[2*atoms:3*atoms]
	scalars := t.figures[3*atoms:]
	t.samples, t.squares, t.importance = &scalars[0], &scalars[1], &scalars[2]
	t.window = scalars[3:]
	return t
}

// addPiece adds all of a piece but its pull.
func addPiece[T blas.Float](t *tally, p *piece[T], peak float64) {
	squares := 0.0
	for i, weight := range p.weights {
		square, scale := p.errors[i]/peak, weight/peak
		squares += weight * square
		index, value := p.code(i)
		explained := 0.0
		for j, k := range index {
			energy := scale * float64(value[j]) * float64(value[j])
			explained += energy
			t.uses[k] += weight
			t.energy[k] += energy
			t.energySquares[k] += energy * energy
		}
		if t.badlyFit != nil && weight*square > negligible*explained {
			// The cube favours the worst, yet does not pick one outlier for ever.
			t.badlyFit.Offer(p.rows[i], weight*square*square*square)
		}
	}
	*t.squares += squares
	*t.samples += float64(len(p.rows))
}

// negligible is a squared residual, relative to its code, that may be all rounding.
const negligible = 1e-10
