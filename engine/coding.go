package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/engine/internal/coder"
)

// Coding says how samples are coded. A zero field takes its default.
type Coding struct {
	// Coder is "omp", "ormp", "lars" or "lasso". With Lambda the default is "lasso".
	Coder string `json:"coder"`
	// Sparsity is the most atoms that one sample may use.
	Sparsity int `json:"sparsity,omitempty"`
	// Lambda is the lasso's τ in ½‖y − xD‖² + τ‖x‖₁.
	Lambda float64 `json:"lambda,omitempty"`
	// Lambda2 adds ½·Lambda2·‖x‖² to the lasso, which makes the elastic net.
	Lambda2 float64 `json:"lambda2,omitempty"`
	// Solver is the lasso's: "auto", "sweeps" or "homotopy".
	Solver string `json:"solver,omitempty"`
	// MaxError stops a sample once the norm of its residual is at most this.
	MaxError float64 `json:"max_error,omitempty"`
	// MeanSparsity is a budget of atoms per sample, spent where it lowers the error most.
	MeanSparsity float64 `json:"mean_sparsity,omitempty"`
	// Positive keeps every coefficient from being negative.
	Positive bool `json:"positive_codes,omitempty"`
	// Missing says what a NaN in a sample means. By default, or with "refuse", it is an error.
	// "skip" gives the sample an empty code and no part in training. "mask" fits its other cells.
	Missing string `json:"missing,omitempty"`
	// Center removes each sample's mean first: that of the cells present.
	Center bool `json:"center,omitempty"`
	// Precision is the arithmetic: "f32" or "f64".
	Precision string `json:"precision"`
}

var (
	methods = map[string]coder.Method{"omp": coder.OMP, "ormp": coder.ORMP, "lars": coder.LARS, "lasso": coder.Lasso}
	solvers = map[string]coder.Solver{"auto": coder.Auto, "sweeps": coder.Sweeps, "homotopy": coder.Homotopy}
)

// resolve fills in the defaults and checks c for a dictionary of that many atoms.
func (c Coding) resolve(atoms int, greedy, precision string) (Coding, error) {
	if c.Coder == "" && c.Lambda != 0 {
		c.Coder = "lasso"
	}
	c.Coder, c.Precision = cmp.Or(c.Coder, greedy), cmp.Or(c.Precision, precision)
	if c.Missing == "refuse" {
		c.Missing = ""
	}
	lasso := c.Coder == "lasso"
	if lasso {
		c.Solver = cmp.Or(c.Solver, "auto")
	}
	if err := cmp.Or(
		oneOf("coder", c.Coder, slices.Sorted(maps.Keys(methods))...),
		oneOf("solver", cmp.Or(c.Solver, "auto"), slices.Sorted(maps.Keys(solvers))...),
		oneOf("missing", cmp.Or(c.Missing, "refuse"), "refuse", "skip", "mask"),
		oneOf("precision", c.Precision, "f32", "f64"),
		notNegative("sparsity", float64(c.Sparsity)),
		notNegative("lambda", c.Lambda),
		notNegative("lambda2", c.Lambda2),
		notNegative("max-error", c.MaxError),
		notNegative("mean-sparsity", c.MeanSparsity),
	); err != nil {
		return c, err
	}
	switch {
	case c.Sparsity > atoms:
		return c, fmt.Errorf("sparsity %d is more than the %d atoms", c.Sparsity, atoms)
	case c.MeanSparsity > float64(cmp.Or(c.Sparsity, atoms)):
		return c, fmt.Errorf("mean-sparsity %g is more than the %d atoms that a sample may use", c.MeanSparsity, cmp.Or(c.Sparsity, atoms))
	case c.MeanSparsity > 0 && (lasso || c.Coder == "lars"):
		return c, fmt.Errorf("mean-sparsity needs the coder omp or ormp, not %s", c.Coder)
	case c.MeanSparsity > 0 && c.MeanSparsity < leastMeanSparsity:
		return c, fmt.Errorf("mean-sparsity %g is below the least that can be met, %g", c.MeanSparsity, leastMeanSparsity)
	case lasso && c.Lambda == 0:
		return c, errors.New("the coder lasso needs a lambda above 0: give --lambda")
	case !lasso && c.Lambda != 0:
		return c, fmt.Errorf("lambda is for the coder lasso; %s takes a sparsity", c.Coder)
	case !lasso && c.Lambda2 != 0:
		return c, errors.New("--lambda2 needs --lambda: the elastic net is the lasso with a second penalty")
	case c.Lambda2 != 0 && c.MaxError != 0:
		return c, errors.New("--lambda2 cannot go with --max-error, since its penalty may keep the error above any limit; drop one")
	case !lasso && c.Sparsity == 0 && c.MaxError == 0 && c.MeanSparsity == 0:
		return c, fmt.Errorf("the coder %s needs a sparsity: give --sparsity, or else --mean-sparsity, --max-error or --lambda", c.Coder)
	}
	return c, nil
}

const leastMeanSparsity = 1e-6

func (c Coding) forCoder(atoms, dim int) coder.Settings {
	s := coder.Settings{
		Method: methods[c.Coder], Solver: solvers[c.Solver], Lambda: c.Lambda, Lambda2: c.Lambda2, MaxError: c.MaxError,
		Positive: c.Positive, Masked: c.Missing == "mask", Skips: c.Missing == "skip",
	}
	if s.Method != coder.Lasso {
		s.Sparsity = min(cmp.Or(c.Sparsity, atoms), dim)
	}
	return s
}

// typicalSparsity sizes batches and arrays. Where the settings do not say, it is a guess.
func (c Coding) typicalSparsity(dim int) float64 {
	return cmp.Or(c.MeanSparsity, float64(min(c.Sparsity, dim)), max(1, float64(dim)/8))
}

func oneOf(name, value string, allowed ...string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %q is none of %s", name, value, strings.Join(allowed, ", "))
}

func notNegative(name string, value float64) error {
	if value >= 0 && !math.IsInf(value, 0) {
		return nil
	}
	return fmt.Errorf("%s must be finite and not negative, but is %g", name, value)
}
