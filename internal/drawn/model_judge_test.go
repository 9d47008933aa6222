package drawn

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The model must accept the codes of the settings that it has, and no codes that are slightly otherwise.
func TestTheModelRefusesWrongCodes(t *testing.T) {
	s := samples{Seed: 1, Rows: 200, Dim: 9, Atoms: 13, Scale: 1, Offset: 0.2, Holes: 0.05}
	Y, D := s.values(), s.plant(s.Dim)
	codesOf := func(c coding) matrix {
		o, err := (&trial{job: job{Coding: c}, Y: Y, planted: D}).throughGo()
		if err != nil {
			t.Fatal(err)
		}
		return o.X
	}
	for _, precision := range []string{"f32", "f64"} {
		var codings []coding
		for _, c := range []coding{
			{Coder: "omp", Sparsity: 3}, {Coder: "omp", Sparsity: 2}, {Coder: "ormp", Sparsity: 3}, {Coder: "lars", Sparsity: 3}, {Coder: "lars", Sparsity: 2},
			{Coder: "omp", Sparsity: 3, Positive: true}, {Coder: "omp", Sparsity: 3, Center: true},
			{Coder: "omp", Sparsity: 3, MaxError: 0.5}, {Coder: "omp", Sparsity: 3, MaxError: 0.52},
			{Coder: "omp", Sparsity: 3, MeanSparsity: 1.5}, {Coder: "omp", Sparsity: 3, MeanSparsity: 1.7},
			{Coder: "lasso", Lambda: 0.2}, {Coder: "lasso", Lambda: 0.201}, {Coder: "lasso", Lambda: 0.2, Lambda2: 0.001},
			{Coder: "lasso", Lambda: 0.2, Positive: true}, {Coder: "lasso", Lambda: 0.2, MaxError: 0.5},
		} {
			c.Precision, c.Missing = precision, "mask"
			codings = append(codings, c)
		}
		for _, c := range codings {
			X, m := codesOf(c), model{coding: c, D: D}
			if doubtful, err := m.judge(Y, X); err != nil || doubtful > len(Y)/20 {
				t.Errorf("%+v: %d samples in doubt, and %v", c, doubtful, err)
			}
			for _, other := range codings {
				if _, err := (model{coding: other, D: D}).judge(Y, X); other != c && err == nil {
					t.Errorf("the codes of %+v pass for those of %+v", c, other)
				}
			}
			floats.Scale(1+500*roundoff[precision], X[slices.IndexFunc(X, func(x []float64) bool { return norm(x) > 1 })])
			if _, err := m.judge(Y, X); err == nil {
				t.Errorf("%+v: a code that is slightly too long passes", c)
			}
		}
	}
}
