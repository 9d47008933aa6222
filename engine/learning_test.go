package engine

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/theory/planted"
)

func TestDefaultsRecoverPlantedAtoms(t *testing.T) {
	for _, c := range []struct {
		model planted.Model
		least float64
	}{
		{planted.Model{Dim: 20, Atoms: 50, Sparsity: 3, Samples: 1500, Noise: planted.NoiseAt(20)}, 0.98},
		{planted.Model{Dim: 32, Atoms: 64, Sparsity: 3, Samples: 5 * 64}, 0.97},
	} {
		mean := 0.0
		for seed := range uint64(10) {
			c.model.Seed = seed
			Y, truth := plant(c.model)
			D := run(t, Y, Settings{Coding: Coding{Sparsity: 3}, Atoms: c.model.Atoms, Iters: 300, Seed: seed}, Site{Threads: 1}).D
			mean += truth.Match(D.Data).Recovered() / 10
		}
		if mean < c.least {
			t.Errorf("%+v: recovered %.3f, want at least %.2f", c.model, mean, c.least)
		}
	}
}

func TestEveryPresetStopsByItselfAndHasLearned(t *testing.T) {
	Y := noisy(1500, 1)
	for _, preset := range []string{"fast", "ksvd", "paper"} {
		got := run(t, Y, Settings{Coding: Coding{Sparsity: 3}, Preset: preset, Atoms: 20, Init: "random"}, Site{Threads: 1})
		if rmse := rmseOf(t, got.D, Y, Coding{Sparsity: 3}); got.trainer.Stopped() != "converged" || rmse > 0.6*got.history[0].RMSE {
			t.Errorf("%s: %q, from %g to %g", preset, got.trainer.Stopped(), got.history[0].RMSE, rmse)
		}
		expectUnitAtoms(t, got.D)
	}
}

func TestItersAloneRunsExactlyThatMany(t *testing.T) {
	// The error of this corpus is zero from the start.
	got := run(t, identity(4), Settings{Coding: Coding{Sparsity: 1}, Atoms: 4, Iters: 700}, Site{})
	if len(got.history) != 700 || got.trainer.Stopped() != "iters" {
		t.Errorf("%d iterations, then %q", len(got.history), got.trainer.Stopped())
	}
}

func TestMiniBatchesEstimateTheCorpus(t *testing.T) {
	Y, D := noisy(20000, 2), randomAtoms(20, 3)
	clear(Y.Data[:len(Y.Data)/2])
	coding := Coding{Coder: "omp", Sparsity: 3}
	var rmse, samples, nonZeros float64
	for seed := range uint64(20) {
		first := run(t, Y, Settings{Coding: coding, Batch: 400, Iters: 1, Seed: seed}, Site{Start: &Start{D: D}}).history[0]
		rmse, samples, nonZeros = rmse+first.RMSE/20, samples+float64(first.Samples)/20, nonZeros+first.NonZeros/20
	}
	expectClose(t, "shares of the truth", []float64{rmse / rmseOf(t, D, Y, coding), samples / 400, nonZeros / 1.5}, []float64{1, 1, 1}, 0.04)
}

// Samples that share a large mean make all the atoms pull the same way at once.
func TestCorrelatedAtomsDoNotDiverge(t *testing.T) {
	Y := noisy(3000, 4)
	floats.AddConst(5, Y.Data)
	for _, coding := range []Coding{{Sparsity: 6}, {Lambda: 0.05}, {Coder: "lars", Sparsity: 6}} {
		for batch, iters := range map[int64]int{Growing: 40, 16: 1200, All: 40} {
			// One run of tiny batches may end about where it began, by the luck of its rounding.
			var ratios []float64
			for seed := range uint64(3) {
				got := run(t, Y, Settings{Coding: coding, Atoms: 24, Iters: iters, Batch: batch, Seed: seed}, Site{})
				start := must(NewTrainer(t.Context(), Y, got.trainer.Settings(), Site{})).Dictionary()
				ratios = append(ratios, objective(t, got.D, Y, coding)/objective(t, start, Y, coding))
			}
			if floats.Sum(ratios) >= 3 || floats.Max(ratios) > 1.05 {
				t.Errorf("%+v, batch %d: the objectives became %.3g times their first", coding, batch, ratios)
			}
		}
	}
}

func objective(t *testing.T, D, Y Matrix, coding Coding) float64 {
	X, _, fit := denseCodes(t, must(NewEncoder(D, coding, 1)), Y, D.Rows)
	return fit.SquaredError/2 + coding.Lambda*floats.Norm(X.Data, 1)
}

func TestTwinAndDeadAtomsAreReplaced(t *testing.T) {
	Y, D := noisy(600, 5), randomAtoms(10, 6)
	for _, m := range []Matrix{Y, D} {
		for i := range m.Rows {
			m.Row(i)[11] = 0
		}
	}
	copy(D.Row(3), D.Row(2))
	copy(D.Row(7), identity(12).Row(11))
	s := Settings{Coding: Coding{Sparsity: 3}, Iters: 1}

	got := run(t, Y, s, Site{Start: &Start{D: D}})
	largest := 0.0
	for k := range D.Rows {
		for j := range k {
			largest = max(largest, math.Pow(floats.Dot(got.D.Row(j), got.D.Row(k)), 2))
		}
	}
	if got.history[0].Replaced < 2 || largest > 0.99 || got.D.Row(7)[11] != 0 {
		t.Errorf("replaced %d, and left an overlap of %g and the atom %v", got.history[0].Replaced, largest, got.D.Row(7))
	}

	s.Replace = "off"
	if got := run(t, Y, s, Site{Start: &Start{D: D}}); got.history[0].Replaced != 0 || got.D.Row(7)[11] != 1 {
		t.Errorf("with replacement off, replaced %d", got.history[0].Replaced)
	}
}

func TestDCT(t *testing.T) {
	for _, c := range []struct {
		atoms int
		shape []int
	}{{256, []int{8, 8}}, {200, []int{8, 8, 1}}, {300, []int{5, 6, 3}}, {7, []int{12}}, {3, []int{1}}} {
		D := DCT(c.atoms, c.shape)
		if D.Rows != c.atoms || D.Cols != product(c.shape) {
			t.Fatalf("%v: %d × %d", c, D.Rows, D.Cols)
		}
		expectUnitAtoms(t, D)
		for k := 1; k < D.Rows && D.Cols > 1; k++ {
			expectClose(t, "mean", []float64{floats.Sum(D.Row(k))}, []float64{0}, 1e-12)
		}
	}
	// Of 16 frequencies on each axis, atom 19 has the first down and the third across.
	atom, across := DCT(256, []int{8, 8}).Row(19), make([]float64, 8)
	for i := range across {
		across[i] = math.Cos(math.Pi * 3 * float64(i) / 16)
	}
	floats.AddConst(-floats.Sum(across)/8, across)
	floats.Scale(atom[0]/across[0], across)
	expectClose(t, "first row", atom[:8], across, 1e-12)
}
