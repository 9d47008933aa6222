package kernel

import (
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/internal/portable"
)

// table is the kernels of one CPU tier. Each one's contract is on its plain form.
type table[T blas.Float] struct {
	omp, ormp             func(p, other *Pursuit[T])
	chooseOMP, chooseORMP func(p *Pursuit[T], row []T) int
	substitute            func(p *Pursuit[T])
	advance               func(p *Path[T], base []T, s int, scale, offsetStep, slopeStep T) int
	strongest             func(c []T, tagMask int, signs T) int
	rank                  func(ranks, index []int32)
	quantise              func(to []int16, from []T, scale T)
	shortlist             func(found []int32, scores, base, rows []int16, index []int32, weight []int16, window int16, next *int16) int
	fetch                 func(row []T, index []int32) // starts to bring each row[index[j]] into the cache
	transpose             func(to []T, toStride int, from []T, fromStride, rows, columns int)
	scaleEach             func(to, x, scale []T, factor T)
	inverseRoots          func(x []T, least T) T
	firstStrong           func(c []T, bar, signs T) int
	multiply              func(c []T, cStride int, a []T, aStride, rows int, b []T, panels, depth int, add bool)
	dots                  func(sums, a []T, aStride int, b []T, start []int, n int)
}

// anyCPU is the portable tier: C for the kernels that take the time, and plain Go for the rest.
func anyCPU[T blas.Float]() table[T] {
	return table[T]{
		omp: portablePursue[T], ormp: portablePursue[T], substitute: plainSubstitute[T],
		chooseOMP: portableChoose[T], chooseORMP: portableChoose[T], scaleEach: plainScaleEach[T], inverseRoots: plainInverseRoots[T],
		advance: portableAdvance[T], strongest: plainStrongest[T], rank: portableRank,
		quantise: plainQuantise[T], shortlist: plainShortlist, fetch: func([]T, []int32) {},
		transpose: plainTranspose[T], multiply: portable.Multiply[T], dots: portable.Dots[T], firstStrong: plainFirstStrong[T],
	}
}

// The tables in use, which a tier that this CPU has replaces at start-up.
var single, double = anyCPU[float32](), anyCPU[float64]()

func tier[T blas.Float]() *table[T] {
	if sizeOf[T]() == 4 {
		return (*table[T])(unsafe.Pointer(&single))
	}
	return (*table[T])(unsafe.Pointer(&double))
}

func portableRank(ranks, index []int32) {
	if len(index) < 12 { // done sooner than a call into C
		plainRank(ranks, index)
	} else {
		portable.Rank(ranks, index)
	}
}

func portablePursue[T blas.Float](p, other *Pursuit[T]) {
	if p.runBy(portableChoose); other != nil {
		other.runBy(portableChoose)
	}
}

func portableChoose[T blas.Float](p *Pursuit[T], gramRow []T) int {
	last := max(p.size-1, 0)
	var inverse T
	if p.recursive {
		inverse = p.inverse[last]
	}
	return portable.Choose(p.c, p.distance, gramRow, p.rows, p.lower[last*p.stride:], p.size-1, p.step[last], inverse, p.noise, p.minPivot, onlyPositive(p.signs))
}

func portableAdvance[T blas.Float](p *Path[T], base []T, s int, scale, offsetStep, slopeStep T) int {
	return portable.Advance(p.offset, p.slope, p.bound, base, p.rows, p.weight[:s], scale, offsetStep, slopeStep, p.noise, p.minGap, onlyPositive(p.signs))
}
