// Package kernel holds the coders' inner loops. Each keeps the atoms that one
// sample uses orthogonalised, not as vectors but as their inner products with
// every atom. A step is then one pass over the atoms that builds the new row
// from the Gram matrix, updates the correlations and finds the next atom.
//
// Atoms have unit norm, samples have a norm near 1, and rows are padded with
// zeros to a Width. Each pass has a plain Go form, an AVX2 form and a portable one.
package kernel

import (
	"math"
	"math/bits"

	"example.com/cksvd/blas"
)

// Noise is the rounding error to expect in a correlation, for each unit of norm
// in the sample and in its coefficients.
func Noise[T blas.Float]() T {
	if sizeOf[T]() == 4 {
		return 5e-7
	}
	return 2e-14
}

// leastPivot is the squared distance from the span below which an atom counts
// as lying in it.
func leastPivot[T blas.Float]() T {
	if sizeOf[T]() == 4 {
		return 2e-5
	}
	return 1e-12
}

// tagMask covers the low bits of a score in which the assembly counts vectors,
// so that one running maximum also tells where it was found. Scores that differ
// only there count as tied, and a tie goes to the first atom.
func tagMask[T blas.Float](width int) int {
	return 1<<bits.Len(uint(width*sizeOf[T]()/vectorBytes-1)) - 1
}

func abs[T blas.Float](x T) T { return max(x, -x) }

const badWidth = "kernel: rows differ in width"

// signsOf is the bits that the assembly clears to get from a correlation to its Strength:
// the sign bit, or none for positive codes.
func signsOf[T blas.Float](positive bool) T {
	if positive {
		return 0
	}
	return T(math.Copysign(0, -1))
}

func onlyPositive[T blas.Float](signs T) bool { return !math.Signbit(float64(signs)) }

// Strength is how far a correlation speaks for taking its atom.
func Strength[T blas.Float](c T, positive bool) T {
	if positive {
		return c
	}
	return abs(c)
}

// subtractRows takes Σⱼ weight[j]·rows[j] from row.
func subtractRows[T blas.Float](row, rows, weight []T, stride int) {
	for j, w := range weight {
		blas.Axpy(-w, rows[j*stride:][:len(row)], row)
	}
}
