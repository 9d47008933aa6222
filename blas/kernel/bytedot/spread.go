package bytedot

import (
	"math"
	"math/bits"

	"example.com/cksvd/blas"
)

// Spread sets to, which may be v, to a fixed rotation of v. That keeps all cosines, and shares a large entry
// among the others, which rounding would else turn to zeros.
func Spread[T blas.Float](to, v []T) {
	copy(to, v)
	n := 1 << (bits.Len(uint(len(v))) - 1)
	hadamard(to[:n], 1)
	hadamard(to[len(v)-n:len(v)], 2)
}

// hadamard is the orthogonal Walsh-Hadamard transform. It first flips signs as the seed says, or a flat vector would become one entry.
func hadamard[T blas.Float](v []T, seed uint64) {
	unit := T(1 / math.Sqrt(float64(len(v))))
	for j := range v {
		seed = seed*6364136223846793005 + 1442695040888963407
		v[j] *= unit * T(1-2*int(seed>>63))
	}
	for half := 1; half < len(v); half *= 2 {
		for first := 0; first < len(v); first += 2 * half {
			low, high := v[first:][:half], v[first+half:][:half]
			for j, a := range low {
				low[j], high[j] = a+high[j], a-high[j]
			}
		}
	}
}

// SpreadPays reports whether the rows of a matrix have entries so large that Spread would cut the energy of their
// rounding errors to a third. Spread also pays for rows so long that a flat one would round to zeros.
func SpreadPays[T blas.Float](rows []T, dim int) bool {
	if dim > math.MaxInt16 {
		return true
	}
	const clipped = float64(largestEntry*largestEntry) / (aimedNorm * aimedNorm)
	// These are shares of a row's energy in its largest entry. The first is about that of a normal vector.
	spread, shares, seen := max(clipped, 2*math.Log(float64(dim))/float64(dim)), 0.0, 0.0
	for ; len(rows) > 0; rows = rows[dim:] {
		if largest, energy := Largest(rows[:dim]), 0.0; largest > 0 {
			for _, x := range rows[:dim] {
				energy += float64((x / largest) * (x / largest))
			}
			shares, seen = shares+max(clipped, 1/energy), seen+1
		}
	}
	return dim > 1 && shares > seen*min(3*spread, 0.8)
}
