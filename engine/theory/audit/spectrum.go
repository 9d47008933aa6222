package audit

import (
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/internal/eigen"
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

// gramTimes is Mq, with M the sum of the parts' EᵀE.
func gramTimes(q []float64, parts ...engine.Matrix) []float64 {
	sum := make([]float64, len(q))
	for _, E := range parts {
		blas.PowerStep(sum, E.Data, q, make([]float64, E.Rows))
	}
	return sum
}

// spectralNorm is ‖A‖₂ by the Lanczos method on AᵀA. C₄ wants the norm of a
// whole site's residual once for each atom, which is too often for an SVD.
func spectralNorm(A engine.Matrix) float64 {
	draws, start := rand.New(rand.NewPCG(1, 1)), make([]float64, A.Cols)
	for j := range start { // any start that is not orthogonal to the answer will do
		start[j] = draws.NormFloat64()
	}
	search := eigen.Converge(start, 1e-6) // the eigenvalue's error is about the square of that
	for search.Query() != nil {
		search.Absorb(gramTimes(search.Query(), A))
	}
	if top := search.Result(); top != nil {
		return math.Sqrt(floats.Dot(top, gramTimes(top, A)))
	}
	return 0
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
