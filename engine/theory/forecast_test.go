package theory

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func forecast(t *testing.T, p Problem) Forecast {
	t.Helper()
	f, err := p.Forecast()
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// The expected figures come from SciPy.
func TestClosedForms(t *testing.T) {
	matched := forecast(t, Problem{Dim: 50, Atoms: 100, Sparsity: 10, Samples: 100_000})
	generous := forecast(t, Problem{Dim: 64, Atoms: 128, Sparsity: 8, TrueSparsity: 4})
	for name, c := range map[string][2]Figure{
		"gamma_S":                {matched.GammaSuccess, 1.25},
		"theta_eff_F":            {matched.ThetaEffFailure, 0.43928606427878447},
		"gamma_F":                {matched.GammaFailure, 254.54628311098506},
		"samples_minimum":        {matched.SamplesMinimum, 125},
		"samples_needed":         {matched.SamplesNeeded, 25455},
		"failure_residual":       {matched.FailureResidual, 0.0611464366231701},
		"theta_eff_S, theta>rho": {generous.ThetaEffSuccess, 0.2297042423731911},
		"gamma_S, theta>rho":     {generous.GammaSuccess, 1.8498255554951715},
	} {
		if !(math.Abs(float64(c[0]/c[1]-1)) < 1e-10) {
			t.Errorf("%s = %.12g, want %.12g", name, float64(c[0]), float64(c[1]))
		}
	}
}

func TestRegimesAndTheirBorders(t *testing.T) {
	for _, c := range []struct {
		problem Problem
		want    Regime
	}{
		{Problem{50, 100, 10, 0, 100}, Impossible},
		{Problem{50, 100, 10, 0, 101}, Marginal},
		{Problem{50, 100, 10, 0, 125}, Marginal},
		{Problem{50, 100, 10, 0, 126}, Ambiguous},
		{Problem{50, 100, 10, 0, 25_000}, Ambiguous},
		{Problem{50, 100, 10, 0, 26_000}, Learnable},
		{Problem{50, 100, 30, 0, 1 << 40}, Ambiguous},
		{Problem{50, 100, 40, 5, 1 << 40}, Marginal},
		{Problem{50, 100, 50, 0, 0}, Impossible},
		{Problem{50, 100, 5, 6, 1 << 40}, Impossible},
		{Problem{200, 100, 100, 1, 1 << 40}, Learnable},
	} {
		if got := forecast(t, c.problem).Regime; got == nil || *got != c.want {
			t.Errorf("%+v: regime %v, want %s", c.problem, got, c.want)
		}
	}
}

// At θ = ρ the minimum is the ratio of whole numbers dim·atoms/(dim − sparsity).
func TestMinimumIsNotRoundedPastAWholeNumber(t *testing.T) {
	for dim := 2; dim < 70; dim++ {
		for atoms := dim; atoms < 200; atoms += 3 {
			for sparsity := 1; sparsity < min(dim, 12); sparsity++ {
				got := forecast(t, Problem{Dim: dim, Atoms: atoms, Sparsity: float64(sparsity)}).SamplesMinimum
				if want := (dim*atoms + dim - sparsity - 1) / (dim - sparsity); got != Figure(want) {
					t.Fatalf("dim %d, %d atoms, sparsity %d: %v samples, want %d", dim, atoms, sparsity, got, want)
				}
			}
		}
	}
}

func TestInfiniteAndUnknownFiguresAreNull(t *testing.T) {
	text, err := json.Marshal(forecast(t, Problem{Dim: 16, Atoms: 64, Sparsity: 8}))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"gamma":null`, `"samples_needed":null`, `"regime":null`, `"samples_minimum":128,`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
}

func TestWarning(t *testing.T) {
	for problem, want := range map[Problem]string{
		{50, 100, 10, 0, 124}: "at least 125",
		{50, 100, 50, 0, 1e6}: "lower the sparsity",
		{50, 100, 10, 0, 125}: "",
		{50, 100, 0, 0, 10}:   "",
	} {
		if got := problem.Warning(); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%+v: warning %q, want %q", problem, got, want)
		}
	}
}
