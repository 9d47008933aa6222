//go:build !noasm

package cast

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

var hasAVX = cpuid.CPU.Supports(cpuid.AVX)

// floats converts one float type to the other, and else reports that it did nothing.
func floats[To, From number](to []To, from []From) bool {
	if !hasAVX {
		return false
	}
	switch any((func(To, From))(nil)).(type) {
	case func(float32, float64):
		cast32(unsafe.Pointer(unsafe.SliceData(to)), unsafe.Pointer(unsafe.SliceData(from)), len(from))
	case func(float64, float32):
		cast64(unsafe.Pointer(unsafe.SliceData(to)), unsafe.Pointer(unsafe.SliceData(from)), len(from))
	default:
		return false
	}
	return true
}

//go:noescape
func cast32(to, from unsafe.Pointer, n int)

//go:noescape
func cast64(to, from unsafe.Pointer, n int)
