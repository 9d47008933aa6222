package engine

import (
	"errors"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/theory/planted"
)

// plantedCase has 4 of 64 atoms in each sample, and noise of about 0.02.
func plantedCase(samples int64) (Matrix, *planted.Corpus, Settings) {
	Y, truth := plant(planted.Model{Dim: 32, Atoms: 64, Sparsity: 4, Samples: samples, Noise: planted.NoiseAt(25), Seed: 3})
	return Y, truth, Settings{Coding: Coding{Sparsity: 4}, Atoms: 64}
}

func expectRecovered(t *testing.T, what string, truth *planted.Corpus, got outcome, atoms float64) {
	t.Helper()
	if found := 64 * truth.Match(got.D.Data).Recovered(); found < atoms || got.trainer.Stopped() != "converged" {
		t.Errorf("%s: %q after %d iterations with %.0f atoms, want %.0f", what, got.trainer.Stopped(), len(got.history), found, atoms)
	}
}

func TestWildRowsCostAtMostAnAtomEach(t *testing.T) {
	for _, c := range []struct {
		rows   int
		factor float64
	}{{1, 1e3}, {1, 1e20}, {10, 300}} {
		Y, truth, s := plantedCase(10000)
		random := rand.New(rand.NewPCG(1, 1))
		for range c.rows {
			Y.Data[random.IntN(len(Y.Data))] = c.factor
		}
		expectRecovered(t, strconv.FormatFloat(c.factor, 'g', -1, 64), truth, run(t, Y, s, Site{Threads: 1}), float64(64-c.rows))
	}
}

func TestAWildCellLeavesTheOthersTheirBudget(t *testing.T) {
	for _, cell := range []float64{1e12, 1e20, -1e30} {
		Y := noisy(1500, 1)
		Y.Data[7] = cell
		for _, s := range []Settings{{Iters: 30}, {Iters: 2, Preset: "ksvd"}} {
			s.Atoms, s.MeanSparsity = 20, 2
			got := run(t, Y, s, Site{Threads: 1})
			fit := must(must(NewEncoder(got.D, got.trainer.Settings().Coding, 1)).Encode(t.Context(), Y, nil))
			expectClose(t, "non-zeros in training", []float64{got.history[s.Iters-1].NonZeros}, []float64{2}, 0.2)
			expectClose(t, "non-zeros in encoding", []float64{float64(fit.NonZeros) / 1500}, []float64{2}, 0.01)
		}
	}
}

func TestHeavyTailsAreLearned(t *testing.T) {
	Y, truth, s := plantedCase(20000)
	random := rand.New(rand.NewPCG(2, 2))
	for i := range Y.Rows {
		floats.Scale(math.Exp(3*random.NormFloat64()), Y.Row(i))
	}
	expectRecovered(t, "heavy tails", truth, run(t, Y, s, Site{Threads: 1}), 60)
}

// stretch is zeros, but for some samples in one place.
type stretch struct {
	Matrix
	first, length int64
	zeros         []float32
}

func (s stretch) Len() int64 { return s.length }

func (s stretch) Rows64(first int64, n int, buf []float64) []float64 {
	clear(buf)
	for row := max(first, s.first); row < min(first+int64(n), s.first+int64(s.Rows)); row++ {
		copy(buf[int(row-first)*s.Cols:], s.Row(int(row-s.first)))
	}
	return buf[:n*s.Cols]
}

func (s stretch) Rows32(first int64, n int, buf []float32) []float32 {
	if first+int64(n) <= s.first || first >= s.first+int64(s.Rows) {
		return s.zeros[:n*s.Cols]
	}
	return Matrix{Rows: n, Cols: s.Cols, Data: s.Rows64(first, n, make([]float64, n*s.Cols))}.Rows32(0, n, buf)
}

func TestOneLiveStretchIsFound(t *testing.T) {
	Y, truth, s := plantedCase(10000)
	s.Seed = 2
	got := run(t, stretch{Y, 7_000_000, 20_000_000, make([]float32, 1<<16)}, s, Site{})
	expectRecovered(t, "one stretch", truth, got, 63)
	want := rmseOf(t, got.D, Y, Coding{Coder: "ormp", Sparsity: 4}) * math.Sqrt(10000/20e6)
	expectClose(t, "the error over all rows", []float64{got.history[len(got.history)-1].RMSE / want}, []float64{1}, 0.15)
}

func TestAGoodStartIsRefinedAndAPoorOneLeft(t *testing.T) {
	// Forty atoms have no one best place among these samples.
	Y := textVectors(6000, 24)
	s := Settings{Coding: Coding{Coder: "ormp", Sparsity: 3}, Atoms: 40}
	first := run(t, Y, s, Site{Threads: 1}).D
	before := rmseOf(t, first, Y, s.Coding)
	for _, s.Iters = range []int{1, 5, 0} {
		s.Seed++
		D := run(t, Y, s, Site{Start: &Start{D: first}}).D
		if after := rmseOf(t, D, Y, s.Coding); after > 1.002*before {
			t.Errorf("%d iterations took the error from %g to %g", s.Iters, before, after)
		}
		for k := range D.Rows {
			if cosine := floats.Dot(D.Row(k), first.Row(k)); cosine < 0.9 {
				t.Errorf("after %d iterations atom %d has a cosine of %g with its old self", s.Iters, k, cosine)
			}
		}
	}

	s.Iters, s.Init = 15, "random"
	poor := must(NewTrainer(t.Context(), Y, s, Site{})).Dictionary()
	given, own := run(t, Y, s, Site{Start: &Start{D: poor}}).D, run(t, Y, s, Site{Threads: 1}).D
	expectClose(t, "a poor start", []float64{rmseOf(t, given, Y, s.Coding) / rmseOf(t, own, Y, s.Coding)}, []float64{1}, 0.03)

	s.Atoms = 60
	if grown := run(t, Y, s, Site{Start: &Start{D: first}}).D; grown.Rows != 60 || rmseOf(t, grown, Y, s.Coding) > 0.97*before {
		t.Errorf("grown to %d atoms, the error went from %g to %g", grown.Rows, before, rmseOf(t, grown, Y, s.Coding))
	}
}

func TestEveryKindOfCodeTrainsToTheEnd(t *testing.T) {
	Y, truth, s := plantedCase(8000)
	for name, coding := range map[string]Coding{"max-error": {MaxError: 0.13}, "lasso": {Lambda: 0.1}, "mean-sparsity": {MeanSparsity: 4}} {
		s.Coding = coding
		expectRecovered(t, name, truth, run(t, Y, s, Site{Threads: 1}), 59)
	}
	s.Coding, s.Batch = Coding{Sparsity: 4}, All
	expectRecovered(t, "every sample", truth, run(t, Y, s, Site{Threads: 1}), 63)
}

func TestARunThatKeepsGainingStillEnds(t *testing.T) {
	Y, s := noisy(300, 1), Settings{Coding: Coding{Sparsity: 3}, Atoms: 20}
	state := must(NewTrainer(t.Context(), Y, s, Site{})).State()
	state["iteration"], state["objectives"] = []float64{1495}, floats.LogSpan(make([]float64, 1495), 100, 1)
	if got := run(t, Y, s, Site{Resume: state}); got.trainer.Stopped() != "limit" || len(got.history) != 5 {
		t.Errorf("%q after %d more iterations", got.trainer.Stopped(), len(got.history))
	}
}

func TestALowerTolGoesOn(t *testing.T) {
	Y := noisy(1500, 1)
	for _, preset := range []string{"fast", "ksvd"} {
		s := Settings{Coding: Coding{Sparsity: 3}, Preset: preset, Atoms: 20, Tol: 0.1}
		site := Site{Resume: run(t, Y, s, Site{Threads: 1}).trainer.State()}
		same := len(run(t, Y, s, site).history)
		s.Tol = 0.01
		if lower := len(run(t, Y, s, site).history); same != 0 || lower == 0 {
			t.Errorf("%s took %d more iterations, and %d with a lower tol", preset, same, lower)
		}
	}
}

func TestEmptyCodesAreRefusedWithAValueThatWorks(t *testing.T) {
	Y := times(noisy(500, 1), 1e-3)
	for _, preset := range []string{"fast", "paper"} {
		for _, coding := range []func(float64) Coding{func(v float64) Coding { return Coding{Lambda: v} }, func(v float64) Coding { return Coding{MaxError: v} }} {
			got, err := runSite(t.Context(), Y, Settings{Coding: coding(100), Preset: preset, Atoms: 20}, Site{})
			if !errors.Is(err, ErrEmptyCodes) || len(got.history) != 1 {
				t.Fatalf("%v in iteration %d", err, len(got.history))
			}
			value := must(strconv.ParseFloat(regexp.MustCompile(`\S+$`).FindString(err.Error()), 64))
			if nonZeros := run(t, Y, Settings{Coding: coding(value), Preset: preset, Atoms: 20, Iters: 1}, Site{}).history[0].NonZeros; nonZeros < 1 {
				t.Errorf("%v: that gives %g non-zeros", err, nonZeros)
			}
		}
	}
}

func TestProgressRisesToOne(t *testing.T) {
	trainer := must(NewTrainer(t.Context(), noisy(9000, 1), Settings{Coding: Coding{Sparsity: 3}, Atoms: 20, Iters: 30}, Site{}))
	var shares, work []float64
	for trainer.Stopped() == "" {
		work, shares = append(work, float64(must(trainer.Step(t.Context())).Samples)), append(shares, trainer.Progress())
	}
	floats.CumSum(work, work)
	floats.Scale(1/slices.Max(work), work)
	expectClose(t, "shares of the work", shares, work, 0.01)
}
