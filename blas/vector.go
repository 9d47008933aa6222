package blas

import (
	"unsafe"

	"example.com/cksvd/blas/internal/portable"
	"example.com/cksvd/blas/internal/vector"
)

const (
	badLength = "blas: lengths do not match"
	badIndex  = "blas: row index out of range"
)

// Tier names the kernels in use: "avx2" or "portable".
func Tier() string {
	if vector.AVX2 {
		return "avx2"
	}
	return "portable"
}

// single is a constant in each instantiation, so its branches cost nothing.
func single[T Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

// short reports whether plain Go is done with x sooner than a call into C.
func short[T Float](x []T) bool { return !vector.AVX2 && len(x) < 48 }

func data[T any](x []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(x)) }

// Dot returns xᵀy.
func Dot[T Float](x, y []T) T {
	sameLength(x, y)
	reads(x)
	reads(y)
	switch {
	case short(x):
		return plainDot(x, y)
	case !vector.AVX2:
		return portable.Dot(x, y)
	case single[T]():
		return T(vector.Dot32(data(x), data(y), len(x)))
	}
	return T(vector.Dot64(data(x), data(y), len(x)))
}

// SumSquares returns xᵀx, summed in float64. NaN and Inf propagate.
func SumSquares[T Float](x []T) float64 {
	reads(x)
	switch {
	case short(x):
		return plainSumSquares(x)
	case !vector.AVX2:
		return portable.SumSquares(x)
	case single[T]():
		return vector.SumSquares32(data(x), len(x))
	}
	return vector.SumSquares64(data(x), len(x))
}

// Axpy adds a·x to y.
func Axpy[T Float](a T, x, y []T) {
	sameLength(x, y)
	reads(x)
	writes(y)
	switch {
	case short(x):
		plainAxpy(a, x, y)
	case !vector.AVX2:
		portable.Axpy(a, x, y)
	case single[T]():
		vector.Axpy32(float32(a), data(x), data(y), len(x))
	default:
		vector.Axpy64(float64(a), data(x), data(y), len(x))
	}
}

// Scale sets y = a·x. y may be x.
func Scale[T Float](a T, x, y []T) {
	sameLength(x, y)
	reads(x)
	writes(y)
	switch {
	case short(x):
		plainScale(a, x, y)
	case !vector.AVX2:
		portable.Scale(a, x, y)
	case single[T]():
		vector.Scale32(float32(a), data(x), data(y), len(x))
	default:
		vector.Scale64(float64(a), data(x), data(y), len(x))
	}
}

// Residual sets r = y − Σⱼ value[j]·D[index[j]], where D has rows of len(y), and
// returns rᵀr, summed in float64. r may be y.
func Residual[T Float](r, y, D []T, index []int32, value []T) float64 {
	sameLength(r, y)
	sameLength(index, value)
	checkRows(index, len(y), len(D))
	reads(y)
	reads(value)
	readsRows(D, index, len(y))
	writes(r)
	switch {
	case !vector.AVX2:
		return portable.Residual(r, y, D, index, value)
	case single[T]():
		return vector.Residual32(data(r), data(y), len(y), data(D), data(index), data(value), len(index))
	}
	return vector.Residual64(data(r), data(y), len(y), data(D), data(index), data(value), len(index))
}

// Scatter adds weight[j]·r to Z[index[j]] for each j, where Z has rows of len(r).
func Scatter[T Float](Z []float64, r []T, index []int32, weight []float64) {
	sameLength(index, weight)
	checkRows(index, len(r), len(Z))
	reads(r)
	reads(weight)
	writesRows(Z, index, len(r))
	switch {
	case !vector.AVX2:
		portable.Scatter(Z, r, index, weight)
	case single[T]():
		vector.Scatter32(data(Z), data(r), len(r), data(index), data(weight), len(index))
	default:
		vector.Scatter64(data(Z), data(r), len(r), data(index), data(weight), len(index))
	}
}

// ScatterRounded is Scatter with each term, which must lie within ±2⁵¹, rounded to an
// integer. Its sums do not depend on the order of the terms.
func ScatterRounded[T Float](Z []int64, r []T, index []int32, weight []float64) {
	sameLength(index, weight)
	checkRows(index, len(r), len(Z))
	reads(r)
	reads(weight)
	writesRows(Z, index, len(r))
	switch {
	case !vector.AVX2:
		portable.ScatterRounded(Z, r, index, weight)
	case single[T]():
		vector.ScatterRounded32(data(Z), data(r), len(r), data(index), data(weight), len(index))
	default:
		vector.ScatterRounded64(data(Z), data(r), len(r), data(index), data(weight), len(index))
	}
}

func sameLength[A, B any](a []A, b []B) {
	if len(a) != len(b) {
		panic(badLength)
	}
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
func Prefetch[T Float](x []T) {
	if vector.AVX2 {
		vector.Prefetch32(data(x), len(x)*int(unsafe.Sizeof(T(0))/4))
	}
}
