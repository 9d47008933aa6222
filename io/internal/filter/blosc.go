package filter

// #cgo pkg-config: blosc
// #include <blosc.h>
import "C"

import (
	"errors"
	"unsafe"
)

var errBlosc = errors.New("it is cut short or damaged, or needs a codec that this machine's Blosc lacks")

// unpackBlosc takes no lock: a call with a context of its own shares nothing.
func unpackBlosc(dst, src []byte) ([]byte, error) {
	var size C.size_t
	from := unsafe.Pointer(unsafe.SliceData(src))
	switch {
	case C.blosc_cbuffer_validate(from, C.size_t(len(src)), &size) != 0:
		return nil, errBlosc
	case uint64(size) > uint64(len(dst)):
		return nil, ErrTooLong
	case int(C.blosc_decompress_ctx(from, unsafe.Pointer(unsafe.SliceData(dst)), size, 1)) != int(size):
		return nil, errBlosc
	}
	return dst[:size], nil
}
