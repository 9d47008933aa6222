package hdf5

// #include "shim.h"
import "C"

import (
	"slices"
	"unsafe"

	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/number"
)

const unlimited = -1 // H5S_UNLIMITED

// timeless starts the properties of a new object. Without time stamps, equal content gives equal files.
func (c *call) timeless(class C.hid_t) C.hid_t {
	creation := c.use(C.H5Pcreate(class))
	c.ok(C.H5Pset_obj_track_times(creation, false))
	// The order tells an attribute from a later one of its name. In the header, all have its checksum.
	c.ok(C.H5Pset_attr_creation_order(creation, C.H5P_CRT_ORDER_TRACKED))
	c.ok(C.H5Pset_attr_phase_change(creation, 256, 256))
	return creation
}

// create makes a dataset and the groups above it.
func (c *call) create(parent Object, name string, kind, space, creation C.hid_t) C.hid_t {
	for end, letter := range name {
		// Groups that the library adds by itself would have time stamps.
		if letter == '/' && end > 0 && C.H5Lexists(parent.id, cString(name[:end]), C.H5P_DEFAULT) == 0 {
			c.createGroup(parent, name[:end])
		}
	}
	return C.H5Dcreate2(parent.id, cString(name), kind, space, C.H5P_DEFAULT, creation, C.H5P_DEFAULT)
}

func (c *call) createGroup(parent Object, name string) {
	c.use(C.H5Gcreate2(parent.id, cString(name), C.H5P_DEFAULT, c.timeless(C.H5P_CLS_GROUP_CREATE_ID_g), C.H5P_DEFAULT))
}

// write stores the chunks itself: one left in the library's cache would keep a file on a full disk from closing.
func (c *call) write(parent Object, path string, kind C.hid_t, shape []int64, data unsafe.Pointer) {
	const chunkBytes = 512 << 10
	creation := c.timeless(C.H5P_CLS_DATASET_CREATE_ID_g)
	if slices.Contains(shape, 0) {
		c.use(c.create(parent, path, kind, c.space(shape, nil), creation))
		return
	}
	rowBytes := int64(C.H5Tget_size(kind))
	for _, side := range shape[1:] {
		rowBytes *= side
	}
	chunk, origin := slices.Clone(shape), make([]int64, len(shape))
	chunk[0] = min(shape[0], max(1, chunkBytes/rowBytes))
	c.ok(C.H5Pset_chunk(creation, C.int(len(chunk)), sizes(chunk)))
	c.ok(C.H5Pset_fletcher32(creation))
	dataset := c.use(c.create(parent, path, kind, c.space(shape, nil), creation))
	buffer := make([]byte, chunk[0]*rowBytes, chunk[0]*rowBytes+4)
	for rows := range slices.Chunk(unsafe.Slice((*byte)(data), shape[0]*rowBytes), len(buffer)) {
		clear(buffer[copy(buffer, rows):])
		stored := filter.AppendChecksum(buffer)
		if !c.ok(C.H5Dwrite_chunk(dataset, C.H5P_DEFAULT, 0, sizes(origin), C.size_t(len(stored)), pointer(stored))) {
			return
		}
		origin[0] += chunk[0]
	}
}

// Write makes a dataset of data, which holds all its numbers. It has checksums, so it cannot be mapped.
func (o Object) Write(path string, t number.Type, shape []int64, data []byte) error {
	size := int64(t.Size)
	for _, n := range shape {
		size *= n
	}
	if size != int64(len(data)) {
		panic("hdf5: the data does not have the shape given for " + path)
	}
	return o.do(func(c *call) { c.write(o, path, typeID(t), shape, pointer(data)) })
}

// WriteStrings makes a dataset of strings.
func (o Object) WriteStrings(path string, texts []string) error {
	return o.do(func(c *call) {
		kind, data := c.padded(texts...)
		c.write(o, path, kind, []int64{int64(len(texts))}, data)
	})
}

// Allocate makes a contiguous dataset and returns the offset in the file at which the caller must put its bytes.
func (o Object) Allocate(path string, t number.Type, shape []int64) (offset int64, err error) {
	err = o.do(func(c *call) {
		creation := c.timeless(C.H5P_CLS_DATASET_CREATE_ID_g)
		c.ok(C.H5Pset_alloc_time(creation, C.H5D_ALLOC_TIME_EARLY))
		c.ok(C.H5Pset_fill_time(creation, C.H5D_FILL_TIME_NEVER))
		offset = int64(C.H5Dget_offset(c.use(c.create(o, path, typeID(t), c.space(shape, nil), creation))))
	})
	return offset, err
}

// CreateGrowing makes and opens a chunked dataset of no rows. A chunk spans all axes but the first.
func (o Object) CreateGrowing(path string, t number.Type, chunk []int64, pipeline []filter.Stage) (dataset Object, err error) {
	err = o.do(func(c *call) {
		creation := c.timeless(C.H5P_CLS_DATASET_CREATE_ID_g)
		c.ok(C.H5Pset_chunk(creation, C.int(len(chunk)), sizes(chunk)))
		for _, stage := range pipeline {
			c.ok(C.H5Pset_filter(creation, C.H5Z_filter_t(stage.ID), C.H5Z_FLAG_OPTIONAL, C.size_t(len(stage.Params)), (*C.uint)(pointer(stage.Params))))
		}
		shape, limit := slices.Clone(chunk), slices.Clone(chunk)
		shape[0], limit[0] = 0, unlimited
		dataset = c.keep(c.create(o, path, typeID(t), c.space(shape, limit), creation))
	})
	return dataset, err
}

// AppendChunk grows a dataset to shape and stores a whole, already filtered chunk that starts at row first.
func (o Object) AppendChunk(shape []int64, first int64, chunk []byte) error {
	origin := make([]int64, len(shape))
	origin[0] = first
	return o.do(func(c *call) {
		if c.ok(C.H5Dset_extent(o.id, sizes(shape))) {
			c.ok(C.H5Dwrite_chunk(o.id, C.H5P_DEFAULT, 0, sizes(origin), C.size_t(len(chunk)), pointer(chunk)))
		}
	})
}
