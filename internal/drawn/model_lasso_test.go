package drawn

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// judgeLasso holds x to the conditions that define the lasso's minimiser at some τ: the slope d·r − R·x is
// τ times the sign for every atom in use, and at most τ for the others. So ties need no care.
// It then asks whether that τ is where the settings stop.
func (p problem) judgeLasso(x []float64) (sure bool, err error) {
	support, r := supportOf(x), p.residual(x)
	within := 2 * p.roundingOf(x) // atoms have norms below 2
	if p.Lambda2 == 0 {
		within *= math.Sqrt(p.span(support).condition)
	}
	least, tau, waiting := math.Inf(1), 0.0, -1
	idle := math.Inf(-1) // the steepest slope of an atom not in use
	var slopes []float64
	for k, atom := range p.D {
		slope := floats.Dot(r, atom) - p.Lambda2*x[k]
		if x[k] < 0 || x[k] == 0 && slope < 0 && !p.Positive {
			slope = -slope
		}
		if tau, slopes = max(tau, slope), append(slopes, slope); x[k] != 0 {
			least = min(least, slope)
		} else if slope > idle {
			idle, waiting = slope, k
		}
	}
	if least < tau-2*within {
		if p.Coder == "lars" && idle == tau && p.span(append(support, waiting)).condition*roundoff[p.Precision] > 1.0/16 {
			return false, nil // to the arithmetic, the atom that should have entered lies in the span of the others
		}
		return false, fmt.Errorf("it is no lasso's minimiser: its slopes run from %g to %g", least, tau)
	}
	sure = within < 0.01*norm(p.y) || norm(p.y) == 0
	switch {
	case len(support) > 0 && (tau < p.Lambda-within || norm(r) < p.MaxError-within-p.energyRounding()):
		return false, fmt.Errorf("it goes too far: τ is %g, and the residual %g", tau, norm(r))
	case tau <= p.Lambda+within, norm(r) <= p.MaxError+within:
		return sure, nil
	case p.Coder == "lasso" && p.MaxError == 0:
		return false, fmt.Errorf("it is the minimiser for τ = %g, not %g", tau, p.Lambda)
	case idle < tau-2*within:
		return false, fmt.Errorf("it stops at τ = %g, where no atom enters", tau)
	case len(support) == p.Sparsity, p.Sparsity > 0 && floats.Count(func(slope float64) bool { return slope >= tau-2*within }, slopes) > p.Sparsity:
		// Atoms that tie enter together, or not at all.
		return sure, nil
	case p.span(append(support, waiting)).condition*math.Sqrt(roundoff[p.Precision]) > 1:
		return false, nil // the path ends where the arithmetic cannot follow it
	}
	return false, errors.New("it stops with atoms to spare")
}

// energyRounding is the error of a residual of about MaxError, when its square is found by subtraction from the sample's.
func (p problem) energyRounding() float64 {
	return p.MaxError - math.Sqrt(max(p.MaxError*p.MaxError-4*p.rounding*norm(p.y), 0))
}
