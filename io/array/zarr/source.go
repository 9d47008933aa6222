package zarr

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/filter"
)

// source opens a file for each chunk, and so holds nothing.
type source struct {
	*stored
	strides []int64
}

func (s source) Read(r array.Region, room *array.Room) ([]byte, []int64, error) {
	size := int64(s.Type.Size)
	want := array.Product(s.Chunk) * size
	half := filter.Room(want)
	buffer, err := room.Bytes(2 * half)
	if err != nil {
		return nil, nil, err
	}
	path := s.node.dir + "/" + s.key(r.Origin)
	chunk, err := s.fetch(path, r.Origin, buffer[:half:half], &room.Decoder)
	if err == nil && chunk == nil {
		return s.fill, make([]int64, len(s.Shape)), nil
	}
	if err == nil {
		chunk, err = room.Decoder.Decode(s.pipeline, 0, chunk, buffer[half:])
	}
	if err == nil && int64(len(chunk)) != want {
		err = fmt.Errorf("it has %d bytes in place of %d", len(chunk), want)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: cannot read the chunk %s (%w); the store is damaged, so copy or write it again", s.Name(), s.key(r.Origin), disk.Cause(err))
	}
	var skipped int64
	for axis, at := range r.Origin {
		skipped += at % s.Chunk[axis] * s.strides[axis]
	}
	return chunk[size*skipped:], s.strides, nil
}

// fetch reads the chunk with a cell as it is stored. It gives nil for one that was left out.
func (s source) fetch(path string, cell []int64, into []byte, decoder *filter.Decoder) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would block
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.checkAbsent(path)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	offset, length := int64(0), info.Size()
	if s.index != nil {
		if offset, length, err = s.locate(file, length, cell, decoder); err != nil || length < 0 {
			return nil, err
		}
	}
	if length > int64(len(into)) {
		return nil, filter.ErrTooLong
	}
	_, err = file.ReadAt(into[:length], offset)
	return into[:length], err
}

// checkAbsent tells a chunk that was left out from one behind a dangling link, as git-annex leaves them, or in a store that is gone.
func (s source) checkAbsent(path string) error {
	for ; len(path) > len(s.node.dir); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			if _, err := os.Stat(path); err != nil {
				return errors.New("it is a link to nothing")
			}
			break
		}
	}
	_, err := os.Stat(s.node.file)
	return err
}

func (source) Close() {}
