// Package wire lets the collectives move memory between ranks without copying it first.
package wire

import "unsafe"

// Exchanger carries messages of bytes, in order with the messages of its Links.
type Exchanger interface {
	// Exchange sends a neighbour the parts of out as one message, unless out is
	// nil, and passes the neighbour's next message to in, unless that is nil. It
	// may start to receive once the first part has been sent.
	Exchange(neighbour int, out [][]byte, in Receiver) error
}

// Receiver uses a message as it arrives.
type Receiver interface {
	// Len returns the bytes that the message must have.
	Len() int
	// Take is given each piece in turn, and must not keep it. A piece starts at a
	// multiple of 8 bytes, both in the message and in memory.
	Take(at int, piece []byte)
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
