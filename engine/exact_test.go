package engine

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas/dense"
)

// copies has each of the rows once, and then the first ones far more often than the last.
func copies(rows Matrix, samples int) Matrix {
	Y := dense.New(samples, rows.Cols)
	for i := range samples {
		copy(Y.Row(i), rows.Row(i%rows.Rows/(1+i/rows.Rows%7)))
	}
	return Y
}

func TestFewerDistinctRowsThanAtomsAreFitExactlyAndAtOnce(t *testing.T) {
	offset := randomAtoms(30, 1)
	floats.AddConst(3, offset.Data)
	for name, rows := range map[string]Matrix{"one-hot": identity(30), "random": randomAtoms(30, 1), "offset": offset} {
		for _, samples := range []int{30, 300, 30000} {
			for seed, s := range []Settings{{Atoms: 32}, {Atoms: 30}, {Atoms: 32, Preset: "ksvd"}, {Atoms: 32, Tol: 1e-8}} {
				s.Sparsity, s.Seed = 1, uint64(seed)
				got := run(t, copies(rows, samples), s, Site{Threads: 1})
				left := relativeError(t, got.D, rows, Coding{Sparsity: 1, Precision: "f64"})
				if left > 1e-6 || len(got.history) > 15 || got.trainer.Stopped() != "converged" {
					t.Errorf("%d %s rows, case %d: %q after %d iterations, at %g", samples, name, seed, got.trainer.Stopped(), len(got.history), left)
				}
			}
		}
	}
}

func TestAnExactFitKeepsTheAtomsOfRowsThatOccurOnce(t *testing.T) {
	rows := randomAtoms(18, 1)
	Y := dense.New(2000, rows.Cols)
	for i := range Y.Rows {
		copy(Y.Row(i), rows.Row(max(0, rows.Rows-1-i)))
	}
	for seed := range uint64(10) {
		got := run(t, Y, Settings{Coding: Coding{Sparsity: 1}, Atoms: 20, Seed: seed}, Site{Threads: 1})
		if left := relativeError(t, got.D, rows, Coding{Sparsity: 1, Precision: "f64"}); left > 1e-6 {
			t.Errorf("seed %d: %q after %d iterations, at %g", seed, got.trainer.Stopped(), len(got.history), left)
		}
	}
}

func TestRowsAreDrawnAgainAlikeOnAnyRanks(t *testing.T) {
	Y, s := copies(randomAtoms(30, 1), 600), Settings{Coding: Coding{Sparsity: 1}, Atoms: 32}
	if !slices.Equal(runSites(t, cut(Y, 7, 400), "ring", s, Site{})[2].D.Data, run(t, Y, s, Site{}).D.Data) {
		t.Error("three ranks have other atoms than one")
	}
}

func TestAnExactFitIsReachedFromARandomStart(t *testing.T) {
	rows := randomAtoms(30, 1)
	for seed := range uint64(5) {
		got := run(t, copies(rows, 3000), Settings{Coding: Coding{Sparsity: 1}, Atoms: 32, Init: "random", Seed: seed}, Site{Threads: 1})
		if left := relativeError(t, got.D, rows, Coding{Sparsity: 1, Precision: "f64"}); left > 1e-5 || got.trainer.Stopped() != "converged" {
			t.Errorf("seed %d: %q after %d iterations, at %g", seed, got.trainer.Stopped(), len(got.history), left)
		}
	}
}

func TestATinyTolEndsOnceTheErrorHasLevelledOff(t *testing.T) {
	for _, batch := range []int64{Growing, All} {
		t.Run(fmt.Sprint(batch), func(t *testing.T) {
			trainer := must(NewTrainer(t.Context(), noisy(3000, 1), Settings{Coding: Coding{Sparsity: 3}, Atoms: 20, Tol: 1e-8, Batch: batch}, Site{Threads: 1}))
			for steps := 1; trainer.Stopped() == ""; steps++ {
				if must(trainer.Step(t.Context())); steps > 3000 {
					t.Fatalf("still running, with %g done", trainer.Progress())
				}
			}
		})
	}
}
