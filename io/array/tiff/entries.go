package tiff

// #include "shim.h"
import "C"

import (
	"encoding/binary"
	"slices"
	"syscall"
)

// maxTagBytes bounds what a damaged entry can make us allocate.
const maxTagBytes = 256 << 20

// Tags gives the entries of a page, with the data of those that are wanted. They are read from the directory, which libtiff
// has found sound: it keeps only the first of a repeated tag, and Micro-Manager writes a description for OME and one for ImageJ.
func (f *File) Tags(p Page) (tags Tags) {
	swap := func(data []byte, size int) []byte {
		for i := 0; f.BigEndian() && i+size <= len(data); i += size {
			slices.Reverse(data[i : i+size])
		}
		return data
	}
	read := func(offset, n uint64) []byte {
		data := make([]byte, n)
		_, _ = syscall.Pread(int(C.TIFFFileno(f.handle)), data, int64(offset)) // what is missing reads as zeros
		return data
	}
	value := func(data []byte) uint64 {
		var wide [8]byte
		swap(wide[:copy(wide[:], data)], len(data))
		return binary.LittleEndian.Uint64(wide[:])
	}
	countBytes, word := uint64(2), uint64(4)
	if value(read(2, 2)) == 43 { // BigTIFF
		countBytes, word = 8, 8
	}
	entryBytes := 4 + 2*word
	for entry := range slices.Chunk(read(p.directory+countBytes, min(value(read(p.directory, countBytes)), 1<<16)*entryBytes), int(entryBytes)) {
		t := Tag{ID: uint16(value(entry[:2])), Type: uint16(value(entry[2:4]))}
		length, data := min(value(entry[4:][:word]), maxTagBytes)*uint64(typeBytes[t.Type]), entry[4+word:]
		if t.ID == tagSTKPlanes { // it has six numbers a plane, and counts only the planes
			length *= 3
		}
		if t.isWanted() && length > 0 && length < min(maxTagBytes, uint64(f.size)) {
			if length > word {
				data = read(value(data), length)
			}
			t.Data = swap(data[:length], t.numberBytes())
		}
		tags = append(tags, t)
	}
	return tags
}
