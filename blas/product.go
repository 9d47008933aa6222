package blas

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/netlib/blas/netlib"
)

var cblas netlib.Implementation

// Correlate sets C = A·Bᵀ, the inner product of every row of A with every row
// of B, where rows have dim numbers.
func Correlate[T Float](C, A, B []T, dim int) {
	m, n := len(A)/dim, len(B)/dim
	if len(A) != m*dim || len(B) != n*dim || len(C) != m*n {
		panic(badLength)
	}
	if len(C) == 0 {
		return
	}
	threads := enter()
	switch c := any(C).(type) {
	case []float32:
		cblas.Sgemm(blas.NoTrans, blas.Trans, m, n, dim, 1, any(A).([]float32), dim, any(B).([]float32), dim, 0, c, n)
	case []float64:
		cblas.Dgemm(blas.NoTrans, blas.Trans, m, n, dim, 1, any(A).([]float64), dim, any(B).([]float64), dim, 0, c, n)
	}
	leave(threads)
}
