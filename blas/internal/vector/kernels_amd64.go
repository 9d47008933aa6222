//go:build !noasm

package vector

import "unsafe"

//go:noescape
func dot32(x, y unsafe.Pointer, n int) float32

//go:noescape
func dot64(x, y unsafe.Pointer, n int) float64

//go:noescape
func sumSquares32(x unsafe.Pointer, n int) float64

//go:noescape
func sumSquares64(x unsafe.Pointer, n int) float64

//go:noescape
func axpy32(a float32, x, y unsafe.Pointer, n int)

//go:noescape
func axpy64(a float64, x, y unsafe.Pointer, n int)

//go:noescape
func scale32(a float32, x, y unsafe.Pointer, n int)

//go:noescape
func scale64(a float64, x, y unsafe.Pointer, n int)

//go:noescape
func residual32(r, y unsafe.Pointer, n int, D, index, value unsafe.Pointer, count int) float64

//go:noescape
func residual64(r, y unsafe.Pointer, n int, D, index, value unsafe.Pointer, count int) float64

//go:noescape
func scatter32(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)

//go:noescape
func scatter64(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)

//go:noescape
func scatterRounded32(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)

//go:noescape
func scatterRounded64(Z, r unsafe.Pointer, n int, index, weight unsafe.Pointer, count int)

//go:noescape
func prefetch32(x unsafe.Pointer, n int)
