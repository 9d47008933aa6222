package h5

import (
	"fmt"
	"slices"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

func (a *stored) open() (array.Source, error) {
	if a.storage.Layout == hdf5.Virtual {
		return virtualSource{a}, nil
	}
	dataset, err := a.reopen()
	if a.Chunk != nil && a.element.Type.Valid() && filter.Decodable(a.storage.Pipeline) {
		return chunkSource{librarySource{a, dataset}, array.Strides(a.Chunk)}, err
	}
	return librarySource{a, dataset}, err
}

// librarySource has libhdf5 read and decode, one region at a time.
type librarySource struct {
	*stored
	dataset hdf5.Object
}

func (s librarySource) Read(r array.Region, room *array.Room) ([]byte, []int64, error) {
	var as number.Type
	if !s.element.Type.Valid() {
		as = s.Type
	}
	values, err := room.Bytes(array.Product(r.Extent) * int64(s.Type.Size))
	if err != nil {
		return nil, nil, err
	}
	return values, array.Strides(r.Extent), s.explain(r, s.dataset.Read(r.Origin, r.Extent, as, values))
}

func (s librarySource) explain(r array.Region, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: cannot read the part at %d (%w); the file is damaged, so copy or write it again", s.Name(), r.Origin, err)
}

func (s librarySource) Close() { s.dataset.Close() }

// chunkSource has libhdf5 only fetch the chunks, and decodes them outside its lock.
type chunkSource struct {
	librarySource
	strides []int64
}

func (s chunkSource) Read(r array.Region, room *array.Room) ([]byte, []int64, error) {
	size := int64(s.Type.Size)
	want := array.Product(s.Chunk) * size
	half := filter.Room(want)
	buffer, err := room.Bytes(2 * half)
	if err != nil {
		return nil, nil, err
	}
	corner, onEdge := make([]int64, len(s.Chunk)), false
	for axis, side := range s.Chunk {
		corner[axis] = r.Origin[axis] / side * side
		onEdge = onEdge || corner[axis]+side > s.Shape[axis]
	}
	chunk, skipped, err := s.dataset.ReadChunk(corner, buffer[:half:half])
	if err == nil && (!onEdge || !s.storage.RawEdges) {
		chunk, err = room.Decoder.Decode(s.storage.Pipeline, skipped, chunk, buffer[half:])
	}
	if err == nil && int64(len(chunk)) != want {
		err = fmt.Errorf("it has %d bytes in place of %d", len(chunk), want)
	}
	if err != nil {
		return nil, nil, s.explain(r, err)
	}
	return chunk[size*(array.Offset(r.Origin, s.strides)-array.Offset(corner, s.strides)):], s.strides, nil
}

// virtualSource opens the dataset for each read, because it keeps every source that it has read open.
type virtualSource struct{ *stored }

func (s virtualSource) Read(r array.Region, room *array.Room) ([]byte, []int64, error) {
	dataset, err := s.reopen()
	if err != nil {
		return nil, nil, err
	}
	defer dataset.Close()
	return librarySource{s.stored, dataset}.Read(r, room)
}

func (virtualSource) Close() {}

// reopen opens the dataset again, and makes sure that it is still the one that was described.
func (a *stored) reopen() (hdf5.Object, error) {
	file, err := OpenFile(a.Path)
	if err != nil {
		return file, fmt.Errorf("%s: %w", a.Path, err)
	}
	defer file.Close()
	dataset, err := openDataset(file, a.Dataset)
	if err != nil {
		return dataset, fmt.Errorf("%s: %w", a.Path, err)
	}
	if shape, element, err := dataset.Describe(); err != nil || element != a.element || !slices.Equal(shape, a.Shape) {
		dataset.Close()
		return dataset, fmt.Errorf("%s changed while it was being read; run again once it is finished", a.Name())
	}
	return dataset, nil
}
