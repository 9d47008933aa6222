package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// onGrid rounds Y to where an offset can be added without loss.
func onGrid(Y Matrix) Matrix {
	for i, v := range Y.Data {
		Y.Data[i] = math.Round(v*0x1p16) * 0x1p-16
	}
	return Y
}

func TestAnOffsetIsRemovedBeforeRounding(t *testing.T) {
	Y := onGrid(noisy(600, 1))
	s := Settings{Coding: Coding{Sparsity: 3, Center: true, Precision: "f32"}, Atoms: 20, Iters: 4}
	for _, site := range []Site{{}, {FeatureMean: noisy(1, 2).Data}, {Normalize: true}} {
		want := run(t, Y, s, site).D
		e := must(NewModelEncoder(want, s.Coding, site.FeatureMean, site.Normalize, 2))
		wantX, wantMeans, _ := denseCodes(t, e, Y, s.Atoms)
		for _, offset := range []float64{1e7, 1e8} {
			raised, random, levels := onGrid(noisy(600, 1)), rand.New(rand.NewPCG(1, 1)), slices.Clone(wantMeans)
			for i := range Y.Rows {
				level := offset * float64(1+random.IntN(3))
				floats.AddConst(level, raised.Row(i))
				levels[i] += level
			}
			expectClose(t, "the atoms", run(t, raised, s, site).D.Data, want.Data, 1e-3)
			X, means, _ := denseCodes(t, e, raised, s.Atoms)
			expectClose(t, "the codes", X.Data, wantX.Data, 1e-4)
			expectClose(t, "the means", means, levels, 1e-6)
		}
	}
}

func TestAModelsCodesAreOfTheSamplesAsGiven(t *testing.T) {
	Y, D, featureMean := noisy(300, 1), noisy(20, 2), noisy(1, 3).Data
	for _, c := range []Coding{{Sparsity: 3}, {Lambda: 0.1, Center: true}, {MaxError: 0.4, Precision: "f32", Center: true}, {MeanSparsity: 2}} {
		X, means, fit := denseCodes(t, must(NewModelEncoder(D, c, featureMean, true, 2)), Y, D.Rows)
		squares := 0.0
		for i := range Y.Rows {
			r := floats.SubTo(make([]float64, Y.Cols), Y.Row(i), featureMean)
			if c.Center {
				floats.AddConst(-means[i], r)
			}
			norm := floats.Norm(r, 2)
			for k, x := range X.Row(i) {
				floats.AddScaled(r, -x, D.Row(k))
			}
			if squares += floats.Dot(r, r); c.MaxError > 0 && floats.Norm(r, 2) > 1.0001*c.MaxError*norm {
				t.Errorf("sample %d of norm %g is left with %g", i, norm, floats.Norm(r, 2))
			}
		}
		if math.Abs(fit.SquaredError/squares-1) > 1e-5 {
			t.Errorf("%+v: the error is %g, but was given as %g", c, squares, fit.SquaredError)
		}
	}
}
