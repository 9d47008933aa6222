package graph

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Spectrum returns the least and the greatest eigenvalue of W, leaving out the
// eigenvalue 1 of the constant vector. Both are 0 for a single rank. They are
// computed at the first call.
func (g *Graph) Spectrum() (low, high float64) { return g.spectrum() }

// Lambda2 returns the second largest modulus among the eigenvalues of W: the
// factor by which a plain round shrinks the ranks' disagreement.
func (g *Graph) Lambda2() float64 {
	low, high := g.spectrum()
	return max(math.Abs(low), math.Abs(high))
}

// lanczos reduces W to a tridiagonal matrix with the same extreme eigenvalues.
// A step costs the edges, where a dense solver would cost Size()³. The loss of
// orthogonality only repeats eigenvalues, so no basis is kept.
func (g *Graph) lanczos() (low, high float64) {
	n := g.Size()
	if n == 1 {
		return 0, 0
	}
	previous, v, next := make([]float64, n), make([]float64, n), make([]float64, n)
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	floats.Scale(1/removeMean(v), v)

	var t tridiagonal
	beta := 0.0
	for check := 16; ; {
		for i := range next {
			sum := g.self[i]*v[i] - beta*previous[i]
			for k, j := range g.neighbours[i] {
				sum += g.weights[i][k] * v[j]
			}
			next[i] = sum
		}
		alpha := floats.Dot(next, v)
		t = append(t, tridiagonalRow{alpha, beta})
		floats.AddScaled(next, -alpha, v)
		beta = removeMean(next)

		if exhausted := beta < 1e-13; exhausted || len(t) == check {
			newLow, newHigh := t.eigenvalue(0), t.eigenvalue(len(t)-1)
			if exhausted || check >= 8*n || math.Abs(newLow-low)+math.Abs(newHigh-high) < 1e-13 {
				return newLow, newHigh
			}
			low, high, check = newLow, newHigh, 2*check
		}
		floats.Scale(1/beta, next)
		previous, v, next = v, next, previous
	}
}

// removeMean projects out the constant vector, and returns the length of the rest.
func removeMean(v []float64) float64 {
	floats.AddConst(-floats.Sum(v)/float64(len(v)), v)
	return math.Sqrt(floats.Dot(v, v))
}

// tridiagonal is a symmetric matrix with its eigenvalues in [-1, 1].
type tridiagonal []tridiagonalRow

type tridiagonalRow struct{ diagonal, left float64 }

// eigenvalue returns the k-th from below, by bisection: the negative pivots of
// T − xI count the eigenvalues under x.
func (t tridiagonal) eigenvalue(k int) float64 {
	low, high := -1.0, 1.0
	for range 54 {
		x := (low + high) / 2
		under, pivot := 0, 1.0
		for _, row := range t {
			if pivot = row.diagonal - x - row.left*row.left/pivot; pivot < 0 {
				under++
			}
		}
		if under > k {
			high = x
		} else {
			low = x
		}
	}
	return low
}
