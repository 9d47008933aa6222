// Package eigen finds the dominant eigenvector of a positive semidefinite
// matrix M that is known only through products M·q. The caller computes the
// products, so that many searches can share one exchange between ranks.
package eigen

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A Search asks for products until it has its answer.
type Search interface {
	// Query is the unit vector whose product is wanted next, or nil when done.
	Query() []float64
	// Absorb takes any fixed positive multiple of M·Query, and may overwrite it.
	Absorb(product []float64)
	// Result is the unit vector found, or nil if M gave no direction.
	Result() []float64
}

// Normalize scales v to unit length. It leaves a zero vector alone and reports false.
func Normalize(v []float64) bool {
	if square := floats.Dot(v, v); square > 1e-200 && square < 1e200 {
		floats.Scale(1/math.Sqrt(square), v)
		return true
	}
	// This norm is slower, but neither overflows nor underflows.
	norm := floats.Norm(v, 2)
	if norm == 0 {
		return false
	}
	for i := range v {
		v[i] /= norm
	}
	return true
}

type power struct {
	q     []float64
	left  int
	heard bool
}

// Power takes a fixed number of steps q ← Mq/‖Mq‖ from start: steps 8 to 18 of
// Cloud K-SVD. A zero product leaves q as it is.
func Power(start []float64, steps int) Search {
	return &power{q: append([]float64(nil), start...), left: steps}
}

func (p *power) Query() []float64 {
	if p.left == 0 {
		return nil
	}
	return p.q
}

func (p *power) Absorb(product []float64) {
	p.left--
	if p.heard = Normalize(product); p.heard {
		copy(p.q, product)
	}
}

func (p *power) Result() []float64 {
	if !p.heard {
		return nil
	}
	return p.q
}
