package hdf5

// #include "shim.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/number"
)

// Layout is how a dataset's bytes are arranged in its file.
type Layout string

// The layouts of HDF5.
const (
	Compact    Layout = "compact"
	Contiguous Layout = "contiguous"
	Chunked    Layout = "chunked"
	Virtual    Layout = "virtual"
	External   Layout = "external"
)

// Storage says where a dataset's bytes are.
type Storage struct {
	Layout Layout
	// Blocks counts the chunks that have been written, or is 1 for written contiguous data.
	Blocks int64
	// Offset is the place of contiguous data in the file, user block included, or of external data in RawFiles[0].
	Offset   int64
	RawFiles []string
	Chunk    []int64
	Pipeline []filter.Stage
	RawEdges bool     // chunks that cross the dataset's edge skip the pipeline
	Fill     *float64 // the value of unwritten cells, if the writer chose one
}

// Describe returns a dataset's shape and element.
func (o Object) Describe() (shape []int64, element Element, err error) {
	err = o.do(func(c *call) {
		shape = c.shape(c.use(C.H5Dget_space(o.id)))
		element = c.element(c.use(C.H5Dget_type(o.id)))
	})
	return shape, element, err
}

// Storage describes the storage of a numeric dataset.
func (o Object) Storage() (s Storage, err error) {
	err = o.do(func(c *call) {
		creation := c.use(C.H5Dget_create_plist(o.id))
		var defined C.H5D_fill_value_t
		var fill float64
		if c.ok(C.H5Pfill_value_defined(creation, &defined)) && defined == C.H5D_FILL_VALUE_USER_DEFINED &&
			C.H5Pget_fill_value(creation, typeID(number.Float64), unsafe.Pointer(&fill)) >= 0 {
			s.Fill = &fill
		}
		switch C.H5Pget_layout(creation) {
		case C.H5D_COMPACT:
			s.Layout = Compact
		case C.H5D_VIRTUAL:
			s.Layout = Virtual
		case C.H5D_CHUNKED:
			c.chunked(o.id, creation, &s)
		default:
			c.contiguous(o.id, creation, &s)
		}
	})
	return s, err
}

func (c *call) contiguous(dataset, creation C.hid_t, s *Storage) {
	s.Layout = Contiguous
	for i := range c.count(int64(C.H5Pget_external_count(creation))) {
		var name [4096]C.char
		var offset C.off_t
		c.ok(C.H5Pget_external(creation, C.uint(i), C.size_t(len(name)-1), &name[0], &offset, nil))
		if i == 0 {
			s.Layout, s.Offset = External, int64(offset)
		}
		s.RawFiles = append(s.RawFiles, C.GoString(&name[0]))
	}
	// Behind a user block, the offset of data that was never written looks like a real one.
	if s.Layout == Contiguous && C.H5Dget_storage_size(dataset) > 0 {
		s.Blocks, s.Offset = 1, int64(C.H5Dget_offset(dataset))
	}
}

func (c *call) chunked(dataset, creation C.hid_t, s *Storage) {
	s.Layout = Chunked
	s.Chunk = make([]int64, C.H5S_MAX_RANK)
	s.Chunk = s.Chunk[:c.count(int64(C.H5Pget_chunk(creation, C.H5S_MAX_RANK, sizes(s.Chunk))))]
	var options C.uint
	c.ok(C.H5Pget_chunk_opts(creation, &options))
	s.RawEdges = options&C.H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS != 0
	var written C.hsize_t
	c.ok(C.H5Dget_num_chunks(dataset, c.use(C.H5Dget_space(dataset)), &written))
	s.Blocks = int64(written)
	for i := range c.count(int64(C.H5Pget_nfilters(creation))) {
		params := make([]uint32, 8)
		count := C.size_t(len(params))
		id := c.count(int64(C.H5Pget_filter2(creation, C.uint(i), nil, &count, (*C.uint)(pointer(params)), 0, nil, nil)))
		s.Pipeline = append(s.Pipeline, filter.Stage{ID: filter.ID(id), Params: params[:min(int(count), len(params))]})
	}
}

// Read fills into with the box of the given origin and extent, in row-major order. The numbers are
// converted to as, or left as stored if as is the zero Type.
func (o Object) Read(origin, extent []int64, as number.Type, into []byte) error {
	return o.do(func(c *call) {
		kind := c.use(C.H5Dget_type(o.id))
		if as.Valid() {
			kind = typeID(as)
		}
		selected, memory := c.use(C.H5Dget_space(o.id)), c.space(extent, nil)
		if len(origin) != len(c.shape(selected)) || c.points(memory)*int64(C.H5Tget_size(kind)) > int64(len(into)) {
			c.err = errors.New("the dataset changed while it was being read")
		}
		if c.err == nil && c.ok(C.H5Sselect_hyperslab(selected, C.H5S_SELECT_SET, sizes(origin), nil, sizes(extent), nil)) {
			c.ok(C.H5Dread(o.id, kind, memory, selected, C.H5P_DEFAULT, pointer(into)))
		}
	})
}

// ReadChunk reads the chunk at origin, still filtered, into the front of buffer. Bit i of skipped
// is set if stage i of the pipeline was not applied to it.
func (o Object) ReadChunk(origin []int64, buffer []byte) (chunk []byte, skipped uint32, err error) {
	err = o.do(func(c *call) {
		var size C.hsize_t
		if !c.ok(C.H5Dget_chunk_storage_size(o.id, sizes(origin), &size)) {
			return
		}
		if size == 0 || size > C.hsize_t(len(buffer)) {
			c.err = fmt.Errorf("it claims %d bytes", size)
			return
		}
		chunk = buffer[:size]
		c.ok(C.ck_read_chunk(o.id, sizes(origin), (*C.uint32_t)(&skipped), pointer(chunk), C.size_t(size)))
	})
	return chunk, skipped, err
}
