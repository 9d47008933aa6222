package blas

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
