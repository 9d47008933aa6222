package bytedot

import (
	"math"
	"unsafe"

	"example.com/cksvd/blas"
)

const (
	bias, largestEntry = 32, 31
	// aimedNorm leaves room for rounding to lengthen a vector.
	aimedNorm = 176
)

// Round sets vector i to the direction of v, whose squared norm is energy. Its norm is 0, or within 2^±100.
func Round[T blas.Float](r Rows, i int, v []T, energy float64) {
	row := r.Row(i)
	if energy == 0 {
		clear(row)
		return
	}
	entries, whole := view[byte](row[1:][:r.depth]), len(v)/8*8
	var tail [8]T
	copy(tail[:], v[whole:])
	for scale := T(min(aimedNorm/math.Sqrt(energy), largestEntry/float64(Largest(v)))); ; scale *= 0.95 {
		sum, squares, own := rounderOf[T]().round(entries, v[:whole], scale)
		a, b, c := plainRound(entries[whole:], tail[:len(entries)-whole], scale)
		// Those sums are of the entries with their bias.
		sum -= bias*len(entries) - a
		if squares += b - 2*bias*sum - bias*bias*len(entries); squares <= math.MaxInt16 {
			row[0] = int32(uint16(-(own + c + bias*sum + bias*bias/2*len(entries))))
			row[r.depth+1] = int32(math.Float32bits(float32(1 / math.Sqrt(float64(max(squares, 1))))))
			return
		}
	}
}

// Distance is how far vector i lies from v, which it was rounded from, with both at norm 1. A cosine is off by no more than the sum of its two.
func Distance[T blas.Float](r Rows, i int, v []T, energy float64) float64 {
	if energy == 0 {
		return 0
	}
	row, product := r.Row(i), 0.0
	for j, entry := range view[byte](row[1:][:r.depth])[:len(v)] {
		product += float64(int(entry)-bias) * float64(v[j])
	}
	// This covers the rounding of the norms, and of a cosine, to float32.
	const slack = 1e-6
	return math.Sqrt(max(2-2*product*float64(view[float32](row)[r.depth+1])/math.Sqrt(energy), 0) + slack)
}

// Largest is the largest magnitude in v, which has no NaN.
func Largest[T blas.Float](v []T) T { return rounderOf[T]().largest(v) }

// A rounder is the kernels of one precision.
type rounder[T blas.Float] struct {
	largest func(v []T) T
	round   func(entries []byte, v []T, scale T) (sum, squares, own int)
}

var single, double = rounder[float32]{plainLargest[float32], plainRound[float32]}, rounder[float64]{plainLargest[float64], plainRound[float64]}

func rounderOf[T blas.Float]() *rounder[T] {
	if unsafe.Sizeof(T(0)) == 4 {
		return (*rounder[T])(unsafe.Pointer(&single))
	}
	return (*rounder[T])(unsafe.Pointer(&double))
}

func plainLargest[T blas.Float](v []T) (most T) {
	for _, x := range v {
		if size := T(math.Abs(float64(x))); size > most {
			most = size
		}
	}
	return most
}

// plainRound sets whole pairs of words. It returns the sums of their entries, of the squares, and of the products of the first words with the second.
func plainRound[T blas.Float](entries []byte, v []T, scale T) (sum, squares, own int) {
	for j, x := range v {
		entry := int(T(scale*x) + (bias + 0.5)) //nolint:unconvert // it forbids a fused multiply-add, which would round otherwise
		if entries[j], sum, squares = byte(entry), sum+entry, squares+entry*entry; j&4 != 0 {
			own += entry * int(entries[j-4])
		}
	}
	return sum, squares, own
}
