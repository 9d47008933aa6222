package theory

import (
	"cmp"
	"fmt"
	"math"
)

// A Problem is the size of a learning task.
type Problem struct {
	Dim          int     `above:"0" most:"65536" placeholder:"N" help:"Length of a sample."`
	Atoms        int     `above:"0" required:"" placeholder:"K" help:"Atoms to learn."`
	Sparsity     float64 `required:"" placeholder:"T0" help:"Non-zeros a sample that the learner allows."`
	TrueSparsity float64 `above:"0" placeholder:"T" help:"Non-zeros that really make a sample. Default: <sparsity>."`
	Samples      int64   `above:"0" placeholder:"S" help:"Samples over all ranks."` // zero when not known
}

// A Regime is a region of the phase diagram.
type Regime string

// The regimes, in the order that more samples pass through them.
const (
	Impossible Regime = "impossible" // α ≤ θ, θ < ρ or γ ≤ 1: the data do not determine the dictionary
	Marginal   Regime = "marginal"   // up to γ_S: the truth fits, and so does a continuum around it
	Ambiguous  Regime = "ambiguous"  // up to γ_F: the truth is isolated, but unrelated dictionaries fit as well
	Learnable  Regime = "learnable"  // only the truth fits
)

// A Forecast holds the large-system estimates for a Problem. Those that need
// the number of samples are undefined without it.
type Forecast struct {
	Alpha           Figure  `json:"alpha"`
	Gamma           Figure  `json:"gamma"`
	Theta           Figure  `json:"theta"`
	Rho             Figure  `json:"rho"`
	ThetaEffSuccess Figure  `json:"theta_eff_success"`
	ThetaEffFailure Figure  `json:"theta_eff_failure"`
	GammaSuccess    Figure  `json:"gamma_success"`
	GammaFailure    Figure  `json:"gamma_failure"`
	SamplesMinimum  Figure  `json:"samples_minimum"`  // ⌈γ_S·atoms⌉
	SamplesNeeded   Figure  `json:"samples_needed"`   // ⌈γ_F·atoms⌉
	FailureResidual Figure  `json:"failure_residual"` // a share of the data's energy
	Regime          *Regime `json:"regime"`
}

// slack keeps a threshold that is a whole number of samples from being rounded past it.
const slack = 1e-12

// Forecast places p in the phase diagram.
func (p Problem) Forecast() (Forecast, error) {
	p.TrueSparsity = cmp.Or(p.TrueSparsity, p.Sparsity)
	if err := p.check(); err != nil {
		return Forecast{}, err
	}
	atoms := float64(p.Atoms)
	alpha, theta, rho := float64(p.Dim)/atoms, p.Sparsity/atoms, p.TrueSparsity/atoms
	gamma := math.NaN()
	if p.Samples > 0 {
		gamma = float64(p.Samples) / atoms
	}
	// A learner that allows fewer non-zeros than the truth has no success solution.
	success, failure := math.Inf(1), thetaEff(theta, 0)
	if rho <= theta {
		success = thetaEff(theta, rho)
	}
	gammaS, gammaF := gammaSuccess(alpha, success), gammaFailure(alpha, failure)
	f := Forecast{
		Alpha: Figure(alpha), Gamma: Figure(gamma), Theta: Figure(theta), Rho: Figure(rho),
		ThetaEffSuccess: Figure(success), ThetaEffFailure: Figure(failure),
		GammaSuccess: Figure(gammaS), GammaFailure: Figure(gammaF),
		SamplesMinimum:  Figure(math.Ceil(gammaS * atoms * (1 - slack))),
		SamplesNeeded:   Figure(math.Ceil(gammaF * atoms * (1 - slack))),
		FailureResidual: Figure(failureResidual(alpha, gamma, failure)),
	}
	switch {
	case alpha <= theta || theta < rho || gamma <= 1:
		f.Regime = new(Impossible)
	case gamma <= gammaS*(1+slack):
		f.Regime = new(Marginal)
	case gamma <= gammaF*(1+slack):
		f.Regime = new(Ambiguous)
	case p.Samples > 0:
		f.Regime = new(Learnable)
	}
	return f, nil
}

func (p Problem) check() error {
	atoms := float64(p.Atoms)
	switch {
	case p.Dim < 1 || p.Atoms < 1:
		return fmt.Errorf("dim and atoms must be at least 1, not %d and %d", p.Dim, p.Atoms)
	case !(p.Sparsity > 0 && p.Sparsity <= atoms):
		return fmt.Errorf("sparsity %g must be above 0 and at most the %d atoms", p.Sparsity, p.Atoms)
	case !(p.TrueSparsity > 0 && p.TrueSparsity <= atoms):
		return fmt.Errorf("true sparsity %g must be above 0 and at most the %d atoms", p.TrueSparsity, p.Atoms)
	case p.Samples < 0:
		return fmt.Errorf("the number of samples cannot be %d", p.Samples)
	}
	return nil
}

// Warning returns one line if p has fewer samples than γ_S asks for, and "" if
// it has enough or if it names no sparsity, as with the lasso.
func (p Problem) Warning() string {
	f, err := p.Forecast()
	switch {
	case err != nil || p.Samples == 0 || Figure(p.Samples) >= f.SamplesMinimum:
		return ""
	case !f.SamplesMinimum.Finite():
		return fmt.Sprintf("no number of samples determines a dictionary at sparsity %g in dim %d "+
			"(gamma_S is infinite); lower the sparsity", p.Sparsity, p.Dim)
	}
	return fmt.Sprintf("%d samples are too few to determine %d atoms: gamma_S = %.3g asks for at least %v "+
		"(a large-system estimate; see cksvd-run plan)", p.Samples, p.Atoms, float64(f.GammaSuccess), f.SamplesMinimum)
}
