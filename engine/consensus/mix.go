package consensus

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/graph"
)

const (
	exact     = "exact"
	plain     = "plain"
	chebyshev = "chebyshev"
)

// Mix moves v towards its mean over the ranks. In each round a rank sends v to
// all its neighbours. The method "plain" leaves W^rounds·v; "chebyshev" leaves
// p(W)·v, for the polynomial of that degree with p(1) = 1 that is least on W's
// other eigenvalues. "exact" leaves the mean itself, and ignores rounds.
func (g *Group) Mix(v []float64, method string, rounds int) error {
	if g.Size() == 1 {
		rounds = 0 // they would change nothing, and no pause could end them
	}
	switch method {
	case exact:
		err := g.Sum(v)
		floats.Scale(1/float64(g.Size()), v)
		return err
	case plain:
		for range rounds {
			if err := g.average(v, g.workspace(len(v))); err != nil {
				return err
			}
		}
		return nil
	case chebyshev:
		return g.accelerate(v, rounds)
	}
	return fmt.Errorf("unknown consensus method %q: use exact, chebyshev or plain", method)
}

// average is one round: v ← Σⱼ wᵢⱼ vⱼ.
func (g *Group) average(v, theirs []float64) error {
	neighbours := g.graph.Neighbours(g.rank)
	if err := g.send(v, neighbours...); err != nil {
		return err
	}
	floats.Scale(g.graph.Weight(g.rank, g.rank), v)
	for n, j := range neighbours {
		if err := g.receive(theirs, j); err != nil {
			return err
		}
		floats.AddScaled(v, g.weights[n], theirs)
	}
	g.rounds++
	return nil
}

// centred returns the shift for which M = (W − shift·I)/(1 − shift) keeps the
// mean and has its other eigenvalues in the narrowest interval, ±radius.
func centred(g *graph.Graph) (shift, radius float64) {
	low, high := g.Spectrum()
	shift = (low + high) / 2
	return shift, (high - shift) / (1 - shift)
}

// accelerate runs the Chebyshev recurrence vₜ₊₁ = ωₜ(M·vₜ − vₜ₋₁) + vₜ₋₁.
func (g *Group) accelerate(v []float64, rounds int) error {
	shift, radius := centred(g.graph)
	n := len(v)
	work := g.workspace(3 * n)
	theirs, current, previous := work[:n], work[n:2*n], work[2*n:]
	clear(previous)
	omega := 1.0
	for round := range rounds {
		copy(current, v)
		if err := g.average(v, theirs); err != nil {
			return err
		}
		for i := range v {
			v[i] = omega*(v[i]-shift*current[i])/(1-shift) + (1-omega)*previous[i]
		}
		current, previous = previous, current
		if round == 0 {
			omega = 2 // T₁ = x·T₀ lacks the 2 of Tₜ₊₁ = 2x·Tₜ − Tₜ₋₁
		}
		omega = 1 / (1 - radius*radius*omega/4)
	}
	return nil
}

// RoundsFor returns the rounds in which [Group.Mix], by "plain" or "chebyshev", shrinks any
// disagreement between the ranks, in the 2-norm, by the factor tolerance. It is at least 1.
func RoundsFor(g *graph.Graph, method string, tolerance float64) int {
	rounds := math.Log(tolerance) / math.Log(g.Lambda2())
	if method == chebyshev {
		_, radius := centred(g)
		rounds = math.Acosh(1/min(tolerance, 1)) / math.Acosh(1/radius)
	}
	return int(min(max(1, math.Ceil(rounds)), math.MaxInt32))
}

// Cost returns the rounds that one [Group.Mix] of so many values takes, and the
// bytes that the busiest rank sends. A [Group.Sum] costs the same as "exact".
func Cost(g *graph.Graph, method string, rounds, values int) (roundsTaken, bytes int64) {
	sent := func(rank int) int { return rounds * len(g.Neighbours(rank)) * values }
	if method == exact || g.Size() == 1 {
		r := newRoute(g)
		rounds, sent = r.rounds(), func(rank int) int { return r.messages(rank) * values }
		if r.splits(values) {
			rounds, sent = r.sum(0).rounds, func(rank int) int { return r.sum(rank).rowsSent(values, g.Size()) }
		}
	}
	most := 0
	for rank := range g.Size() {
		most = max(most, sent(rank))
	}
	return int64(rounds), int64(most) * bytesPerValue
}
