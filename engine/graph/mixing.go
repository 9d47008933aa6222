package graph

import "slices"

// MixingTime returns T_mix of the Cloud K-SVD paper's equation (4): the least
// t ≥ 1 at which every row of Wᵗ is within ½ of the uniform row, in the 2-norm.
func (g *Graph) MixingTime() int {
	n := g.Size()
	w := walk{g: g, at: make([]float64, n), next: make([]float64, n), reached: make([]bool, n)}
	slowest := 1
	for i := range n {
		// Twins mix alike, which spares a star all its slow leaves but one.
		if i == 0 || !slices.Equal(g.neighbours[i], g.neighbours[i-1]) || !slices.Equal(g.weights[i], g.weights[i-1]) {
			slowest = max(slowest, w.stepsToMix(i))
		}
	}
	return slowest
}

// walk follows one row of Wᵗ. Most rows mix before they spread far, so it
// visits only the ranks reached.
type walk struct {
	g        *Graph
	at, next []float64
	reached  []bool
	support  []int
}

// stepsToMix relies on a row's distance never growing, as W is symmetric.
func (w *walk) stepsToMix(start int) int {
	for _, i := range w.support {
		w.at[i], w.reached[i] = 0, false
	}
	w.support = append(w.support[:0], start)
	w.at[start], w.reached[start] = 1, true
	// A row that sums to 1 has ‖row − 1/N‖² = ‖row‖² − 1/N. The margin lets exact ties pass.
	limit := 0.25 + 1/float64(w.g.Size()) + 1e-12
	steps := 1
	for w.step() > limit {
		steps++
	}
	return steps
}

// step multiplies the row by W, and returns its squared length.
func (w *walk) step() float64 {
	for _, i := range w.support {
		w.next[i] += w.g.self[i] * w.at[i]
		for k, j := range w.g.neighbours[i] {
			w.next[j] += w.g.weights[i][k] * w.at[i]
			if !w.reached[j] {
				w.reached[j] = true
				w.support = append(w.support, j)
			}
		}
	}
	squares := 0.0
	for _, i := range w.support {
		w.at[i], w.next[i] = w.next[i], 0
		squares += w.at[i] * w.at[i]
	}
	return squares
}
