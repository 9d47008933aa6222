package coder

import (
	"math"
	"unsafe"

	"example.com/cksvd/blas"
)

// measure returns a power of two that brings y to a norm near 1 with no
// rounding, and the squared norm of y so scaled. If y is not finite, the power is tiny.
func measure[T blas.Float](y []T) (scale, energy float64) {
	energy = blas.SumSquares(y)
	if unsafe.Sizeof(y[0]) == 4 || math.IsNaN(energy) {
		scale = powerOfTwo(-exponent(energy)>>1, 126)
		return scale, energy * scale * scale
	}
	if energy > 1e-280 && energy < 1e280 {
		scale = powerOfTwo(-exponent(energy)>>1, 1022)
		return scale, energy * scale * scale
	}
	// The squares themselves left the range of float64.
	var largest T
	for _, v := range y {
		largest = max(largest, v, -v)
	}
	scale, energy = powerOfTwo(-exponent(float64(largest)), 1022), 0
	for _, v := range y {
		scaled := float64(v) * scale
		energy += scaled * scaled
	}
	return scale, energy
}

// exponent is ⌊log₂ x⌋ for a positive, normal x.
func exponent(x float64) int { return int(math.Float64bits(x)>>52) - 1023 }

// powerOfTwo is 2ⁿ, with n held within ±limit.
func powerOfTwo(n, limit int) float64 {
	return math.Float64frombits(uint64(1023+min(max(n, -limit), limit)) << 52)
}
