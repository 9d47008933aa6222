package phase

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/theory/planted"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// modesBySVD writes out equation (6), a row for each element of Y.
func modesBySVD(t *testing.T, m planted.Model) int {
	t.Helper()
	truth, Y, X, err := draw(m)
	if err != nil {
		t.Fatal(err)
	}
	jacobian := mat.NewDense(len(Y.Data), len(truth.D)+len(X), nil)
	unknowns := len(truth.D)
	for at, weight := range X {
		if weight == 0 {
			continue
		}
		sample, k := at/m.Atoms, at%m.Atoms
		for j := range m.Dim {
			jacobian.Set(sample*m.Dim+j, k*m.Dim+j, weight)
			jacobian.Set(sample*m.Dim+j, unknowns, truth.D[k*m.Dim+j])
		}
		unknowns++
	}
	var svd mat.SVD
	svd.Factorize(jacobian.Slice(0, len(Y.Data), 0, unknowns), mat.SVDNone)
	return unknowns - svd.Rank(1e-12)
}

func TestModesAreTheNullityOfEquation6(t *testing.T) {
	for seed := range uint64(30) {
		m := planted.Model{Dim: 5, Atoms: 10, Samples: 1 + int64(seed), Density: 0.15 + 0.1*float64(seed%3), Seed: seed}
		if got, want := must(Modes(m)), modesBySVD(t, m); got != want {
			t.Errorf("%+v: %d modes, want %d", m, got, want)
		}
	}
}

// Figure 2: at α = 0.5 and ρ = 0.1 the modes fall as 0.5 − 0.4γ, and past γ = 1.25 little but the atoms' scales remains.
func TestModesHaveTheirKneeAtGammaSuccess(t *testing.T) {
	const atoms = 30
	for _, gamma := range []float64{0.4, 0.8, 2, 3} {
		count := must(Modes(planted.Model{Dim: atoms / 2, Atoms: atoms, Samples: int64(gamma * atoms), Density: 0.1, Seed: 1}))
		if got, want := float64(count)/atoms/atoms, max(1.0/atoms, 0.5-0.4*gamma); math.Abs(got-want) > 0.03 {
			t.Errorf("gamma %g: %.3f modes per atoms squared, want about %.3f", gamma, got, want)
		}
	}
}

func TestRecoveryNeedsSamples(t *testing.T) {
	learner := engine.Settings{Iters: 80, Seed: 1, Coding: engine.Coding{Sparsity: 2}}
	model := planted.Model{Dim: 16, Atoms: 24, Samples: 24, Sparsity: 2, Seed: 1}
	few := must(Recover(t.Context(), model, learner))
	model.Samples *= 40
	many := must(Recover(t.Context(), model, learner))
	if few.Recovered > 0.5 || few.DictionaryError < 0.1 || few.CodeError < 0.02 {
		t.Errorf("one sample an atom gave %+v", few)
	}
	if many.Recovered < 0.8 || many.DictionaryError > few.DictionaryError/3 || many.CodeError > few.CodeError/3 {
		t.Errorf("40 samples an atom gave %+v", many)
	}
}

func TestSitesLearnTogetherWhatNoneCanAlone(t *testing.T) {
	model := planted.Model{Dim: 16, Atoms: 20, Samples: 12 * 25, Sparsity: 2, Seed: 1}
	learner := engine.Settings{Iters: 20, PowerIters: 6, ConsensusIters: 6, Seed: 1, Coding: engine.Coding{Sparsity: 2}}
	g := must(graph.New("random:0.4", 12, 1))
	final := map[Way]float64{}
	for _, way := range []Way{Centralized, Cloud, Alone} {
		final[way] = must(Collaborate(t.Context(), way, model, g, learner, func() {}))[19].Recovered
	}
	if min(final[Centralized], final[Cloud]) < 0.6 || final[Alone] > 0.3 {
		t.Errorf("shares of atoms recovered: %v", final)
	}
}
