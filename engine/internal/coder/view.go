package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
)

// A view is the dictionary as one sample sees it. To a sample with missing cells, the atoms
// are cut down to the cells that it has and brought back to norm 1. The coders read only
// a few rows of the Gram matrix, so a view computes those when they are asked for.
type view[T blas.Float] struct {
	_ dense.Padding

	dictionary *gramDictionary[T]
	penalty    []T // what ‖x‖₁ charges for each atom

	partial          bool // the rest holds only then
	present, missing []int32
	// subtracts says that the missing cells are so few and hold so little of each atom that it is
	// quicker, and as exact, to take their terms from the whole atoms' sums.
	subtracts          bool
	scale              []T // 1 / each unit atom's norm on the cells present, or 0 if it has none there
	scaledPenalty      []T
	row, weight, value []T
	zeros, ones        []T

	_ dense.Padding
}

// newView can see samples with missing cells only if masked.
func newView[T blas.Float](d *gramDictionary[T], masked bool) *view[T] {
	v := &view[T]{dictionary: d, penalty: d.penalty}
	if masked {
		d.keepColumns()
		v.present, v.missing, v.weight = dense.Aligned[int32](d.dim), dense.Aligned[int32](d.dim), dense.Aligned[T](d.dim)
		for _, row := range []*[]T{&v.scale, &v.scaledPenalty, &v.row, &v.value, &v.zeros} {
			*row = dense.Aligned[T](d.width)
		}
		v.ones = slices.Repeat([]T{1}, d.width)
	}
	return v
}

// see turns to a sample whose missing cells are NaN, or to a complete one if y is nil.
func (v *view[T]) see(y []T) {
	d := v.dictionary
	if v.partial, v.penalty = y != nil, d.penalty; !v.partial {
		return
	}
	present, missing, n := v.present[:d.dim], v.missing[:d.dim], 0
	for i, cell := range y {
		present[n], missing[i-n] = int32(i), int32(i)
		n += isNumber(cell)
	}
	v.present, v.missing = present[:n], missing[:d.dim-n]

	least := kernel.Noise[T]() * kernel.Noise[T]()
	findScale := func(base []T, cells []int32, weight T) (largest T) {
		for j := range cells {
			v.weight[j] = weight
		}
		blas.Residual(v.scale, base, d.squares, cells, v.weight[:len(cells)])
		return kernel.InverseRoots(v.scale, least)
	}
	if v.subtracts = len(v.missing) <= d.dim/4 && findScale(v.ones, v.missing, 1) <= math.Sqrt2; !v.subtracts {
		findScale(v.zeros, v.present, -1)
	}
	v.penalty = v.scaledPenalty
	kernel.ScaleEach(v.penalty, d.penalty, v.scale, 1)
}

// isNumber is 0 for NaN and otherwise 1, with no branch for a random mask to mispredict.
func isNumber[T blas.Float](x T) int {
	const leastNaN = 0x7ff<<52 + 1
	return int((math.Float64bits(float64(x))&^(1<<63) - leastNaN) >> 63)
}

// fillMissing copies y with zeros in place of NaN, and counts the other cells.
func fillMissing[T blas.Float](to, y []T) (present int) {
	for i, cell := range y {
		keep := isNumber(cell)
		to[i] = T(math.Float64frombits(math.Float64bits(float64(cell)) & -uint64(keep)))
		present += keep
	}
	return present
}

// rank is the most atoms that can be independent.
func (v *view[T]) rank() int {
	if v.partial {
		return min(v.dictionary.atoms, len(v.present))
	}
	return v.dictionary.rank()
}

// adapt turns correlations with the dictionary's unit atoms into those with the view's.
func (v *view[T]) adapt(correlations []T) []T {
	if v.partial {
		kernel.ScaleEach(correlations, correlations, v.scale, 1)
	}
	return correlations
}

// gramRow is valid until the next call.
func (v *view[T]) gramRow(k int) []T {
	d := v.dictionary
	if !v.partial {
		return d.demandRow(k)
	}
	base, cells, sign := v.zeros, v.present, T(-1)
	if v.subtracts {
		base, cells, sign = d.demandRow(k), v.missing, 1
	}
	atom := d.unitAtom(k)
	for j, i := range cells {
		v.weight[j] = sign * atom[i]
	}
	blas.Residual(v.row, base, d.columns, cells, v.weight[:len(cells)])
	kernel.ScaleEach(v.row, v.row, v.scale, v.scale[k])
	v.row[k] = 1
	return v.row
}

// residual sets r to what a code leaves of y, with zeros in the missing cells, and returns rᵀr.
func (v *view[T]) residual(r, y []T, index []int32, value []T) float64 {
	if !v.partial {
		return blas.Residual(r, y, v.dictionary.unit, index, value)
	}
	for j, k := range index {
		v.value[j] = value[j] * v.scale[k]
	}
	blas.Residual(r, y, v.dictionary.unit, index, v.value[:len(index)])
	for _, i := range v.missing {
		r[i] = 0
	}
	return blas.SumSquares(r)
}
