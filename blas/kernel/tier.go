package kernel

import (
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel/portable"
)

// table is the kernels of one CPU tier. Each one's contract is on its plain form.
type table[T blas.Float] struct {
	omp, ormp             func(p, other *Pursuit[T])
	chooseOMP, chooseORMP func(p *Pursuit[T], row []T) int
	substitute            func(p *Pursuit[T])
	advance               func(p *Path[T], base []T, s int, scale, offsetStep, slopeStep T) int
	descend               func(c, row, penalty []T, tagMask int, step, lambda, signs T) int
	rank                  func(ranks, index []int32)
	quantise              func(to []int16, from []T, scale T)
	shortlist             func(found []int32, scores, base, rows []int16, index []int32, weight []int16, window int16, next *int16) int
	fetch                 func(row []T, index []int32) // starts to bring each row[index[j]] into the cache
	transpose             func(to []T, toStride int, from []T, fromStride, rows, columns int)
	scaleEach             func(to, x, scale []T, factor T)
	inverseRoots          func(x []T, least T) T
	multiply              func(c []T, cStride int, a []T, aStride, rows int, b []T, panels, depth int, add bool)
}

func plain[T blas.Float]() table[T] {
	return table[T]{
		omp: plainPursue[T], ormp: plainPursue[T], substitute: plainSubstitute[T],
		chooseOMP: plainChoose[T], chooseORMP: plainChoose[T], scaleEach: plainScaleEach[T], inverseRoots: plainInverseRoots[T],
		advance: plainAdvance[T], descend: plainDescend[T], rank: plainRank,
		quantise: plainQuantise[T], shortlist: plainShortlist, fetch: func([]T, []int32) {},
		transpose: plainTranspose[T], multiply: portable.Multiply[T],
	}
}

// The tables in use, which a tier that this CPU has replaces at start-up.
var single, double = plain[float32](), plain[float64]()

func tier[T blas.Float]() *table[T] {
	if sizeOf[T]() == 4 {
		return (*table[T])(unsafe.Pointer(&single))
	}
	return (*table[T])(unsafe.Pointer(&double))
}
