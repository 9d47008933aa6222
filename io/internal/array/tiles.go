package array

import (
	"fmt"
	"slices"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// tileSource is a way to read the tiles of an unpacking, on any number of threads.
type tileSource interface {
	// read returns bytes that start at r.origin, and their strides in values.
	read(r *tileReader) (values []byte, strides []int64, err error)
	// err reports a failure that read could not see.
	err() error
	close()
}

// rawTiles are parts of a mapped file.
type rawTiles struct {
	*unpacking
	mapping *disk.Mapping
}

func (s rawTiles) read(r *tileReader) ([]byte, []int64, error) {
	strides := rowMajorStrides(s.stored)
	return s.mapping.Bytes[int64(s.held().Size)*distance(make([]int64, len(strides)), r.origin, strides):], strides, nil
}

func (s rawTiles) err() error { return s.mapping.Err() }
func (s rawTiles) close()     { s.mapping.Close() }

// libraryTiles are read and decoded by libhdf5, one at a time.
type libraryTiles struct {
	*unpacking
	dataset hdf5.Object
}

func (s libraryTiles) read(r *tileReader) ([]byte, []int64, error) {
	var as number.Type
	if !s.Element.Type.Valid() {
		as = s.held()
	}
	return r.buffer, rowMajorStrides(r.extent), s.explain(r, s.dataset.Read(r.origin, r.extent, as, r.buffer))
}

func (s libraryTiles) explain(r *tileReader, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: cannot read the part at sample %d (%w); the file is damaged, so copy or write it again", s.Name(), s.rowAt(r.origin), err)
}

func (s libraryTiles) err() error { return nil }
func (s libraryTiles) close()     { s.dataset.Close() }

// chunkTiles are only fetched by libhdf5, and decoded outside its lock.
type chunkTiles struct{ libraryTiles }

func (s chunkTiles) read(r *tileReader) ([]byte, []int64, error) {
	chunk, skipped, err := s.dataset.ReadChunk(r.corner, r.buffer)
	for axis, side := range s.tile {
		if s.Storage.RawEdges && r.corner[axis]+side > s.stored[axis] {
			skipped = ^uint32(0)
		}
	}
	if err == nil {
		chunk, err = r.decoder.Decode(s.Storage.Pipeline, skipped, chunk, r.spare)
	}
	size := int64(s.held().Size)
	if want := product(s.tile) * size; err == nil && int64(len(chunk)) != want {
		err = fmt.Errorf("it has %d bytes in place of %d", len(chunk), want)
	}
	if err != nil {
		return nil, nil, s.explain(r, err)
	}
	strides := rowMajorStrides(s.tile)
	return chunk[size*distance(r.corner, r.origin, strides):], strides, nil
}

// virtualTiles open the dataset for each tile, because it keeps every source that it has read open.
type virtualTiles struct{ *unpacking }

func (s virtualTiles) read(r *tileReader) ([]byte, []int64, error) {
	dataset, err := s.reopen()
	if err != nil {
		return nil, nil, err
	}
	defer dataset.Close()
	return libraryTiles{s.unpacking, dataset}.read(r)
}

func (virtualTiles) err() error { return nil }
func (virtualTiles) close()     {}

// reopen opens the dataset again, and makes sure that it is still the one that was described.
func (a *Array) reopen() (hdf5.Object, error) {
	file, err := OpenFile(a.Path)
	if err != nil {
		return file, fmt.Errorf("%s: %w", a.Path, err)
	}
	defer file.Close()
	dataset, err := openDataset(file, a.Dataset)
	if err != nil {
		return dataset, fmt.Errorf("%s: %w", a.Path, err)
	}
	if shape, element, err := dataset.Describe(); err != nil || element != a.Element || !slices.Equal(shape, a.Shape) {
		dataset.Close()
		return dataset, fmt.Errorf("%s changed while it was being read; run again once it is finished", a.Name())
	}
	return dataset, nil
}
