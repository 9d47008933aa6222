package planted

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/match"
)

// recoveredAbove is the |cos| to its partner above which an atom counts as recovered.
const recoveredAbove = 0.99

// A Matching pairs each true atom with a learned atom of its own.
type Matching struct {
	partner []int
	cosine  []float64
}

// Match pairs the true atoms with as many learned ones, up to sign and order, as [match.Closest] does.
func (c *Corpus) Match(learned []float64) Matching {
	truth := dense.Matrix{Rows: c.model.Atoms, Cols: c.model.Dim, Data: c.D}
	found := dense.Matrix{Rows: truth.Rows, Cols: truth.Cols, Data: learned[:len(c.D)]}
	m, _ := match.Closest(context.Background(), truth, found, 1) // only its context can end it
	return Matching{m.Partner, m.Cosine}
}

// Recovered is the share of true atoms whose partner has |cos| > 0.99.
func (m Matching) Recovered() float64 {
	near := floats.Count(func(cos float64) bool { return math.Abs(cos) > recoveredAbove }, m.cosine)
	return float64(near) / float64(len(m.cosine))
}

// DictionaryError is ε_D = 2(1 − m_D), the mean square error per element of a
// dictionary scaled to entries of variance 1. Between unit atoms that is the
// mean square distance.
func (m Matching) DictionaryError() float64 {
	return max(0, 2*(1-floats.Norm(m.cosine, 1)/float64(len(m.cosine))))
}

// CodeError is ε_X, the mean square error per element of dense codes in the
// learned dictionary. The codes need no conversion: entries of variance 1 and
// Y = X·D/√atoms only multiply Y by √α, and leave X as it is.
func (m Matching) CodeError(truth, learned []float64) float64 {
	atoms, sum := len(m.partner), 0.0
	for row := 0; row < len(truth); row += atoms {
		for k, j := range m.partner {
			miss := truth[row+k] - math.Copysign(1, m.cosine[k])*learned[row+j]
			sum += miss * miss
		}
	}
	return sum / float64(len(truth))
}
