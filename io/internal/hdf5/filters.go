package hdf5

// #include "shim.h"
import "C"

import (
	"errors"
	"unsafe"

	"example.com/cksvd/io/internal/filter"
)

// HasFilter reports whether libhdf5 can decode a filter, by itself or through a plugin.
func HasFilter(id filter.ID) (found bool) {
	_ = do(func(*call) { found = C.H5Zfilter_avail(C.H5Z_filter_t(id)) > 0 })
	return found
}

// decodeForLibrary serves the reads that libhdf5 must do itself, such as those of a virtual
// dataset. It replaces *chunk and returns the new length, or 0 if it fails. A filter is not told
// the unpacked size, so the room doubles until it is enough.
//
//export decodeForLibrary
func decodeForLibrary(id C.int, size C.size_t, room *C.size_t, chunk *unsafe.Pointer) C.size_t {
	C.ck_leave() // a fault in Go's code is Go's to handle
	defer C.ck_enter()
	var decoder filter.Decoder
	packed := unsafe.Slice((*byte)(*chunk), size)
	for guess := 4*size + 4096; guess <= 8*filter.MaxChunkBytes; guess *= 2 {
		memory := C.H5allocate_memory(guess, false)
		if memory == nil {
			break
		}
		buffer := unsafe.Slice((*byte)(memory), guess)
		unpacked, err := decoder.Undo(filter.Stage{ID: filter.ID(id)}, buffer, packed)
		if err == nil {
			C.H5free_memory(*chunk)
			*chunk, *room = memory, guess
			return C.size_t(copy(buffer, unpacked))
		}
		C.H5free_memory(memory)
		if !errors.Is(err, filter.ErrTooLong) {
			break
		}
	}
	return 0
}
