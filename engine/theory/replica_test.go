package theory

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

// freeEnergy is what equation (3) extremizes, with all twelve variables. The
// first eight are positive, and given by their logarithms.
func freeEnergy(alpha, gamma, theta, rho float64, x []float64) float64 {
	chiD, qX, chiX := math.Exp(x[0]), math.Exp(x[1]), math.Exp(x[2])
	hatQD, hatChiD, hatQX, hatChiX, lambda := math.Exp(x[3]), math.Exp(x[4]), math.Exp(x[5]), math.Exp(x[6]), math.Exp(x[7])
	mD, mX, hatMD, hatMX := x[8], x[9], x[10], x[11]

	// Equation (4) is λ − h²/2Q̂ where that is negative, and otherwise zero.
	meanPhi := func(variance float64) float64 {
		field, threshold := distuv.Normal{Sigma: math.Sqrt(variance)}, math.Sqrt(2*hatQX*lambda)
		phi := func(h float64) float64 { return (lambda - h*h/(2*hatQX)) * field.Prob(h) }
		return 2 * quad.Fixed(phi, threshold, threshold+9*field.Sigma, 40, nil, 0)
	}
	phi := rho*meanPhi(hatChiX+hatMX*hatMX) + (1-rho)*meanPhi(hatChiX)
	return -alpha*((hatQD-hatChiD*chiD)/2-hatMD*mD+(hatChiD+hatMD*hatMD)/(2*hatQD)) -
		gamma*((hatQX*qX-hatChiX*chiX)/2-hatMX*mX+lambda*theta-phi) +
		alpha*gamma*(qX-2*mD*mX+rho)/(2*(1+qX*chiD+chiX))
}

// extremize moves x to a stationary point of f by Newton's method with short steps.
func extremize(t *testing.T, f func([]float64) float64, x []float64) {
	t.Helper()
	hessian := mat.NewSymDense(len(x), nil)
	for range 100 {
		gradient := fd.Gradient(nil, f, x, &fd.Settings{Formula: fd.Central})
		fd.Hessian(hessian, f, x, &fd.Settings{Formula: fd.Central, Step: 1e-4})
		var step mat.VecDense
		if err := step.SolveVec(hessian, mat.NewVecDense(len(x), gradient)); err != nil {
			t.Fatal(err)
		}
		length := step.Norm(2)
		floats.AddScaled(x, -min(1, 0.5/length), step.RawVector().Data)
		if length < 1e-6 {
			return
		}
	}
	t.Fatalf("no extremum; ended at %v", x)
}

func TestFailureResidualSolvesEquation3(t *testing.T) {
	for _, c := range []struct{ alpha, gamma, theta, rho float64 }{
		{0.5, 1000, 0.1, 0.1},
		{0.5, 50, 3.0 / 64, 3.0 / 64},
		{0.25, 400, 1.0 / 32, 1.0 / 64},
		{0.9, 20, 0.1, 0.05},
	} {
		// The start has the variables' orders of magnitude and nothing of the closed form.
		x := []float64{1 / (c.gamma * c.rho), c.rho, 1, c.gamma * c.rho, c.gamma * c.rho * c.rho, c.alpha, c.alpha * c.rho, c.rho}
		for i := range x {
			x[i] = math.Log(x[i])
		}
		x = append(x, 0.01, 0.001, 0.01, 0.001)
		share := func(x []float64) float64 {
			return freeEnergy(c.alpha, c.gamma, c.theta, c.rho, x) / (c.alpha * c.gamma * c.rho / 2)
		}
		extremize(t, share, x)
		if overlap := floats.Norm(x[8:], 2); overlap > 1e-6 {
			t.Errorf("%+v: overlaps %v are not those of the failure solution", c, x[8:])
		}
		if got, want := failureResidual(c.alpha, c.gamma, thetaEff(c.theta, 0)), share(x); math.Abs(got-want) > 1e-9 {
			t.Errorf("%+v: closed form %.12f, equation (3) %.12f", c, got, want)
		}
	}
}

func TestFailureResidualLeavesZeroAtGammaFailure(t *testing.T) {
	effective := thetaEff(0.05, 0)
	gamma := gammaFailure(0.5, effective)
	if below, above := failureResidual(0.5, gamma*0.999, effective), failureResidual(0.5, gamma*1.001, effective); below != 0 || above <= 0 {
		t.Errorf("residual %g just below gamma_F and %g just above", below, above)
	}
}
