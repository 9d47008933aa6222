package blas

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/netlib/blas/netlib"
)

var cblas netlib.Implementation

// Correlate sets C = A·Bᵀ, the inner product of every row of A with every row
// of B, where rows have dim numbers.
func Correlate[T Float](C, A, B []T, dim int) { correlate(C, A, B, dim, 0) }

// AddCorrelations adds A·Bᵀ to C. It spares a caller whose C is already zero the
// sixth of Correlate's time that goes to clearing it.
func AddCorrelations[T Float](C, A, B []T, dim int) { correlate(C, A, B, dim, 1) }

func correlate[T Float](C, A, B []T, dim int, keep T) {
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
		cblas.Sgemm(blas.NoTrans, blas.Trans, m, n, dim, 1, any(A).([]float32), dim, any(B).([]float32), dim, float32(keep), c, n)
	case []float64:
		cblas.Dgemm(blas.NoTrans, blas.Trans, m, n, dim, 1, any(A).([]float64), dim, any(B).([]float64), dim, float64(keep), c, n)
	}
	leave(threads)
}

// Gram sets G = A·Aᵀ, exactly symmetric, in little over half of Correlate's time.
func Gram[T Float](G, A []T, dim int) {
	n := len(A) / dim
	if len(A) != n*dim || len(G) != n*n {
		panic(badLength)
	}
	if n == 0 {
		return
	}
	threads := enter()
	switch g := any(G).(type) {
	case []float32:
		cblas.Ssyrk(blas.Upper, blas.NoTrans, n, dim, 1, any(A).([]float32), dim, 0, g, n)
	case []float64:
		cblas.Dsyrk(blas.Upper, blas.NoTrans, n, dim, 1, any(A).([]float64), dim, 0, g, n)
	}
	leave(threads)

	// Eight rows are mirrored at a time, so that each line is written in one go.
	for top := 0; top < n; top += 8 {
		for i := top + 1; i < n; i++ {
			row, column := G[i*n+top:i*n+min(top+8, i)], G[top*n+i:]
			for j := range row {
				row[j] = column[j*n]
			}
		}
	}
}
