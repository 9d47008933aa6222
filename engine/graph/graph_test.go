package graph

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func named(t *testing.T, spec string, ranks int) *Graph {
	t.Helper()
	g, err := New(spec, ranks, 3)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func dense(g *Graph) *mat.SymDense {
	w := mat.NewSymDense(g.Size(), nil)
	for i := range g.Size() {
		for j := i; j < g.Size(); j++ {
			w.SetSym(i, j, g.Weight(i, j))
		}
	}
	return w
}

func eachGraph(t *testing.T, test func(t *testing.T, g *Graph)) {
	for _, spec := range []string{"auto", "ring", "line", "star", "complete", "torus", "random:0.2", "random:1"} {
		for _, ranks := range []int{2, 3, 4, 5, 8, 12, 17, 32, 60} {
			t.Run(fmt.Sprint(spec, "/", ranks), func(t *testing.T) { test(t, named(t, spec, ranks)) })
		}
	}
}

func TestNeighbours(t *testing.T) {
	for _, c := range []struct {
		spec        string
		ranks, rank int
		want        []int
	}{
		{"auto", 13, 5, []int{1, 4, 7}},
		{"ring", 5, 0, []int{1, 4}},
		{"ring", 2, 0, []int{1}},
		{"ring", 1, 0, nil},
		{"line", 5, 4, []int{3}},
		{"star", 4, 0, []int{1, 2, 3}},
		{"star", 4, 2, []int{0}},
		{"complete", 4, 2, []int{0, 1, 3}},
		{"torus", 12, 0, []int{1, 3, 4, 8}},
		{"torus", 4, 3, []int{1, 2}},
		{"torus", 7, 0, []int{1, 6}},
		{"random:1", 4, 1, []int{0, 2, 3}},
	} {
		if got := named(t, c.spec, c.ranks).Neighbours(c.rank); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestRandomGraphFollowsItsSeedAndProbability(t *testing.T) {
	g := named(t, "random:0.3", 200)
	ends := 0
	for i := range 200 {
		ends += len(g.Neighbours(i))
	}
	if share := float64(ends) / (200 * 199); math.Abs(share-0.3) > 0.015 {
		t.Errorf("%.3f of all edges", share)
	}
	other, err := New("random:0.3", 200, 4)
	if err != nil || other.Fingerprint() == g.Fingerprint() || named(t, "random:0.3", 200).Fingerprint() != g.Fingerprint() {
		t.Errorf("the graph does not follow the seed (%v)", err)
	}
}

func TestWeightsAreMetropolis(t *testing.T) {
	eachGraph(t, func(t *testing.T, g *Graph) {
		for i := range g.Size() {
			sum := g.Weight(i, i)
			for _, j := range g.Neighbours(i) {
				want := 1 / float64(1+max(len(g.Neighbours(i)), len(g.Neighbours(j))))
				if sum += want; g.Weight(i, j) != want || g.Weight(j, i) != want {
					t.Fatalf("W[%d][%d] = %v, want %v", i, j, g.Weight(i, j), want)
				}
			}
			if math.Abs(sum-1) > 1e-14 {
				t.Fatalf("row %d sums to %v", i, sum)
			}
		}
	})
}

func TestSpectrumAgreesWithADenseSolver(t *testing.T) {
	eachGraph(t, func(t *testing.T, g *Graph) {
		var eigen mat.EigenSym
		if !eigen.Factorize(dense(g), false) {
			t.Fatal("no eigenvalues")
		}
		values := eigen.Values(nil)
		wantLow, wantHigh := values[0], values[len(values)-2]
		low, high := g.Spectrum()
		if !floats.EqualApprox([]float64{low, high, g.Lambda2()}, []float64{wantLow, wantHigh, max(-wantLow, wantHigh)}, 1e-12) {
			t.Errorf("got %v to %v, want %v to %v", low, high, wantLow, wantHigh)
		}
	})
}

func TestSpectrumOfLargeGraphs(t *testing.T) {
	const n = 1024
	for spec, want := range map[string]float64{
		"ring": (1 + 2*math.Cos(2*math.Pi/n)) / 3,
		"line": (1 + 2*math.Cos(math.Pi/n)) / 3,
		"auto": 9.0 / 11,
		"star": 1 - 1.0/n,
	} {
		if got := named(t, spec, n).Lambda2(); math.Abs(got-want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", spec, got, want)
		}
	}
}

// Equation (4), by dense powers.
func TestMixingTime(t *testing.T) {
	eachGraph(t, func(t *testing.T, g *Graph) {
		w, uniform := dense(g), slices.Repeat([]float64{1 / float64(g.Size())}, g.Size())
		power, want := mat.DenseCopyOf(w), 1
		for row := 0; row < g.Size(); row++ {
			if floats.Distance(power.RawRowView(row), uniform, 2) > 0.5+1e-13 {
				power.Mul(power, w)
				row, want = -1, want+1
			}
		}
		if got := g.MixingTime(); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	})
}

func TestBadTopologiesAreRefused(t *testing.T) {
	for _, c := range []struct {
		spec  string
		ranks int
		want  string
	}{
		{"mesh", 4, "unknown topology"},
		{"random", 4, "random:0.5"},
		{"random:1.5", 4, "from 0 to 1"},
		{"random:NaN", 4, "from 0 to 1"},
		{"random:0", 4, "disconnected"},
		{"random:0.001", 50, "disconnected"},
		{"ring", 0, "from 1 to"},
		{"ring", maxRanks + 1, "from 1 to"},
		{"complete", maxRanks, "over the limit"},
	} {
		if _, err := New(c.spec, c.ranks, 1); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
