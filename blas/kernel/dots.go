package kernel

import "example.com/cksvd/blas"

// DotRows and DotColumns are the shape of the tile that Dots fills.
const DotRows, DotColumns = 3, 4

// Dots sets sums[i·DotColumns + j] to the inner product of the n numbers from a[i·aStride] on with those from
// b[start[j]] on. It packs nothing, so the rows of b may lie anywhere. Every sum adds its terms in the same order.
func Dots[T blas.Float](sums, a []T, aStride int, b []T, start []int, n int) {
	for _, at := range start[:DotColumns] {
		_ = b[at : at+n]
	}
	tier[T]().dots(sums[:DotRows*DotColumns], a[:(DotRows-1)*aStride+n], aStride, b, start, n)
}

func plainDots[T blas.Float](sums, a []T, aStride int, b []T, start []int, n int) {
	clear(sums)
	for i := range DotRows {
		for j, at := range start {
			for t, v := range b[at:][:n] {
				sums[i*DotColumns+j] += a[i*aStride+t] * v
			}
		}
	}
}
