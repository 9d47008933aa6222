package raster

import "example.com/cksvd/io/internal/disk"

// inMemoryBytes is the most that is unpacked into a process's own memory.
const inMemoryBytes = 64 << 20

// unpacked holds what has been unpacked of an input, so that no part is decoded twice, whatever the order of the boxes.
type unpacked struct {
	bytes   []byte
	scratch *disk.Scratch // if it is large
}

func newStore(size int64, dir string) (unpacked, error) {
	if size <= inMemoryBytes {
		return unpacked{bytes: make([]byte, size)}, nil
	}
	scratch, err := disk.NewScratch(dir, size)
	if err != nil {
		return unpacked{}, err
	}
	return unpacked{scratch.Bytes, scratch}, nil
}

// release takes the pages of a large store out of the resident memory.
func (s unpacked) release() {
	if s.scratch != nil {
		disk.Release(s.bytes)
	}
}

func (s unpacked) close() {
	if s.scratch != nil {
		s.scratch.Close()
	}
}
