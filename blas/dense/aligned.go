package dense

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"example.com/cksvd/blas"
)

const (
	linePairBytes = 128 // CPUs fetch lines in pairs
	hugePageBytes = 2 << 20
)

// A Padding at both ends of a struct does for it what Aligned does for an array.
type Padding [linePairBytes]byte

// Reuse returns n numbers in room if that is enough. New memory is left for the threads that fill it to touch.
func Reuse(room []float64, n int) []float64 {
	if cap(room) < n {
		return Aligned[float64](n)
	}
	return room[:n]
}

// Aligned returns n zeros on cache lines of their own, so that threads which write
// to neighbouring arrays do not take lines from each other. A large array asks for
// huge pages, which are cheaper to get and to jump about in.
func Aligned[T blas.Float | int16 | int32 | int64](n int) []T {
	bytes, alignment := n*int(unsafe.Sizeof(T(0))), linePairBytes
	if memory := reclaim(bytes); memory != nil {
		return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
	}
	if bytes >= hugePageBytes {
		alignment = hugePageBytes
	}
	memory := make([]byte, bytes+alignment+linePairBytes)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%uintptr(alignment):]
	if alignment == hugePageBytes {
		_ = unix.Madvise(memory[:bytes], unix.MADV_HUGEPAGE) // only advice, which a kernel without them turns down
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
}
