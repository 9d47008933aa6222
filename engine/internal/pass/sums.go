package pass

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
)

// Sums are the weighted sums over a batch, in one vector so that one exchange
// adds them over the ranks. Squares are in units of the corpus's peak squared
// norm, which keeps data of any scale clear of overflow.
type Sums struct {
	All []float64
	// Gradient is atoms × dim, or empty. The rest are the Figures.
	Gradient, Figures []float64
	// By atom: the samples that use it, their squared coefficients, and the squares of those.
	Uses, Energy, EnergySquares  []float64
	Samples, Squares, Importance *float64
	// Window counts the rows that the next batch is drawn from, by class. It is empty if none is ever drawn.
	Window []float64

	// BadlyFit draws samples with large residuals, when atoms may be replaced.
	BadlyFit *draw.Shortlist
}

// NewSums returns zero sums.
func NewSums(atoms, gradientValues, classes int) *Sums {
	t := &Sums{All: make([]float64, gradientValues+3*atoms+3+classes)}
	t.Gradient, t.Figures = t.All[:gradientValues], t.All[gradientValues:]
	t.Uses, t.Energy, t.EnergySquares = t.Figures[:atoms], t.Figures[atoms:2*atoms], t.Figures[2*atoms:3*atoms]
	scalars := t.Figures[3*atoms:]
	t.Samples, t.Squares, t.Importance = &scalars[0], &scalars[1], &scalars[2]
	t.Window = scalars[3:]
	return t
}

// AddPiece adds all of a piece but its gradient.
func AddPiece[T blas.Float](t *Sums, p *Piece[T], peak float64) {
	squares := 0.0
	for i, weight := range p.Weights {
		square, scale := p.Errors[i]/peak, weight/peak
		squares += weight * square
		index, value := p.Code(i)
		explained := 0.0
		for j, k := range index {
			energy := scale * float64(value[j]) * float64(value[j])
			explained += energy
			t.Uses[k] += weight
			t.Energy[k] += energy
			t.EnergySquares[k] += energy * energy
		}
		if t.BadlyFit != nil && weight*square > negligible*explained {
			// The cube favours the worst, yet does not pick one outlier for ever.
			t.BadlyFit.Offer(p.Rows[i], weight*square*square*square)
		}
	}
	*t.Squares += squares
	*t.Samples += float64(len(p.Rows))
}

// negligible is a squared residual, relative to its code, that may be all rounding.
const negligible = 1e-10
