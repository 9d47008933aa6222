package engine

import (
	"context"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSmallCodes(t *testing.T) {
	for name, c := range map[string]struct {
		D       Matrix
		coding  Coding
		y, want []float64
	}{
		"atoms as given": {Matrix{Rows: 2, Cols: 2, Data: []float64{10, 0, 0, 1}}, Coding{Sparsity: 1}, []float64{1, 2}, []float64{0, 2}},
		"max error":      {identity(4), Coding{MaxError: 2.5}, []float64{3, 0, 2, 0}, []float64{3, 0, 0, 0}},
		"within error":   {identity(4), Coding{MaxError: 5}, []float64{3, 0, 2, 0}, []float64{0, 0, 0, 0}},
		"lasso ties":     {identity(4), Coding{Lambda: 0.5}, []float64{2, 2, -2, 0}, []float64{1.5, 1.5, -1.5, 0}},
		"zero sample":    {identity(2), Coding{Sparsity: 2}, []float64{0, 0}, []float64{0, 0}},
	} {
		X, _, _ := denseCodes(t, must(NewEncoder(c.D, c.coding, 1)), Matrix{Rows: 1, Cols: len(c.y), Data: c.y}, c.D.Rows)
		expectClose(t, name, X.Data, c.want, 1e-12)
	}
}

func TestCodesAndMeansRebuildTheSamples(t *testing.T) {
	Y, D := noisy(9001, 1), randomAtoms(30, 2)
	floats.AddConst(3, Y.Data)
	X, means, fit := denseCodes(t, must(NewEncoder(D, Coding{Sparsity: 4, Center: true}, 2)), Y, D.Rows)
	squares := 0.0
	for i := range Y.Rows {
		expectClose(t, "mean", means[i:i+1], []float64{floats.Sum(Y.Row(i)) / 12}, 1e-12)
		r := times(rowsOf(Y, i, i+1), 1).Data
		floats.AddConst(-means[i], r)
		for k, x := range X.Row(i) {
			floats.AddScaled(r, -x, D.Row(k))
		}
		squares += floats.Dot(r, r)
	}
	if fit.Samples != 9001 || fit.NonZeros != 4*9001 || math.Abs(fit.SquaredError/squares-1) > 1e-10 {
		t.Errorf("%+v, but the squared error is %g", fit, squares)
	}
}

func TestEncodeStopsAtTheFirstErrorOfEmit(t *testing.T) {
	full, calls := errors.New("full"), 0
	_, err := must(NewEncoder(identity(12), Coding{Sparsity: 1}, 2)).Encode(t.Context(), noisy(2000, 3), func(*Codes) error {
		calls++
		return full
	})
	if !errors.Is(err, full) || calls != 1 {
		t.Errorf("%v after %d calls", err, calls)
	}
}

func TestEncodingAllocatesNothingPerSample(t *testing.T) {
	Y := noisy(20000, 4)
	for _, coding := range []Coding{{Sparsity: 3}, {Coder: "ormp", Sparsity: 3}, {Coder: "lars", Sparsity: 3}, {Lambda: 0.3}} {
		e := must(NewEncoder(randomAtoms(30, 5), coding, 1))
		allocations := testing.AllocsPerRun(1, func() { must(e.Encode(t.Context(), Y, func(*Codes) error { return nil })) })
		if allocations > 20 {
			t.Errorf("%+v: %g allocations for 20,000 samples", coding, allocations)
		}
	}
}

func TestMeanSparsityMeetsItsBudgetOnAnyRanks(t *testing.T) {
	Y := noisy(20000, 6)
	trained := run(t, Y, Settings{Coding: Coding{MeanSparsity: 3}, Atoms: 20, Iters: 100, Batch: 2000}, Site{})
	spent := 0.0
	for _, iteration := range trained.history[50:] {
		spent += iteration.NonZeros / 50
	}
	coding := Coding{MeanSparsity: 3}
	alone := must(must(NewEncoder(trained.D, coding, 2)).Encode(t.Context(), Y, nil))
	expectClose(t, "shares of the budget", []float64{spent / 3, float64(alone.NonZeros) / 60000}, []float64{1, 1}, 0.01)
	if budgeted, fixed := rmseOf(t, trained.D, Y, coding), rmseOf(t, trained.D, Y, Coding{Sparsity: 3}); budgeted >= fixed {
		t.Errorf("a budget gives %g, and a fixed sparsity %g", budgeted, fixed)
	}

	shards, nonZeros := cut(Y, 0, 7001), make([]float64, 3)
	simulate(t, "line", 3, func(ctx context.Context, site Site) error {
		e, shard := must(NewEncoder(trained.D, coding, 1)), shards[site.Group.Rank()]
		if err := e.Calibrate(ctx, shard, site.Group); err != nil {
			return err
		}
		fit, err := e.Encode(ctx, shard, nil)
		nonZeros[site.Group.Rank()] = float64(fit.NonZeros)
		return err
	})
	if floats.Sum(nonZeros) != float64(alone.NonZeros) {
		t.Errorf("the ranks spent %v, and one alone %d", nonZeros, alone.NonZeros)
	}
}
