// Package wire lets the collectives move memory between ranks without copying it first.
package wire

import (
	"io"
	"unsafe"
)

// Destination is where the rest of a message goes, part by part.
type Destination []Part

// Part is overwritten by what arrives, unless it has a way to add that.
type Part struct {
	Bytes []byte
	Add   func(into, from []byte)
}

// Len returns the bytes that are still due.
func (d Destination) Len() (bytes int) {
	for _, part := range d {
		bytes += len(part.Bytes)
	}
	return bytes
}

// Fill moves the next n bytes of a message from r to their place. What is to be
// added goes through scratch, whose length must be a multiple of 8.
func (d Destination) Fill(r io.Reader, n int, scratch []byte) error {
	for i := range d {
		for part := &d[i]; n > 0 && len(part.Bytes) > 0; {
			place := part.Bytes[:min(n, len(part.Bytes))]
			piece := place
			if part.Add != nil {
				piece = scratch[:min(len(place), len(scratch))]
			}
			if _, err := io.ReadFull(r, piece); err != nil {
				return err
			}
			if part.Add != nil {
				part.Add(place[:len(piece)], piece)
			}
			part.Bytes, n = part.Bytes[len(piece):], n-len(piece)
		}
	}
	return nil
}

// Take is [Destination.Fill] for bytes that are in memory already.
func (d Destination) Take(piece []byte) {
	for i := range d {
		part := &d[i]
		n := min(len(piece), len(part.Bytes))
		if part.Add != nil {
			part.Add(part.Bytes[:n], piece[:n])
		} else {
			copy(part.Bytes, piece)
		}
		part.Bytes, piece = part.Bytes[n:], piece[n:]
	}
}

// Len returns the bytes of a message in parts.
func Len(parts [][]byte) (bytes int) {
	for _, part := range parts {
		bytes += len(part)
	}
	return bytes
}

// View returns the memory of v as numbers of another type.
func View[To, From any](v []From) []To {
	var to To
	var from From
	length := uintptr(len(v)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if length == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&v[0])), length)
}
