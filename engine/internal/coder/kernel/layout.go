package kernel

import (
	"unsafe"

	"example.com/cksvd/blas"
)

const (
	vectorBytes     = 32
	lineBytes       = 64
	linePairBytes   = 2 * lineBytes // CPUs fetch lines in pairs
	firstLevelBytes = 32 << 10
	hugePageBytes   = 2 << 20
)

// A Padding at both ends of a struct does for it what Aligned does for an array.
type Padding [linePairBytes]byte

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

// Aligned returns n zeros on cache lines of their own, so that threads which write
// to neighbouring arrays do not take lines from each other. A large array asks for
// huge pages, since a sample jumps all over it.
func Aligned[T element](n int) []T {
	bytes, alignment := n*sizeOf[T](), linePairBytes
	if bytes >= hugePageBytes {
		alignment = hugePageBytes
	}
	memory := make([]byte, bytes+alignment+linePairBytes)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%uintptr(alignment):]
	if alignment == hugePageBytes {
		preferHugePages(memory[:bytes])
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
}
