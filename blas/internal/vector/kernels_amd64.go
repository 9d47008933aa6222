//go:build !noasm

// Package vector is the assembly of packages blas and cast, which state the kernels' contracts. A package
// that calls C cannot hold any.
package vector

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

// AVX2 says whether the kernels may be called.
var AVX2 = cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.BMI1)

//go:noescape
func Dot32(x, y unsafe.Pointer, n int) float32

//go:noescape
func Dot64(x, y unsafe.Pointer, n int) float64

//go:noescape
func SumSquares32(x unsafe.Pointer, n int) float64

//go:noescape
func SumSquares64(x unsafe.Pointer, n int) float64

//go:noescape
func Axpy32(a float32, x, y unsafe.Pointer, n int)

//go:noescape
func Axpy64(a float64, x, y unsafe.Pointer, n int)

//go:noescape
func Scale32(a float32, x, y unsafe.Pointer, n int)

//go:noescape
func Scale64(a float64, x, y unsafe.Pointer, n int)

//go:noescape
func Residual32(r, y unsafe.Pointer, n int, D, index, value unsafe.Pointer, count int) float64

//go:noescape
func Residual64(r, y unsafe.Pointer, n int, D, index, value unsafe.Pointer, count int) float64

//go:noescape
func Scatter32(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)

//go:noescape
func Scatter64(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)

//go:noescape
func ScatterRounded32(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)

//go:noescape
func ScatterRounded64(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)

//go:noescape
func Prefetch32(x unsafe.Pointer, n int)

//go:noescape
func Cast32(to, from unsafe.Pointer, n int)

//go:noescape
func Cast64(to, from unsafe.Pointer, n int)
