package denoise

import (
	"math"

	"example.com/cksvd/blas"
)

// maxCondition is where float32 can no longer factor a group's matrix. The
// noise is then so slight that the pilots may stand.
const maxCondition = 3e5

// wiener filters a group of n noisy patches P with the statistics of their pilots Q.
// With both less the pilots' mean, and C = QᵀQ/n, the estimates are
//
//	P·C·(C + νI)⁻¹ = P·Qᵀ·(Q·Qᵀ + nνI)⁻¹·Q = P·Uᵀ·Δ⁻¹·U,
//
// where Q·Qᵀ + nνI = L·Δ·Lᵀ and U = L⁻¹·Q. That needs only sums of whole rows, which blas.Residual keeps in registers.
type wiener struct {
	groupRoom
	products []float32 // n × n
}

func (w *wiener) apply(n int, variance float32) (passed float32) {
	Q, P := w.inputs(n)
	row := func(M []float32, i int) []float32 { return M[i*w.dim:][:w.dim] }
	w.averagePilots(n)
	for i := range 2 * n {
		blas.Axpy(-1, w.mean, row(w.rows, i))
	}
	ridge := float32(n) * variance
	if blas.SumSquares(Q) > maxCondition*float64(ridge) {
		copy(P, Q)
		for i := range n {
			blas.Axpy(1, w.mean, row(P, i))
		}
		return float32(n)
	}
	K := w.products[:n*n]
	blas.Correlate(K, Q, Q, w.dim)
	for i := range n { // elimination turns K + ridge·I into Δ·Lᵀ, and Q into U
		for j := range i {
			w.factors[j] = K[j*n+i] * w.inverse[j]
		}
		k := K[i*n:][:n]
		k[i] += ridge
		blas.Residual(k, k, K, w.index[:i], w.factors[:i])
		blas.Residual(row(Q, i), row(Q, i), Q, w.index[:i], w.factors[:i])
		w.inverse[i] = 1 / k[i]
		passed += 1 - ridge*w.inverse[i]
	}
	for i := range n { // half of Δ⁻¹ goes to each U
		blas.Scale(float32(math.Sqrt(float64(w.inverse[i]))), row(Q, i), row(Q, i))
	}
	blas.Correlate(K, P, Q, w.dim)
	blas.Scale(-1, K, K)
	for i := range n {
		blas.Residual(row(P, i), w.mean, Q, w.index[:n], K[i*n:][:n])
	}
	return passed
}
