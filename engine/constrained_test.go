package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/theory/planted"
)

// positiveFactors returns samples that are positive mixes of three of so many positive atoms, and those.
func positiveFactors(samples, atoms, dim int) (Y, D Matrix) {
	random := rand.New(rand.NewPCG(4, 4))
	Y, D = dense.New(samples, dim), dense.New(atoms, dim)
	for k := range atoms {
		for j := range dim {
			D.Row(k)[j] = max(0, random.NormFloat64())
		}
		floats.Scale(1/floats.Norm(D.Row(k), 2), D.Row(k))
	}
	for i := range samples {
		for _, k := range random.Perm(atoms)[:3] {
			floats.AddScaled(Y.Row(i), random.ExpFloat64(), D.Row(k))
		}
	}
	return Y, D
}

func TestPositiveFactorsAreRecoveredInEveryPreset(t *testing.T) {
	Y, truth := positiveFactors(2000, 16, 30)
	for name, s := range map[string]Settings{
		"fast": {}, "blocks": {Block: 4, Iters: 60}, "ksvd": {Preset: "ksvd", Replace: "on", Iters: 40}, "paper": {Preset: "paper", Replace: "on", Iters: 40},
	} {
		s.Atoms, s.Sparsity, s.Positive, s.PositiveAtoms = 16, 3, true, true
		D, found := run(t, Y, s, Site{}).D, 0
		expectUnitAtoms(t, D)
		for k := range truth.Rows {
			for j := range D.Rows {
				if floats.Dot(truth.Row(k), D.Row(j)) > 0.99 {
					found++
					break
				}
			}
		}
		if least := slices.Min(D.Data); least < 0 || found < 15 {
			t.Errorf("%s found %d atoms, whose least number is %g", name, found, least)
		}
	}
}

func TestPositiveAtomsFitNegativeSamples(t *testing.T) {
	Y, _ := positiveFactors(1000, 8, 30)
	Y = times(Y, -1)
	got := run(t, Y, Settings{Coding: Coding{Sparsity: 3}, Atoms: 8, PositiveAtoms: true, Iters: 60}, Site{})
	if last := got.history[59].RMSE; slices.Min(got.D.Data) < 0 || last > 0.2*got.history[0].RMSE {
		t.Errorf("the error went from %g to %g", got.history[0].RMSE, last)
	}
}

func punched(Y Matrix, missing func(row, cell int) bool) Matrix {
	Y = times(Y, 1)
	for i := range Y.Data {
		if missing(i/Y.Cols, i%Y.Cols) {
			Y.Data[i] = math.NaN()
		}
	}
	return Y
}

func TestAtomsAreLearnedThroughHoles(t *testing.T) {
	Y, truth := plant(planted.Model{Dim: 32, Atoms: 64, Sparsity: 3, Samples: 6000, Seed: 1})
	random := rand.New(rand.NewPCG(5, 5))
	for name, missing := range map[string]func(row, cell int) bool{
		"at random":     func(_, _ int) bool { return random.Float64() < 0.3 },
		"rare features": func(row, cell int) bool { return cell < 8 && row%10 != 0 },
	} {
		got := run(t, punched(Y, missing), Settings{Coding: Coding{Sparsity: 3, Missing: "mask"}, Atoms: 64, Iters: 140}, Site{})
		if found := truth.Match(got.D.Data).Recovered(); found < 0.97 {
			t.Errorf("%s: recovered %g", name, found)
		}
	}
}

func TestTheErrorIsPerCellPresent(t *testing.T) {
	D := randomAtoms(20, 1)
	Y := punched(noisy(400, 1), func(row, cell int) bool { return row%3 == 0 && cell%4 == row%4 || row == 7 })
	for _, missing := range []string{"mask", "skip"} {
		coding := Coding{Coder: "omp", Sparsity: 3, Missing: missing, Precision: "f64"}
		fit := must(must(NewEncoder(D, coding, 1)).Encode(t.Context(), Y, nil))
		got := run(t, Y, Settings{Coding: coding, Batch: All, Iters: 1}, Site{Start: &Start{D: D}}).history[0].RMSE
		expectClose(t, missing, []float64{got}, []float64{math.Sqrt(fit.SquaredError / float64(fit.Cells))}, 1e-12)
	}
}

func TestSitesLearnWithoutSharingSamples(t *testing.T) {
	Y, truth, s := plantedCase(8030)
	s.KeepSamples = true
	sites := runSites(t, cut(Y, 4000, 8000), "line", s, Site{})
	expectRecovered(t, "three sites", truth, sites[0], 62)
	if large, tiny := sites[0].history[0].Withheld, sites[2].history[0].Withheld; large > 0.1 || tiny < 0.9 {
		t.Errorf("a large site withheld %g of its sums, and a tiny one %g", large, tiny)
	}
}
