package consensus

import (
	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/internal/wire"
)

// arrival says where the parts of a message go. A part is copied unless it has a way to be added.
type arrival struct {
	parts [3][]byte
	add   [3]func(into, from []byte)
}

func (a *arrival) Len() int { return length(a.parts[:]) }

func (a *arrival) Take(at int, piece []byte) {
	for i, part := range a.parts {
		skip := min(at, len(part))
		part, at = part[skip:], at-skip
		n := min(len(part), len(piece))
		if a.add[i] != nil {
			a.add[i](part[:n], piece[:n])
		} else {
			copy(part, piece)
		}
		piece = piece[n:]
	}
}

func length(parts [][]byte) (bytes int) {
	for _, part := range parts {
		bytes += len(part)
	}
	return bytes
}

func addFloats(into, from []byte) { floats.Add(wire.View[float64](into), wire.View[float64](from)) }
func addInt32(into, from []byte)  { addIntegers(wire.View[int32](into), wire.View[int32](from)) }
func addInt64(into, from []byte)  { addIntegers(wire.View[int64](into), wire.View[int64](from)) }

func addIntegers[T int32 | int64](into, from []T) {
	for ; len(into) >= 8; into, from = into[8:], from[8:] {
		a, b := (*[8]T)(into), (*[8]T)(from)
		a[0] += b[0]
		a[1] += b[1]
		a[2] += b[2]
		a[3] += b[3]
		a[4] += b[4]
		a[5] += b[5]
		a[6] += b[6]
		a[7] += b[7]
	}
	for i, x := range from {
		into[i] += x
	}
}

// packer exchanges bytes over Links that carry only float64.
type packer struct{ group *Group }

func (p packer) Exchange(neighbour int, out [][]byte, in wire.Receiver) error {
	if out != nil {
		words := p.group.workspace(wordsFor(length(out)))
		rest := wire.View[byte](words)
		for _, part := range out {
			rest = rest[copy(rest, part):]
		}
		clear(rest)
		if err := p.group.links.Send(neighbour, words); err != nil {
			return err
		}
	}
	if in == nil {
		return nil
	}
	words := p.group.workspace(wordsFor(in.Len()))
	if err := p.group.links.Receive(neighbour, words); err != nil {
		return err
	}
	in.Take(0, wire.View[byte](words)[:in.Len()])
	return nil
}
