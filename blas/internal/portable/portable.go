// Package portable is the kernels for CPUs that have no assembly tier, in vectors of 128 bits. They are
// in C because Go's compiler uses no vector instructions. Their callers check the lengths.
package portable

/*
#cgo CFLAGS: -O3
#include <math.h>
#include <stdint.h>

// The rows of a product's tile are as many as the registers allow.
#ifdef __SSE2__
#include <emmintrin.h>
#define TILE_ROWS 3
#else
#define TILE_ROWS 5
#endif

#define T float
#define WHOLE int32_t
#define N(name) name##32
#include "kernels.h"

#define T double
#define WHOLE int64_t
#define N(name) name##64
#include "kernels.h"
*/
import "C"

import "unsafe"

type float interface{ float32 | float64 }

func single[T float]() bool { return unsafe.Sizeof(T(0)) == 4 }

func first[To, From any](x []From) *To { return (*To)(unsafe.Pointer(unsafe.SliceData(x))) }
func f32[T float](x []T) *C.float      { return first[C.float](x) }
func f64[T float](x []T) *C.double     { return first[C.double](x) }
func count[T any](x []T) C.long        { return C.long(len(x)) }

// Dot is blas.Dot.
func Dot[T float](x, y []T) T {
	if single[T]() {
		return T(C.dot32(f32(x), f32(y), count(x)))
	}
	return T(C.dot64(f64(x), f64(y), count(x)))
}

// SumSquares is blas.SumSquares.
func SumSquares[T float](x []T) float64 {
	if single[T]() {
		return float64(C.sumSquares32(f32(x), count(x)))
	}
	return float64(C.sumSquares64(f64(x), count(x)))
}

// Axpy is blas.Axpy.
func Axpy[T float](a T, x, y []T) {
	if single[T]() {
		C.axpy32(C.float(a), f32(x), f32(y), count(x))
	} else {
		C.axpy64(C.double(a), f64(x), f64(y), count(x))
	}
}

// Scale is blas.Scale.
func Scale[T float](a T, x, y []T) {
	if single[T]() {
		C.scale32(C.float(a), f32(x), f32(y), count(x))
	} else {
		C.scale64(C.double(a), f64(x), f64(y), count(x))
	}
}

// Residual is blas.Residual.
func Residual[T float](r, y, D []T, index []int32, value []T) float64 {
	if single[T]() {
		return float64(C.residual32(f32(r), f32(y), count(y), f32(D), first[C.int32_t](index), f32(value), count(index)))
	}
	return float64(C.residual64(f64(r), f64(y), count(y), f64(D), first[C.int32_t](index), f64(value), count(index)))
}

// Scatter is blas.Scatter.
func Scatter[T float](Z []float64, r []T, index []int32, weight []float64) {
	if single[T]() {
		C.scatter32(f64(Z), f32(r), count(r), first[C.int32_t](index), f64(weight), count(index))
	} else {
		C.scatter64(f64(Z), f64(r), count(r), first[C.int32_t](index), f64(weight), count(index))
	}
}

// ScatterRounded is blas.ScatterRounded.
func ScatterRounded[T float](Z []int64, r []T, index []int32, weight []float64) {
	if single[T]() {
		C.scatterRounded32(first[C.int64_t](Z), f32(r), count(r), first[C.int32_t](index), f64(weight), count(index))
	} else {
		C.scatterRounded64(first[C.int64_t](Z), f64(r), count(r), first[C.int32_t](index), f64(weight), count(index))
	}
}

// Multiply sets c to the product of some rows of a with some panels of b, or adds that to it.
// A panel is depth cache lines, each with one number for each of the panel's columns.
func Multiply[T float](c []T, cStride int, a []T, aStride, rows int, b []T, panels, depth int, add bool) {
	if single[T]() {
		C.multiply32(f32(c), C.long(cStride), f32(a), C.long(aStride), C.long(rows), f32(b), C.long(panels), C.long(depth), C._Bool(add))
	} else {
		C.multiply64(f64(c), C.long(cStride), f64(a), C.long(aStride), C.long(rows), f64(b), C.long(panels), C.long(depth), C._Bool(add))
	}
}

// Dots is kernel's plainDots.
func Dots[T float](sums, a []T, aStride int, b []T, start []int, n int) {
	if single[T]() {
		C.dots32(f32(sums), f32(a), C.long(aStride), f32(b), first[C.long](start), C.long(n))
	} else {
		C.dots64(f64(sums), f64(a), C.long(aStride), f64(b), first[C.long](start), C.long(n))
	}
}

// Choose is kernel's plainChoose. An inverse of 0 keeps the distances as they are.
func Choose[T float](c, distance, base, rows, weight []T, last int, step, inverse, noise, minPivot T, positive bool) int {
	if single[T]() {
		return int(C.choose32(f32(c), f32(distance), count(c), f32(base), f32(rows), f32(weight), C.long(last), C.float(step), C.float(inverse), C.float(noise), C.float(minPivot), C._Bool(positive)))
	}
	return int(C.choose64(f64(c), f64(distance), count(c), f64(base), f64(rows), f64(weight), C.long(last), C.double(step), C.double(inverse), C.double(noise), C.double(minPivot), C._Bool(positive)))
}

// Advance is kernel's plainAdvance.
func Advance[T float](offset, slope, bound, base, rows, weight []T, scale, offsetStep, slopeStep, noise, minGap T, positive bool) int {
	if single[T]() {
		return int(C.advance32(f32(offset), f32(slope), f32(bound), count(bound), f32(base), f32(rows), count(offset), f32(weight), count(weight),
			C.float(scale), C.float(offsetStep), C.float(slopeStep), C.float(noise), C.float(minGap), C._Bool(positive)))
	}
	return int(C.advance64(f64(offset), f64(slope), f64(bound), count(bound), f64(base), f64(rows), count(offset), f64(weight), count(weight),
		C.double(scale), C.double(offsetStep), C.double(slopeStep), C.double(noise), C.double(minGap), C._Bool(positive)))
}
