package phase

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/engine/theory/planted"
)

// Modes counts the marginal modes around a planted solution: the dimension of
// the solutions of equation (6), X·δD + δX·D = 0, with δX confined to the
// support of X. It holds (atoms·dim)² numbers.
//
// A sample's δx can cancel whatever part of x·δD lies in the span of its atoms.
// So δD must have x·δD·P = 0 for each sample, with P the projector away from
// that span, which makes it a null vector of Σ (xᵀx) ⊗ P.
func Modes(model planted.Model) (int, error) {
	truth, _, X, err := draw(model)
	if err != nil {
		return 0, err
	}
	dim, size := model.Dim, model.Atoms*model.Dim
	normal := mat.NewDense(size, size, nil)
	modes := 0
	var term mat.Dense
	for x := range slices.Chunk(X, model.Atoms) {
		var support []int
		var atoms []float64
		for k, weight := range x {
			if weight != 0 {
				support, atoms = append(support, k), append(atoms, truth.D[k*dim:][:dim]...)
			}
		}
		if len(support) >= dim { // random atoms then span everything, and the rest are free
			modes += len(support) - dim
			continue
		}
		if len(support) == 0 {
			continue
		}
		away := projectorAway(mat.NewDense(len(support), dim, atoms))
		for i, k := range support {
			for _, j := range support[i:] {
				block := normal.Slice(k*dim, (k+1)*dim, j*dim, (j+1)*dim).(*mat.Dense)
				term.Scale(x[k]*x[j], away)
				block.Add(block, &term)
			}
		}
	}
	return modes + size - rank(normal), nil
}

// projectorAway projects onto what is orthogonal to the independent rows of A.
func projectorAway(A *mat.Dense) *mat.Dense {
	rows, dim := A.Dims()
	var qr mat.QR
	var Q, P mat.Dense
	qr.Factorize(A.T())
	qr.QTo(&Q)
	rest := Q.Slice(0, dim, rows, dim)
	P.Mul(rest, rest.T())
	return &P
}

// rank overwrites the upper triangle of a positive semidefinite A with its pivoted Cholesky factor.
func rank(A *mat.Dense) int {
	n, _ := A.Dims()
	upper := blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: A.RawMatrix().Data}
	_, rank, _ := lapack64.Pstrf(upper, make([]int, n), 1e-11*mat.Max(A), make([]float64, 2*n))
	return rank
}
