package array

import (
	"context"
	"slices"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/filter"
)

// A Source is an array that is open for reading, by any number of goroutines.
type Source interface {
	// Read gives the bytes of a region, from its first cell on, and their strides in values. They may lie in room.
	Read(r Region, room *Room) (values []byte, strides []int64, err error)
	Close()
}

// Room is what one goroutine lends to a Source.
type Room struct {
	Decoder  filter.Decoder
	scratch  string
	inMemory bool
	buffer
}

// Bytes returns n bytes, which may be those that it gave before.
func (r *Room) Bytes(n int64) (_ []byte, err error) {
	if n > int64(len(r.bytes)) {
		r.free()
		limit := int64(workingBytes / 2)
		if r.inMemory {
			limit = n
		}
		if r.buffer, err = newBuffer(n, limit, r.scratch); err != nil {
			return nil, err
		}
	}
	return r.bytes[:n:n], nil
}

// buffer lies in memory up to a limit, and else in a scratch file.
type buffer struct {
	bytes []byte
	file  *disk.Scratch
}

func newBuffer(size, limit int64, dir string) (buffer, error) {
	if size <= limit {
		return buffer{bytes: make([]byte, size)}, nil
	}
	file, err := disk.NewScratch(dir, size)
	if err != nil {
		return buffer{}, err
	}
	return buffer{file.Bytes, file}, nil
}

// release takes the pages of a scratch file out of the resident memory.
func (b *buffer) release() {
	if b.file != nil {
		disk.Release(b.bytes)
	}
}

func (b *buffer) free() {
	if b.file != nil {
		b.file.Close()
	}
	*b = buffer{}
}

// source opens the array, however it is stored.
func (a *Array) source() (Source, error) {
	switch {
	case a.Run != nil:
		mapping, err := disk.Map(a.Run.File, a.Run.Offset, a.Bytes())
		if err != nil {
			return nil, err
		}
		return memory{mapping.Bytes, a.runStrides(), int64(a.Type.Size), mapping}, nil
	case a.Blocks != nil:
		return stack{a}, nil
	}
	return a.Open()
}

func (a *Array) runStrides() []int64 { return a.Run.strides(a.Shape) }

func (r Run) strides(shape []int64) []int64 {
	if !r.Fortran {
		return Strides(shape)
	}
	strides := make([]int64, len(shape))
	for axis := range strides {
		strides[axis] = Product(shape[:axis])
	}
	return strides
}

// InMemory is the Source of an array that has been decoded whole.
func (a *Array) InMemory(values []byte) Source {
	return memory{values, Strides(a.Shape), int64(a.Type.Size), nil}
}

type memory struct {
	values  []byte
	strides []int64
	size    int64
	mapping *disk.Mapping // unless the memory is our own
}

func (m memory) Read(r Region, _ *Room) ([]byte, []int64, error) {
	return m.values[m.size*Offset(r.Origin, m.strides):], m.strides, nil
}

func (m memory) Close() {
	if m.mapping != nil {
		m.mapping.Close()
	}
}

// settle ends a read. It lets go of the pages of a large mapping, and reports a failure that only now can be seen.
func settle(s Source) error {
	if stream, is := s.(*inflated); is {
		stream.release()
	}
	m, _ := s.(memory)
	if m.mapping == nil {
		return nil
	}
	if len(m.values) > workingBytes {
		disk.Release(m.values)
	}
	return m.mapping.Err()
}

// stack reads blocks. It keeps none of them open, since there may be thousands.
type stack struct{ *Array }

func (s stack) Read(r Region, room *Room) ([]byte, []int64, error) {
	size, strides := int64(s.Type.Size), Strides(r.Extent)
	values, err := room.Bytes(size * Product(r.Extent))
	for _, b := range s.Blocks {
		if begin, end := max(r.Origin[0], b.At), min(r.Origin[0]+r.Extent[0], b.At+b.N); begin < end && err == nil {
			part := Region{slices.Clone(r.Origin), slices.Clone(r.Extent)}
			part.Origin[0], part.Extent[0] = begin-b.At+b.First, end-begin
			target := Target{Bytes: values[size*(begin-r.Origin[0])*strides[0]:], Scratch: room.scratch}
			err = b.unpack(context.Background(), part.cut(b.Matrix(false).tile()), target, strides, 1)
		}
	}
	return values, strides, err
}

func (stack) Close() {}
