package number

/*
#cgo CFLAGS: -O3
#cgo noescape widen
#cgo nocallback widen
#cgo noescape narrow
#cgo nocallback narrow
#include <stddef.h>

// Numbers in a mapped file may lie at any address.
typedef float loose_float __attribute__((aligned(1)));
typedef double loose_double __attribute__((aligned(1)));

static void widen(double *restrict to, const char *restrict from, size_t n) {
	for (size_t i = 0; i < n; i++) to[i] = ((const loose_float *)from)[i];
}

static void narrow(float *restrict to, const char *restrict from, size_t n) {
	for (size_t i = 0; i < n; i++) to[i] = (float)((const loose_double *)from)[i];
}
*/
import "C"

import "unsafe"

// longRun is the length from which C's vector instructions repay the call.
const longRun = 256

// Cast fills dst from the first len(dst) numbers of src.
func Cast[To, From stored](dst []To, src []From) {
	src = src[:len(dst)]
	if len(dst) >= longRun && castFloats(dst, src) {
		return
	}
	for i, v := range src {
		dst[i] = To(v)
	}
}

// castFloats does nothing, and says so, unless the types are the same or both floats.
func castFloats[To, From stored](dst []To, src []From) bool {
	if same, ok := any(src).([]To); ok {
		copy(dst, same)
		return true
	}
	to, from, n := unsafe.Pointer(&dst[0]), (*C.char)(unsafe.Pointer(&src[0])), C.size_t(len(dst))
	switch any((func(To, From))(nil)).(type) {
	case func(float64, float32):
		C.widen((*C.double)(to), from, n)
	case func(float32, float64):
		C.narrow((*C.float)(to), from, n)
	default:
		return false
	}
	return true
}
