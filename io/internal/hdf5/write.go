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
	return creation
}

// create makes a dataset and the groups above it.
func (c *call) create(parent Object, path string, kind, space, creation C.hid_t) C.hid_t {
	link := c.use(C.H5Pcreate(C.H5P_CLS_LINK_CREATE_ID_g))
	c.ok(C.H5Pset_create_intermediate_group(link, 1))
	return C.H5Dcreate2(parent.id, cString(path), kind, space, link, creation, C.H5P_DEFAULT)
}

func (c *call) write(parent Object, path string, kind C.hid_t, shape []int64, data unsafe.Pointer) {
	dataset := c.use(c.create(parent, path, kind, c.space(shape, nil), c.timeless(C.H5P_CLS_DATASET_CREATE_ID_g)))
	if !slices.Contains(shape, 0) {
		c.ok(C.H5Dwrite(dataset, kind, C.H5S_ALL, C.H5S_ALL, C.H5P_DEFAULT, data))
	}
}

// Write makes a contiguous dataset of data, which holds all its numbers.
func (o Object) Write(path string, t number.Type, shape []int64, data []byte) error {
	size := int64(t.Size)
	for _, n := range shape {
		size *= n
	}
	if size != int64(len(data)) {
		panic("hdf5: the data does not have the shape given for " + path)
	}
	return do(func(c *call) { c.write(o, path, typeID(t), shape, pointer(data)) })
}

// WriteStrings makes a dataset of strings.
func (o Object) WriteStrings(path string, texts []string) error {
	return do(func(c *call) {
		c.withStrings(texts, func(kind C.hid_t, data unsafe.Pointer) { c.write(o, path, kind, []int64{int64(len(texts))}, data) })
	})
}

// Allocate makes a contiguous dataset and returns the offset in the file at which the caller must put its bytes.
func (o Object) Allocate(path string, t number.Type, shape []int64) (offset int64, err error) {
	err = do(func(c *call) {
		creation := c.timeless(C.H5P_CLS_DATASET_CREATE_ID_g)
		c.ok(C.H5Pset_alloc_time(creation, C.H5D_ALLOC_TIME_EARLY))
		c.ok(C.H5Pset_fill_time(creation, C.H5D_FILL_TIME_NEVER))
		offset = int64(C.H5Dget_offset(c.use(c.create(o, path, typeID(t), c.space(shape, nil), creation))))
	})
	return offset, err
}

// CreateGrowing makes and opens a chunked dataset of no rows. A chunk spans all axes but the first.
func (o Object) CreateGrowing(path string, t number.Type, chunk []int64, pipeline []filter.Stage) (dataset Object, err error) {
	err = do(func(c *call) {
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
	return do(func(c *call) {
		if c.ok(C.H5Dset_extent(o.id, sizes(shape))) {
			c.ok(C.H5Dwrite_chunk(o.id, C.H5P_DEFAULT, 0, sizes(origin), C.size_t(len(chunk)), pointer(chunk)))
		}
	})
}
