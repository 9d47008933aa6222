package main

// #include <stdint.h>
// static void *start(uintptr_t address) { return (void *)address; }
import "C"

import (
	"unsafe"

	ckarray "example.com/cksvd/io/array"
	"example.com/cksvd/io/images/raster"
)

// lazy is the array as the jobs on images read it, under a name for their messages. It is nil for nil.
func (a *array) lazy(name string) *ckarray.Array {
	if a == nil {
		return nil
	}
	var shape []int64
	for _, side := range a.Shape {
		shape = append(shape, int64(side))
	}
	return raster.InMemory(name, a.bytes(), shape, raster.Type(a.Type))
}

func (a *array) bytes() []byte {
	size := raster.Type(a.Type).Size()
	for _, side := range a.Shape {
		size *= side
	}
	return unsafe.Slice((*byte)(C.start(C.uintptr_t(a.Address))), size)
}

// A result is an array of a reply whose shape and type a job chooses.
type result struct {
	buffer[uint8]
	shape []int
	dtype raster.Type
}

// allocate is a raster.Allocator.
func (r *result) allocate(shape []int64, t raster.Type) ([]byte, error) {
	for _, side := range shape {
		r.shape = append(r.shape, int(side))
	}
	r.dtype = t
	return r.extend(int(ckarray.Product(shape))*t.Size(), 1)
}

func (r *result) handOver() *array {
	a := r.buffer.handOver()
	a.Shape, a.Type = r.shape, string(r.dtype)
	return a
}
