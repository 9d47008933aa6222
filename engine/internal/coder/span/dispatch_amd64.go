//go:build !noasm

package span

import (
	"unsafe"

	"example.com/cksvd/blas"
)

var avx2 = blas.Tier() == "avx2"

// These make the compiler write the offsets of their fields to go_asm.h.
type (
	pursuit32 Pursuit[float32]
	pursuit64 Pursuit[float64]
	path32    Path[float32]
	path64    Path[float64]
)

func data[T blas.Float](x []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(x)) }

func pursue[T blas.Float](p, other *Pursuit[T]) {
	a, b := unsafe.Pointer(p), unsafe.Pointer(other)
	switch single := sizeOf[T]() == 4; {
	case !avx2:
		plainPursue(p, other)
	case single && p.recursive:
		ormp32((*pursuit32)(a), (*pursuit32)(b))
	case single:
		omp32((*pursuit32)(a), (*pursuit32)(b))
	case p.recursive:
		ormp64((*pursuit64)(a), (*pursuit64)(b))
	default:
		omp64((*pursuit64)(a), (*pursuit64)(b))
	}
}

func substitute[T blas.Float](p *Pursuit[T]) {
	switch {
	case !avx2:
		plainSubstitute(p)
	case sizeOf[T]() == 4:
		substitute32((*pursuit32)(unsafe.Pointer(p)))
	default:
		substitute64((*pursuit64)(unsafe.Pointer(p)))
	}
}

func turn[T blas.Float](p *Path[T], base []T, s int, scale, along, lean T) int {
	switch {
	case !avx2:
		return plainTurn(p, base, s, scale, along, lean)
	case sizeOf[T]() == 4:
		return turn32((*path32)(unsafe.Pointer(p)), data(base), s, float32(scale), float32(along), float32(lean))
	}
	return turn64((*path64)(unsafe.Pointer(p)), data(base), s, float64(scale), float64(along), float64(lean))
}

func descend[T blas.Float](c, row, penalty []T, step, lambda T) int {
	switch {
	case !avx2:
		return plainDescend(c, row, penalty, step, lambda)
	case sizeOf[T]() == 4:
		return descend32(data(c), data(row), data(penalty), len(c), tagMask[T](len(c)), float32(step), float32(lambda))
	}
	return descend64(data(c), data(row), data(penalty), len(c), tagMask[T](len(c)), float64(step), float64(lambda))
}

func rank(ranks, index []int32) {
	if avx2 {
		rank32(ranks, index)
	} else {
		plainRank(ranks, index)
	}
}

func quantise[T blas.Float](to []int16, from []T, scale T) {
	switch {
	case !avx2:
		plainQuantise(to, from, scale)
	case sizeOf[T]() == 4:
		quantise32(&to[0], data(from), len(to), float32(scale))
	default:
		quantise64(&to[0], data(from), len(to), float64(scale))
	}
}

func shortlist(found []int32, scores, base, rows []int16, index []int32, weight []int16, window int16, next *int16) int {
	if avx2 {
		return shortlist16(found, scores, base, rows, index, weight, window, next)
	}
	return plainShortlist(found, scores, base, rows, index, weight, window)
}

// fetch starts to bring row[index[j]] into the cache, for each j.
func fetch[T blas.Float](row []T, index []int32) {
	if sizeOf[T]() == 4 {
		fetch32(data(row), index)
	} else {
		fetch64(data(row), index)
	}
}

//go:noescape
func fetch32(row unsafe.Pointer, index []int32)

//go:noescape
func fetch64(row unsafe.Pointer, index []int32)

//go:noescape
func quantise32(to *int16, from unsafe.Pointer, n int, scale float32)

//go:noescape
func quantise64(to *int16, from unsafe.Pointer, n int, scale float64)

//go:noescape
func shortlist16(found []int32, scores, base, rows []int16, index []int32, weight []int16, window int16, next *int16) int

//go:noescape
func rank32(ranks, index []int32)

//go:noescape
func omp32(p, other *pursuit32)

//go:noescape
func omp64(p, other *pursuit64)

//go:noescape
func ormp32(p, other *pursuit32)

//go:noescape
func ormp64(p, other *pursuit64)

//go:noescape
func substitute32(p *pursuit32)

//go:noescape
func substitute64(p *pursuit64)

//go:noescape
func turn32(p *path32, base unsafe.Pointer, s int, scale, along, lean float32) int

//go:noescape
func turn64(p *path64, base unsafe.Pointer, s int, scale, along, lean float64) int

//go:noescape
func descend32(c, row, penalty unsafe.Pointer, width, tagMask int, step, lambda float32) int

//go:noescape
func descend64(c, row, penalty unsafe.Pointer, width, tagMask int, step, lambda float64) int
