// Package checkpoint keeps the state of a training run on disk, so that the
// run can go on after a pause or a crash.
//
// A file is little-endian: eight magic bytes, the format version and the
// header's length (uint32 each), a JSON header, the float64 arrays in the order
// of their names, and the SHA-256 of all that.
//
// Deprecated: it is exported only for cksvd-run, and gains nothing for other callers.
package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

const (
	magic         = "CKSVDCKP"
	formatVersion = 1
	prefixBytes   = len(magic) + 4 + 4
)

var (
	errVersion = errors.New("written by another version of cksvd-run")
	errLengths = errors.New("its lengths do not add up")
)

// Checkpoint is one rank's state between two iterations.
type Checkpoint struct {
	Iteration int                  // iterations completed
	Identity  map[string]string    // the settings and data that a resumed run must share
	Arrays    map[string][]float64 // kept bit for bit
}

type header struct {
	Iteration int               `json:"iteration"`
	Identity  map[string]string `json:"identity"`
	Lengths   map[string]int    `json:"lengths"`
}

// MarshalBinary returns the content of a checkpoint file.
func (c *Checkpoint) MarshalBinary() ([]byte, error) {
	h := header{c.Iteration, c.Identity, map[string]int{}}
	numbers := 0
	for name, array := range c.Arrays {
		h.Lengths[name] = len(array)
		numbers += len(array)
	}
	text, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	data := make([]byte, 0, prefixBytes+len(text)+8*numbers+sha256.Size)
	data = append(data, magic...)
	data = binary.LittleEndian.AppendUint32(data, formatVersion)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(text)))
	data = append(data, text...)
	for _, name := range slices.Sorted(maps.Keys(c.Arrays)) {
		for _, x := range c.Arrays[name] {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x))
		}
	}
	return seal(data), nil
}

func seal(data []byte) []byte {
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

// UnmarshalBinary reads the content of a checkpoint file. It checks each length
// against the bytes that are left before it allocates.
func (c *Checkpoint) UnmarshalBinary(data []byte) error {
	if len(data) < prefixBytes+sha256.Size || !bytes.HasPrefix(data, []byte(magic)) {
		return errors.New("not a checkpoint, or cut short")
	}
	end := len(data) - sha256.Size
	if sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return errors.New("wrong checksum")
	}
	if version := binary.LittleEndian.Uint32(data[len(magic):]); version != formatVersion {
		return fmt.Errorf("%w: it has format %d, and this one reads %d", errVersion, version, formatVersion)
	}
	headerBytes := int64(binary.LittleEndian.Uint32(data[len(magic)+4:]))
	rest := data[prefixBytes:end]
	if headerBytes > int64(len(rest)) {
		return errLengths
	}
	var h header
	if err := json.Unmarshal(rest[:headerBytes], &h); err != nil {
		return fmt.Errorf("bad header: %w", err)
	}
	rest = rest[headerBytes:]
	arrays := map[string][]float64{}
	for _, name := range slices.Sorted(maps.Keys(h.Lengths)) {
		length := h.Lengths[name]
		if length < 0 || length > len(rest)/8 {
			return errLengths
		}
		array := make([]float64, length)
		for i := range array {
			array[i] = math.Float64frombits(binary.LittleEndian.Uint64(rest[8*i:]))
		}
		arrays[name], rest = array, rest[8*length:]
	}
	if len(rest) > 0 || h.Iteration < 0 {
		return errLengths
	}
	*c = Checkpoint{h.Iteration, h.Identity, arrays}
	return nil
}
