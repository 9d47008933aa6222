//go:build !amd64 || noasm

package vector

import "unsafe"

// AVX2 says whether the kernels may be called.
const AVX2 = false

// These only let the callers compile.
var (
	Dot32                                                    func(x, y unsafe.Pointer, n int) float32
	Dot64                                                    func(x, y unsafe.Pointer, n int) float64
	SumSquares32, SumSquares64                               func(x unsafe.Pointer, n int) float64
	Axpy32, Scale32                                          func(a float32, x, y unsafe.Pointer, n int)
	Axpy64, Scale64                                          func(a float64, x, y unsafe.Pointer, n int)
	Residual32, Residual64                                   func(r, y unsafe.Pointer, n int, D, index, value unsafe.Pointer, count int) float64
	Scatter32, Scatter64, ScatterRounded32, ScatterRounded64 func(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)
	Cast32, Cast64                                           func(to, from unsafe.Pointer, n int)
	Prefetch32                                               func(x unsafe.Pointer, n int)
)
