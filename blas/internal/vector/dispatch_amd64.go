//go:build !noasm

package vector

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

// AVX2 says whether the assembly is in use.
var AVX2 = cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.BMI1)

// single is a constant in each instantiation, so its branches cost nothing.
func single[T float]() bool { return unsafe.Sizeof(T(0)) == 4 }

func data[T any](x []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(x)) }

func Dot[T float](x, y []T) T {
	reads(x)
	reads(y)
	switch {
	case !AVX2:
		return plainDot(x, y)
	case single[T]():
		return T(dot32(data(x), data(y), len(x)))
	}
	return T(dot64(data(x), data(y), len(x)))
}

func SumSquares[T float](x []T) float64 {
	reads(x)
	switch {
	case !AVX2:
		return plainSumSquares(x)
	case single[T]():
		return sumSquares32(data(x), len(x))
	}
	return sumSquares64(data(x), len(x))
}

func Axpy[T float](a T, x, y []T) {
	reads(x)
	writes(y)
	switch {
	case !AVX2:
		plainAxpy(a, x, y)
	case single[T]():
		axpy32(float32(a), data(x), data(y), len(x))
	default:
		axpy64(float64(a), data(x), data(y), len(x))
	}
}

func Scale[T float](a T, x, y []T) {
	reads(x)
	writes(y)
	switch {
	case !AVX2:
		plainScale(a, x, y)
	case single[T]():
		scale32(float32(a), data(x), data(y), len(x))
	default:
		scale64(float64(a), data(x), data(y), len(x))
	}
}

func Residual[T float](r, y, D []T, index []int32, value []T) float64 {
	reads(y)
	reads(value)
	readsRows(D, index, len(y))
	writes(r)
	if !AVX2 {
		return plainResidual(r, y, D, index, value)
	}
	if single[T]() {
		return residual32(data(r), data(y), len(y), data(D), data(index), data(value), len(index))
	}
	return residual64(data(r), data(y), len(y), data(D), data(index), data(value), len(index))
}

func Scatter[T float](Z []float64, r []T, index []int32, weight []float64) {
	reads(r)
	reads(weight)
	writesRows(Z, index, len(r))
	if !AVX2 {
		plainScatter(Z, r, index, weight)
		return
	}
	if single[T]() {
		scatter32(data(Z), data(r), len(r), data(index), data(weight), len(index))
	} else {
		scatter64(data(Z), data(r), len(r), data(index), data(weight), len(index))
	}
}

func ScatterRounded[T float](Z []int64, r []T, index []int32, weight []float64) {
	reads(r)
	reads(weight)
	writesRows(Z, index, len(r))
	switch {
	case !AVX2:
		plainScatterRounded(Z, r, index, weight)
	case single[T]():
		scatterRounded32(data(Z), data(r), len(r), data(index), data(weight), len(index))
	default:
		scatterRounded64(data(Z), data(r), len(r), data(index), data(weight), len(index))
	}
}

// Prefetch starts to bring x into the cache.
func Prefetch[T float](x []T) { prefetch32(data(x), len(x)*int(unsafe.Sizeof(T(0))/4)) }
