package store

import "math"

const (
	runs      = 256
	runValues = 1 << 20
)

// Rows are one rank's samples.
type Rows interface {
	Dim() int
	Len() int64
	Prefetch(first, n int64)
	Rows64(first int64, n int, buf []float64) []float64
}

// Digest hashes a rank's values with their places, given that its rows start at row first of a
// corpus of total rows. The sum over all ranks, modulo 2³², depends neither on how the corpus is
// split nor on how it is stored. Up to 2²⁸ values all count; beyond that, evenly spaced runs do.
func Digest(c Rows, first, total int64) uint32 {
	portion := func(run int64) int64 { return total/runs*run + total%runs*run/runs }
	runRows := int64(runValues/max(1, c.Dim()) + 1)
	buffer := make([]float64, c.Dim())
	var sum uint32
	for run := range int64(runs) {
		// The last run ends with the corpus, so that both ends count.
		begin, end := portion(run), portion(run+1)
		if run == runs-1 {
			begin = max(begin, end-runRows)
		}
		begin, end = max(begin, first), min(end, begin+runRows, first+c.Len())
		if begin < end {
			c.Prefetch(begin-first, end-begin)
		}
		for row := begin; row < end; row++ {
			sum += hashRow(row, c.Rows64(row-first, 1, buffer))
		}
	}
	return sum
}

func hashRow(row int64, values []float64) uint32 {
	const odd = 0x9e3779b97f4a7c15
	h := uint64(row+1) * odd
	for _, v := range values {
		h = (h ^ h>>32 ^ math.Float64bits(v)) * odd
	}
	return uint32((h ^ h>>32) * odd >> 32)
}
