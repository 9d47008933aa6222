// Package theory answers, before a run, whether it can work and what it will cost.
//
// The sample sizes come from Sakata and Kabashima, "Statistical Mechanics of
// Dictionary Learning". They are large-system estimates for noiseless planted
// data, not proofs. In that paper's letters α = dim/atoms, γ = samples/atoms,
// and ρ and θ are the true and the assumed share of non-zeros in the codes.
package theory

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// thetaEff is the effective share of degrees of freedom in the codes: θ, plus
// the cost of entries on the border between zero and non-zero. With ρ = 0 it
// is that of the failure solution. It needs ρ ≤ θ.
func thetaEff(theta, rho float64) float64 {
	if theta == rho {
		return theta
	}
	u := -distuv.UnitNormal.Quantile((theta - rho) / (2 * (1 - rho)))
	return theta + (1-rho)*2*u*distuv.UnitNormal.Prob(u)
}

// gammaSuccess is equation (5).
func gammaSuccess(alpha, thetaEffSuccess float64) float64 {
	if alpha <= thetaEffSuccess {
		return math.Inf(1)
	}
	return alpha / (alpha - thetaEffSuccess)
}

// gammaFailure is equation (7).
func gammaFailure(alpha, thetaEffFailure float64) float64 {
	room := math.Sqrt(alpha) - math.Sqrt(thetaEffFailure)
	if room <= 0 {
		return math.Inf(1)
	}
	return alpha / (room * room)
}

// failureResidual is the share of the data's energy that a dictionary unrelated
// to the truth leaves unexplained: equation (3) at its extremum with
// m_D = m_X = 0, over the data's own energy αγρ/2.
func failureResidual(alpha, gamma, thetaEffFailure float64) float64 {
	c := 1/math.Sqrt(gamma) + math.Sqrt(thetaEffFailure/alpha)
	return max(0, 1-c*c)
}
