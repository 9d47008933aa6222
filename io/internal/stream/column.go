package stream

import (
	"hash/crc32"
	"slices"

	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// chunkBytes is half of libhdf5's default chunk cache, so that readers of small slices stay fast.
const chunkBytes = 512 << 10

const checksumBytes = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Column is a dataset that grows along its first axis.
type Column struct {
	// Annotate, if set, is called once the dataset exists.
	Annotate func(dataset hdf5.Object) error

	file     *File
	path     string
	t        number.Type
	pipeline []filter.Stage
	chunk    []int64
	rowBytes int

	created bool
	dataset hdf5.Object
	stored  int64 // rows handed over
	pending []byte
	sum     uint32 // of the rows handed over
}

// Column adds a dataset: a vector, or a matrix if a width is given.
func (f *File) Column(path string, t number.Type, compression string, width ...int64) (*Column, error) {
	pipeline, err := filter.Pipeline(compression, t.Size)
	if err != nil {
		return nil, err
	}
	c := &Column{file: f, path: path, t: t, pipeline: pipeline, rowBytes: t.Size}
	for _, side := range width {
		c.rowBytes *= int(side)
	}
	c.chunk = append([]int64{int64(max(1, chunkBytes/c.rowBytes))}, width...)
	f.columns = append(f.columns, c)
	return c, nil
}

// Room returns the space for the next values, at least one and at most count, and takes it as filled.
// The caller must fill it before it uses the column or the file again.
func (c *Column) Room(count int) []byte {
	full := int(c.chunk[0]) * c.rowBytes
	if len(c.pending) == full {
		c.flush()
	}
	start := len(c.pending)
	c.pending = slices.Grow(c.pending, full-start+checksumBytes)[:min(full, start+count*c.t.Size)]
	return c.pending[start:]
}

// Append adds values that are already of the column's type.
func (c *Column) Append(values []byte) {
	for len(values) > 0 {
		values = values[copy(c.Room(len(values)/c.t.Size), values):]
	}
}

// AppendReals adds values to a column of floats.
func AppendReals[T number.Real](c *Column, values []T) {
	for len(values) > 0 {
		room := c.Room(len(values))
		if c.t == number.Float32 {
			number.Cast(number.View[float32](room), values)
		} else {
			number.Cast(number.View[float64](room), values)
		}
		values = values[len(room)/c.t.Size:]
	}
}

// Checksum stands for all the values so far.
func (c *Column) Checksum() uint32 { return crc32.Update(c.sum, castagnoli, c.pending) }

// flush hands over the pending rows. The dataset is made only now, so that a short one gets a short chunk.
func (c *Column) flush() {
	rows := int64(len(c.pending) / c.rowBytes)
	if !c.created && c.file.Note(nil) == nil {
		c.chunk[0] = max(1, rows)
		var err error
		c.dataset, err = c.file.Root().CreateGrowing(c.path, c.t, c.chunk, c.pipeline)
		if c.created = err == nil; c.created && c.Annotate != nil {
			err = c.Annotate(c.dataset)
		}
		_ = c.file.Note(err)
	}
	if rows == 0 || !c.created {
		c.pending = c.pending[:0]
		return
	}
	c.sum = c.Checksum()
	whole := c.pending[:int(c.chunk[0])*c.rowBytes]
	clear(whole[len(c.pending):])
	c.pending = c.file.submit(c, whole, c.stored, slices.Concat([]int64{c.stored + rows}, c.chunk[1:]))
	c.stored += rows
}
