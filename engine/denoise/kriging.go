package denoise

import (
	"slices"

	"example.com/cksvd/blas"
)

// kriging fills the holes of a group of n patches with the statistics of their pilots Q. With
// both less the pilots' mean, and C = QᵀQ/n, a patch p that is known at the pixels K becomes
//
//	p[K]·(C[K,K] + νI)⁻¹·C[K,:].
type kriging struct {
	groupRoom
	columns               []float32 // Qᵀ
	covariance, system, a []float32
	known                 []int32
}

func newKriging(room groupRoom, group int) *kriging {
	dim := room.dim
	return &kriging{room, make([]float32, group*dim), make([]float32, dim*dim), make([]float32, dim*(dim+lanes)), make([]float32, dim), nil}
}

func (k *kriging) apply(n int, variance float32) (passed float32) {
	Q, P := k.inputs(n)
	if !slices.ContainsFunc(P, isNaN) {
		return 0
	}
	k.averagePilots(n)
	for i := range n {
		for j, v := range Q[i*k.dim:][:k.dim] {
			k.columns[j*n+i] = v - k.mean[j]
		}
	}
	columns := k.columns[:n*k.dim]
	blas.Correlate(k.covariance, columns, columns, n)
	energy := blas.SumSquares(columns)
	ridge := max(float32(n)*variance, float32(energy/maxCondition))
	for patch := range slices.Chunk(P, k.dim) {
		k.fill(patch, ridge)
	}
	return 0
}

func (k *kriging) fill(patch []float32, ridge float32) {
	k.known = k.known[:0]
	for i, v := range patch {
		if !isNaN(v) {
			k.known = append(k.known, int32(i))
		}
	}
	m := len(k.known)
	if m == k.dim {
		return
	}
	// Elimination leaves Δ·Lᵀ, with the right-hand side as column m.
	width := (m + lanes) / lanes * lanes
	S := k.system[:m*width]
	for i, pixel := range k.known {
		row, covariances := S[i*width:][:width], k.covariance[int(pixel)*k.dim:][:k.dim]
		for j := range i {
			k.factors[j] = S[j*width+i] * k.inverse[j]
		}
		clear(row)
		for j, other := range k.known[i:] {
			row[i+j] = covariances[other]
		}
		row[i] += ridge
		row[m] = patch[pixel] - k.mean[pixel]
		blas.Residual(row, row, S, k.index[:i], k.factors[:i])
		k.inverse[i] = 1 / row[i]
	}
	for i := m - 1; i >= 0; i-- { // a is the solution negated, which is what Residual takes
		row := S[i*width:][:width]
		k.a[i] = -(row[m] + blas.Dot(row[i+1:m], k.a[i+1:m])) * k.inverse[i]
	}
	blas.Residual(patch, k.mean, k.covariance, k.known, k.a[:m])
}
