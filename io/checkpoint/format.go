// Package checkpoint keeps the state of a training run on disk, so that the
// run can go on after a pause or a crash.
//
// A file is little-endian: eight magic bytes, the format version and the
// header's length (uint32 each), a JSON header, the float64 arrays in the order
// of their names, and the SHA-256 of all that.
package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"example.com/cksvd/io/internal/number"
)

const (
	magic         = "CKSVDCKP"
	formatVersion = 1
	prefixBytes   = len(magic) + 4 + 4
)

var (
	errVersion = errors.New("written by another version of cksvd-run")
	errShort   = errors.New("not a checkpoint, or cut short")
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

func (c *Checkpoint) write(w io.Writer) error {
	h := header{c.Iteration, c.Identity, map[string]int{}}
	for name, array := range c.Arrays {
		h.Lengths[name] = len(array)
	}
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	prefix := binary.LittleEndian.AppendUint32([]byte(magic), formatVersion)
	parts := [][]byte{binary.LittleEndian.AppendUint32(prefix, uint32(len(text))), text}
	for _, name := range slices.Sorted(maps.Keys(c.Arrays)) {
		parts = append(parts, number.Bytes(c.Arrays[name]))
	}
	hash := sha256.New()
	for _, part := range parts {
		if _, err := io.MultiWriter(w, hash).Write(part); err != nil {
			return err
		}
	}
	_, err = w.Write(hash.Sum(nil))
	return err
}

// read checks the checksum first, and each length against the bytes that are left before it allocates.
func (c *Checkpoint) read(file io.ReaderAt, size int64) error {
	prefix, sum, end := make([]byte, prefixBytes), make([]byte, sha256.Size), size-sha256.Size
	if end < int64(prefixBytes) {
		return errShort
	}
	_, prefixErr := file.ReadAt(prefix, 0)
	_, sumErr := file.ReadAt(sum, end)
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(file, 0, end))
	switch err = cmp.Or(prefixErr, sumErr, err); {
	case err != nil:
		return err
	case !bytes.HasPrefix(prefix, []byte(magic)):
		return errShort
	case !bytes.Equal(hash.Sum(nil), sum):
		return errors.New("wrong checksum")
	}
	if version := binary.LittleEndian.Uint32(prefix[len(magic):]); version != formatVersion {
		return fmt.Errorf("%w: it has format %d, and this one reads %d", errVersion, version, formatVersion)
	}
	rest := &io.LimitedReader{R: io.NewSectionReader(file, int64(prefixBytes), end), N: end - int64(prefixBytes)}
	headerBytes := int64(binary.LittleEndian.Uint32(prefix[len(magic)+4:]))
	if headerBytes > rest.N {
		return errLengths
	}
	text, err := io.ReadAll(io.LimitReader(rest, headerBytes))
	if err != nil {
		return err
	}
	var h header
	if err := json.Unmarshal(text, &h); err != nil {
		return fmt.Errorf("bad header: %w", err)
	}
	arrays := map[string][]float64{}
	for _, name := range slices.Sorted(maps.Keys(h.Lengths)) {
		if length := int64(h.Lengths[name]); length < 0 || length > rest.N/8 {
			return errLengths
		}
		arrays[name] = make([]float64, h.Lengths[name])
		if _, err := io.ReadFull(rest, number.Bytes(arrays[name])); err != nil {
			return err
		}
	}
	if rest.N > 0 || h.Iteration < 0 {
		return errLengths
	}
	*c = Checkpoint{h.Iteration, h.Identity, arrays}
	return nil
}
