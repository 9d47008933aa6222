package kernel

import (
	"unsafe"

	"example.com/cksvd/blas"
)

const (
	vectorBytes     = 32
	lineBytes       = 64
	firstLevelBytes = 32 << 10
)

type element interface{ blas.Float | int32 | int16 }

func sizeOf[T element]() int { return int(unsafe.Sizeof(T(0))) }

// Width is n rounded up to whole cache lines, which are pairs of vectors.
func Width[T element](n int) int {
	line := lineBytes / sizeOf[T]()
	return (n + line - 1) / line * line
}

// Stride is the Width to give rows of n. Long rows that lay a whole number of
// pages apart would all fall into the same few sets of the cache.
func Stride[T element](n int) int {
	width := Width[T](n)
	if bytes := width * sizeOf[T](); bytes >= 4096 && bytes%2048 == 0 {
		width += 4 * Width[T](1)
	}
	return width
}
