// Package cast converts runs of numbers from one type to another.
package cast

import (
	"unsafe"

	"example.com/cksvd/blas/internal/vector"
)

type number interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Slice fills the start of to with from, and returns that part. Either may lie at any address.
func Slice[To, From number](to []To, from []From) []To {
	to = to[:len(from)]
	into, outOf := unsafe.Pointer(unsafe.SliceData(to)), unsafe.Pointer(unsafe.SliceData(from))
	switch same, isSame := any(from).([]To); {
	case isSame:
		copy(to, same)
	case vector.AVX2 && is[float32](to) && is[float64](from):
		vector.Cast32(into, outOf, len(from))
	case vector.AVX2 && is[float64](to) && is[float32](from):
		vector.Cast64(into, outOf, len(from))
	default:
		plain(to, from)
	}
	return to
}

func is[Wanted, T number]([]T) bool {
	_, ok := any(T(0)).(Wanted)
	return ok
}

func plain[To, From number](to []To, from []From) {
	for i, v := range from {
		to[i] = To(v)
	}
}
