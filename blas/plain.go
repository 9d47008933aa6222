package blas

import "math"

func plainDot[T Float](x, y []T) T {
	var sum T
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

func plainSumSquares[T Float](x []T) float64 {
	var sum float64
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	return sum
}

func plainAxpy[T Float](a T, x, y []T) {
	for i, v := range x {
		y[i] += a * v
	}
}

func plainScale[T Float](a T, x, y []T) {
	for i, v := range x {
		y[i] = a * v
	}
}

func plainResidual[T Float](r, y, D []T, index []int32, value []T) float64 {
	copy(r, y)
	for j, k := range index {
		plainAxpy(-value[j], D[int(k)*len(y):][:len(y)], r)
	}
	return plainSumSquares(r)
}

func plainScatter[T Float](Z []float64, r []T, index []int32, weight []float64) {
	for j, k := range index {
		row, w := Z[int(k)*len(r):][:len(r)], weight[j]
		for i, v := range r {
			row[i] += w * float64(v)
		}
	}
}

// plainScatterRounded is Scatter with each term, which must be within ±2⁵¹, rounded to an integer.
func plainScatterRounded[T Float](Z []int64, r []T, index []int32, weight []float64) {
	// Adding this leaves the rounded term in the low bits.
	const shift = 0x1.8p52
	for j, k := range index {
		row, w := Z[int(k)*len(r):][:len(r)], weight[j]
		for i, v := range r {
			row[i] += int64(math.Float64bits(math.FMA(w, float64(v), shift)) - math.Float64bits(shift))
		}
	}
}
