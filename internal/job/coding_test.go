package job

import (
	"testing"

	"example.com/cksvd/engine"
)

func TestGivenSettingsOverrideTheStoredCoder(t *testing.T) {
	greedy := engine.Coding{Coder: "ormp", Sparsity: 8, Center: true, Precision: "f32"}
	lasso := engine.Coding{Coder: "lasso", Lambda: 0.1, Solver: "sweeps", Precision: "f64"}
	budget := engine.Coding{Coder: "omp", MeanSparsity: 2.5}
	for _, c := range []struct {
		given, stored, want engine.Coding
	}{
		{engine.Coding{}, greedy, greedy},
		{engine.Coding{}, lasso, lasso},
		{engine.Coding{}, budget, budget},
		{engine.Coding{Coder: "lars"}, greedy, engine.Coding{Coder: "lars", Sparsity: 8, Center: true, Precision: "f32"}},
		{engine.Coding{MaxError: 2}, budget, engine.Coding{Coder: "omp", MeanSparsity: 2.5, MaxError: 2}},
		{engine.Coding{Lambda: 3, Precision: "f64"}, greedy, engine.Coding{Coder: "lasso", Lambda: 3, Center: true, Precision: "f64"}},
		{engine.Coding{Sparsity: 3}, lasso, engine.Coding{Coder: "omp", Sparsity: 3, Precision: "f64"}},
		{engine.Coding{Sparsity: 3}, budget, engine.Coding{Coder: "omp", Sparsity: 3}},
		{engine.Coding{MeanSparsity: 9}, greedy, engine.Coding{Coder: "ormp", MeanSparsity: 9, Center: true, Precision: "f32"}},
	} {
		if got := (inheritance{Coding: c.given}).inherit(inheritance{Coding: c.stored}, nil).Coding; got != c.want {
			t.Errorf("%+v over %+v gives %+v, want %+v", c.given, c.stored, got, c.want)
		}
	}
}
