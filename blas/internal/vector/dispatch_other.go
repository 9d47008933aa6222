//go:build !amd64 || noasm

package vector

// AVX2 says whether the assembly is in use.
const AVX2 = false

func Dot[T float](x, y []T) T           { return plainDot(x, y) }
func SumSquares[T float](x []T) float64 { return plainSumSquares(x) }
func Axpy[T float](a T, x, y []T)       { plainAxpy(a, x, y) }
func Scale[T float](a T, x, y []T)      { plainScale(a, x, y) }

func Residual[T float](r, y, D []T, index []int32, value []T) float64 {
	return plainResidual(r, y, D, index, value)
}

func Scatter[T float](Z []float64, r []T, index []int32, weight []float64) {
	plainScatter(Z, r, index, weight)
}

func ScatterRounded[T float](Z []int64, r []T, index []int32, weight []float64) {
	plainScatterRounded(Z, r, index, weight)
}

func Prefetch[T float]([]T) {}
