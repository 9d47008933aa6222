package blas

import "example.com/cksvd/blas/internal/vector"

const (
	badLength = "blas: lengths do not match"
	badIndex  = "blas: row index out of range"
)

// Tier names the kernels in use: "avx2" or "go".
func Tier() string {
	if vector.AVX2 {
		return "avx2"
	}
	return "go"
}

// Dot returns xᵀy.
func Dot[T Float](x, y []T) T {
	if len(x) != len(y) {
		panic(badLength)
	}
	return vector.Dot(x, y)
}

// SumSquares returns xᵀx, summed in float64. NaN and Inf propagate.
func SumSquares[T Float](x []T) float64 { return vector.SumSquares(x) }

// Axpy adds a·x to y.
func Axpy[T Float](a T, x, y []T) {
	if len(x) != len(y) {
		panic(badLength)
	}
	vector.Axpy(a, x, y)
}

// Scale sets y = a·x. y may be x.
func Scale[T Float](a T, x, y []T) {
	if len(x) != len(y) {
		panic(badLength)
	}
	vector.Scale(a, x, y)
}

// Residual sets r = y − Σⱼ value[j]·D[index[j]], where D has rows of len(y), and
// returns rᵀr, summed in float64. r may be y.
func Residual[T Float](r, y, D []T, index []int32, value []T) float64 {
	if len(r) != len(y) || len(index) != len(value) {
		panic(badLength)
	}
	checkRows(index, len(y), len(D))
	return vector.Residual(r, y, D, index, value)
}

// Scatter adds weight[j]·r to Z[index[j]] for each j, where Z has rows of len(r).
func Scatter[T Float](Z []float64, r []T, index []int32, weight []float64) {
	if len(index) != len(weight) {
		panic(badLength)
	}
	checkRows(index, len(r), len(Z))
	vector.Scatter(Z, r, index, weight)
}

// ScatterRounded is Scatter with each term, which must lie within ±2⁵¹, rounded to an
// integer. Its sums do not depend on the order of the terms.
func ScatterRounded[T Float](Z []int64, r []T, index []int32, weight []float64) {
	if len(index) != len(weight) {
		panic(badLength)
	}
	checkRows(index, len(r), len(Z))
	vector.ScatterRounded(Z, r, index, weight)
}

// checkRows makes the bounds check that the assembly leaves out.
func checkRows(index []int32, dim, length int) {
	for _, k := range index {
		if (int(uint32(k))+1)*dim > length {
			panic(badIndex)
		}
	}
}

// Prefetch starts to bring x into the cache, and does not wait for it.
func Prefetch[T Float](x []T) { vector.Prefetch(x) }
