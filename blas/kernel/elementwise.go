package kernel

import (
	"math"

	"example.com/cksvd/blas"
)

// ScaleEach sets to[k] = factor·x[k]·scale[k]. The slices have the same Width, and to may be x.
func ScaleEach[T blas.Float](to, x, scale []T, factor T) {
	if len(x) != len(to) || len(scale) != len(to) || len(to) != Width[T](len(to)) {
		panic(badWidth)
	}
	tier[T]().scaleEach(to, x, scale, factor)
}

func plainScaleEach[T blas.Float](to, x, scale []T, factor T) {
	for k, s := range scale {
		to[k] = x[k] * s * factor
	}
}

// InverseRoots replaces each of a Width of numbers by 1/√x, or by 0 unless it is above least.
// It returns 1/√ of the smallest, counted as no less than least.
func InverseRoots[T blas.Float](x []T, least T) T {
	if len(x) != Width[T](len(x)) {
		panic(badWidth)
	}
	return tier[T]().inverseRoots(x, least)
}

func plainInverseRoots[T blas.Float](x []T, least T) (largest T) {
	for k, v := range x {
		x[k] = 1 / T(math.Sqrt(float64(max(v, least))))
		if largest = max(largest, x[k]); v <= least {
			x[k] = 0
		}
	}
	return largest
}

// FirstStrong returns the place of the first correlation whose Strength is at least bar, or len(c). It passes over NaN.
func FirstStrong[T blas.Float](c []T, bar T, positive bool) int {
	signs := signsOf[T](positive)
	k := tier[T]().firstStrong(c, bar, signs)
	if (len(c)-k)*sizeOf[T]() < vectorBytes { // it may have stopped short of a ragged end
		k += plainFirstStrong(c[k:], bar, signs)
	}
	return k
}

func plainFirstStrong[T blas.Float](c []T, bar, signs T) int {
	below := -bar
	if onlyPositive(signs) {
		below = T(math.NaN())
	}
	for k, v := range c {
		if v >= bar || v <= below {
			return k
		}
	}
	return len(c)
}
