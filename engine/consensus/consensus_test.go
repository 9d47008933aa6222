package consensus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/graph"
)

var topologies = []string{"auto", "ring", "line", "star", "complete", "torus", "random:0.4"}

func named(t testing.TB, spec string, ranks int) *graph.Graph {
	t.Helper()
	g, err := graph.New(spec, ranks, 7)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func randomVectors(ranks, length int) (vectors [][]float64, mean []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	mean = make([]float64, length)
	for range ranks {
		v := make([]float64, length)
		for i := range v {
			v[i] = rng.NormFloat64()
		}
		floats.AddScaled(mean, 1/float64(ranks), v)
		vectors = append(vectors, v)
	}
	return vectors, mean
}

// everywhere runs a collective on all sites, and returns its rounds and the busiest site's bytes.
// The simulated links panic on a message between ranks that are not neighbours.
func everywhere(t testing.TB, g *graph.Graph, collective func(*Group) error) (rounds, bytes int64) {
	t.Helper()
	groups := make([]*Group, g.Size())
	err := Simulate(t.Context(), g, func(_ context.Context, group *Group) error {
		groups[group.Rank()] = group
		return collective(group)
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, group := range groups {
		bytes = max(bytes, group.BytesSent())
	}
	return groups[0].Rounds(), bytes
}

func eachGraph(t *testing.T, test func(t *testing.T, g *graph.Graph)) {
	for _, spec := range topologies {
		for _, ranks := range []int{1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 16, 31} {
			t.Run(fmt.Sprint(spec, "/", ranks), func(t *testing.T) { test(t, named(t, spec, ranks)) })
		}
	}
}

func disagreement(vectors [][]float64, mean []float64) float64 {
	norm := 0.0
	for _, v := range vectors {
		norm = math.Hypot(norm, floats.Distance(v, mean, 2))
	}
	return norm
}

func TestSumGivesEveryRankTheSameBits(t *testing.T) {
	eachGraph(t, func(t *testing.T, g *graph.Graph) {
		v, mean := randomVectors(g.Size(), 9)
		rounds, bytes := everywhere(t, g, func(group *Group) error { return group.Sum(v[group.Rank()]) })
		floats.Scale(float64(g.Size()), mean)
		for rank := range v {
			if !slices.Equal(v[rank], v[0]) || !floats.EqualApprox(v[rank], mean, 1e-13) {
				t.Fatalf("rank %d has %v, rank 0 has %v, want %v", rank, v[rank], v[0], mean)
			}
		}
		if r, b := Cost(g, exact, 0, 9); r != rounds || b != bytes {
			t.Errorf("Cost says %d rounds and %d bytes, measured %d and %d", r, b, rounds, bytes)
		}
	})
}

func TestReduceBreaksTiesAlikeEverywhere(t *testing.T) {
	eachGraph(t, func(t *testing.T, g *graph.Graph) {
		winners := make([]float64, g.Size())
		everywhere(t, g, func(group *Group) error {
			rank := group.Rank()
			winners[rank] = float64(rank)
			return group.Reduce(winners[rank:rank+1], func(_, _ []float64) {})
		})
		if slices.Min(winners) != slices.Max(winners) {
			t.Errorf("winners differ: %v", winners)
		}
	})
}

func TestGatherAndMax(t *testing.T) {
	part := func(rank int) []float64 { return slices.Repeat([]float64{-float64(rank)}, (rank+1)%3) }
	sameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	eachGraph(t, func(t *testing.T, g *graph.Graph) {
		var want []float64
		for rank := range g.Size() {
			want = append(want, part(rank)...)
		}
		everywhere(t, g, func(group *Group) error {
			if all, err := group.Gather(part(group.Rank())); err != nil || !slices.EqualFunc(all, want, sameBits) {
				t.Errorf("gathered %v, %v; want %v", all, err, want)
			}
			v := []float64{float64(group.Rank()), -1 - float64(group.Rank())}
			if err := group.Max(v); err != nil || !slices.Equal(v, []float64{float64(g.Size() - 1), -1}) {
				t.Errorf("maximum %v, %v", v, err)
			}
			return nil
		})
	})
}

func TestExactRounds(t *testing.T) {
	for ranks := 1; ranks <= 130; ranks++ {
		want := bits.Len(uint(ranks)) - 1
		if ranks&(ranks-1) != 0 {
			want += 2
		}
		if got := newRoute(named(t, "auto", ranks)).rounds(); got != want {
			t.Errorf("auto on %d ranks: %d rounds, want %d", ranks, got, want)
		}
		// No method can beat the line's diameter.
		if got := newRoute(named(t, "line", ranks)).rounds(); got != ranks-1 {
			t.Errorf("line of %d: %d rounds", ranks, got)
		}
	}
}

// Step 14 of Algorithm 1: z_i ← Σ_j w_ij z_j.
func TestPlainMultipliesByW(t *testing.T) {
	const rounds = 3
	eachGraph(t, func(t *testing.T, g *graph.Graph) {
		want, _ := randomVectors(g.Size(), 4)
		for range rounds {
			next := make([][]float64, g.Size())
			for i := range next {
				next[i] = make([]float64, 4)
				for j := range next {
					floats.AddScaled(next[i], g.Weight(i, j), want[j])
				}
			}
			want = next
		}
		v, _ := randomVectors(g.Size(), 4)
		taken, bytes := everywhere(t, g, func(group *Group) error { return group.Mix(v[group.Rank()], plain, rounds) })
		for rank := range v {
			if !floats.EqualApprox(v[rank], want[rank], 1e-14) {
				t.Fatalf("rank %d has %v, want %v", rank, v[rank], want[rank])
			}
		}
		if r, b := Cost(g, plain, rounds, 4); r != taken || b != bytes {
			t.Errorf("Cost says %d rounds and %d bytes, measured %d and %d", r, b, taken, bytes)
		}
	})
}

// shrinkage is the factor by which Mix lowers the disagreement of random vectors.
func shrinkage(t testing.TB, g *graph.Graph, method string, rounds int) float64 {
	v, mean := randomVectors(g.Size(), 8)
	before := disagreement(v, mean)
	everywhere(t, g, func(group *Group) error { return group.Mix(v[group.Rank()], method, rounds) })
	return disagreement(v, mean) / before
}

func TestRoundsForReachesTheTolerance(t *testing.T) {
	eachGraph(t, func(t *testing.T, g *graph.Graph) {
		for method, tolerance := range map[string]float64{plain: 1e-2, chebyshev: 1e-10, exact: 1e-14} {
			if got := shrinkage(t, g, method, RoundsFor(g, method, tolerance)); got > tolerance {
				t.Errorf("%s shrank the disagreement by %g, want %g", method, got, tolerance)
			}
		}
	})
}

func TestChebyshevNeedsATenthOfPlainsRoundsOnARing(t *testing.T) {
	g := named(t, "ring", 32)
	rounds := RoundsFor(g, chebyshev, 1e-6)
	fast, slow := shrinkage(t, g, chebyshev, rounds), shrinkage(t, g, plain, 10*rounds)
	if fast > 1e-6 || slow <= 1e-6 {
		t.Errorf("chebyshev reached %g in %d rounds, and plain %g in ten times as many", fast, rounds, slow)
	}
}

func TestSimulateEndsAllSites(t *testing.T) {
	for want, odd := range map[string]func(*Group) error{
		"broken site":    func(*Group) error { return errors.New("broken site") },
		"site 3 ended":   func(*Group) error { return nil },
		"bytes where":    func(g *Group) error { return g.Sum(make([]float64, 2)) },
		"unknown consen": func(g *Group) error { return g.Mix(nil, "gossip", 1) },
	} {
		err := Simulate(t.Context(), named(t, "ring", 6), func(_ context.Context, group *Group) error {
			if group.Rank() == 3 {
				return odd(group)
			}
			return group.Sum(make([]float64, 1))
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAlone(t *testing.T) {
	g, v := Alone(), []float64{3}
	err := errors.Join(g.Sum(v), g.Mix(v, plain, 5), g.Mix(v, chebyshev, 5), g.Mix(v, exact, 0))
	if err != nil || v[0] != 3 || g.Rounds() != 0 || g.BytesSent() != 0 {
		t.Errorf("got %v and %v after %d rounds", v, err, g.Rounds())
	}
}
