package tiff

// #include "shim.h"
import "C"

import (
	"encoding/binary"
	"os"
	"strings"
)

// maxDescription bounds what a damaged entry can make us allocate.
const maxDescription = 256 << 20

// Descriptions gives all those of the current page. Micro-Manager writes one for OME and one for ImageJ,
// and libtiff keeps only the first of a repeated tag, so they are read from the entries, which it has found sound.
func (f *File) Descriptions() (texts []string) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var order binary.ByteOrder = binary.LittleEndian
	if f.BigEndian() {
		order = binary.BigEndian
	}
	read := func(offset, n uint64) []byte {
		data := make([]byte, n)
		_, _ = file.ReadAt(data, int64(offset)) // what is missing reads as zeros
		return data
	}
	value := func(data []byte) uint64 {
		switch len(data) {
		case 2:
			return uint64(order.Uint16(data))
		case 4:
			return uint64(order.Uint32(data))
		}
		return order.Uint64(data)
	}
	directory, countBytes, word := uint64(C.TIFFCurrentDirOffset(f.handle)), uint64(2), uint64(4)
	if value(read(2, 2)) == 43 { // BigTIFF
		countBytes, word = 8, 8
	}
	entryBytes := 4 + 2*word
	entries := read(directory+countBytes, min(value(read(directory, countBytes)), 1<<16)*entryBytes)
	for ; len(entries) > 0; entries = entries[entryBytes:] {
		length, data := value(entries[4:][:word]), entries[4+word:][:word]
		if value(entries[:2]) != TagDescription || length > maxDescription {
			continue
		}
		if length > word {
			data = read(value(data), length)
		}
		if text, _, _ := strings.Cut(string(data[:length]), "\x00"); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
