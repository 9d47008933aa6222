package audit

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/engine"
)

func dense(A engine.Matrix) *mat.Dense { return mat.NewDense(A.Rows, A.Cols, A.Data) }

// A spectrum is the top of the eigensystem of M = EᵀE.
type spectrum struct {
	first, second float64
	top           []float64 // nil if E is empty
}

// decompose takes the exact SVD of the sites' rows, stacked.
func decompose(parts []engine.Matrix) (spectrum, error) {
	E := engine.Matrix{Cols: parts[0].Cols}
	for _, part := range parts {
		E.Rows, E.Data = E.Rows+part.Rows, append(E.Data, part.Data...)
	}
	if E.Rows == 0 {
		return spectrum{}, nil
	}
	var svd mat.SVD
	if !svd.Factorize(dense(E), mat.SVDThinV) {
		return spectrum{}, errors.New("a singular value decomposition did not converge")
	}
	var V mat.Dense
	svd.VTo(&V)
	values := append(svd.Values(nil), 0)
	return spectrum{values[0] * values[0], values[1] * values[1], mat.Col(nil, 0, &V)}, nil
}

// spectralNorm is ‖A‖₂ by the Lanczos method on AᵀA. C₄ wants the norm of a
// whole site's residual once for each atom, which is too often for an SVD.
func spectralNorm(A engine.Matrix) float64 {
	draws := rand.New(rand.NewPCG(1, 1)) // any start that is not orthogonal to the answer will do
	next, work := make([]float64, A.Cols), make([]float64, A.Rows)
	for j := range next {
		next[j] = draws.NormFloat64()
	}
	var basis [][]float64
	var diagonal, beside []float64
	largest, length := 0.0, floats.Norm(next, 2)
	for range A.Cols {
		q := floats.ScaleTo(make([]float64, A.Cols), 1/length, next)
		basis = append(basis, q)
		gramTimes(next, A, q, work)
		diagonal = append(diagonal, floats.Dot(next, q))
		for range 2 { // once leaves rounding errors that grow
			for _, earlier := range basis {
				floats.AddScaled(next, -floats.Dot(next, earlier), earlier)
			}
		}
		ritz := slices.Clone(diagonal)
		gonum.Implementation{}.Dsterf(len(ritz), ritz, slices.Clone(beside))
		gain := ritz[len(ritz)-1] - largest
		largest, length = largest+gain, floats.Norm(next, 2)
		if min(gain, length) <= 1e-12*largest {
			break
		}
		beside = append(beside, length)
	}
	return math.Sqrt(largest)
}

// squaredFrobenius is ‖EᵀE‖_F², from the smaller of the two Gram matrices.
func squaredFrobenius(E engine.Matrix) float64 {
	if E.Rows == 0 {
		return 0
	}
	var gram mat.SymDense
	if E.Rows < E.Cols {
		gram.SymOuterK(1, dense(E))
	} else {
		gram.SymOuterK(1, dense(E).T())
	}
	return math.Pow(gram.Norm(2), 2)
}
