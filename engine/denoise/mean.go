package denoise

import (
	"slices"

	"example.com/cksvd/blas"
)

// ones turns sums and offsets into the vector kernels' products.
var ones = slices.Repeat([]float32{1}, 256)

func mean(values []float32) float64 {
	var sum float64
	for run := range slices.Chunk(values, len(ones)) {
		sum += float64(blas.Dot(run, ones[:len(run)]))
	}
	return sum / float64(len(values))
}

// center subtracts the mean of the values that are not missing, and returns it.
func center(values []float32) float32 {
	m := float32(mean(values))
	if isNaN(m) {
		var sum, count float32
		for _, v := range values {
			if !isNaN(v) {
				sum, count = sum+v, count+1
			}
		}
		m = sum / count
	}
	raise(values, -m)
	return m
}

func raise(values []float32, by float32) {
	for run := range slices.Chunk(values, len(ones)) {
		blas.Axpy(by, ones[:len(run)], run)
	}
}

func fill(values []float32, v float32) {
	for i := range values {
		values[i] = v
	}
}
