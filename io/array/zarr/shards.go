package zarr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"sync"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/filter"
)

// An index gives the offset and the length of each chunk in a shard.
type index struct {
	encoding
	steps   []int64 // among the entries, for each axis of the array
	entries int64
	first   bool     // it comes before the chunks
	sound   sync.Map // the shards whose index has matched its checksum
}

const entryBytes = 16

// addShards takes the options of the codec sharding_indexed, which are in the order of the axes that it is handed.
func (a *stored) addShards(options object) error {
	var extent []int64
	var inner, ofIndex []extension
	if !options.get("chunk_shape", &extent) || !a.isExtent(extent) || !options.get("codecs", &inner) || !options.get("index_codecs", &ofIndex) {
		return a.node.damaged("sharding")
	}
	a.Chunk = make([]int64, len(extent))
	counts := make([]int64, len(extent))
	for i, axis := range a.order {
		if a.Chunk[axis], counts[axis] = extent[i], a.extent[axis]/extent[i]; a.extent[axis]%extent[i] != 0 {
			return a.node.damaged("sharding")
		}
	}
	x := &index{steps: a.strides(counts), entries: array.Product(counts), first: options.text("index_location") == "start"}
	a.index, x.order = x, identity(len(extent)+1)
	err := cmp.Or(a.addAll(inner, nil), x.addAll(ofIndex, nil))
	if !slices.IsSorted(x.order) || x.entries > filter.MaxChunkBytes/entryBytes || slices.ContainsFunc(x.names, func(name string) bool { return name != "crc32c" }) {
		return unread("a shard index that is compressed, transposed or over 1 GiB")
	}
	return err
}

// locate finds the chunk with a cell in its shard. The length is negative if it was left out.
func (a *stored) locate(shard *os.File, size int64, cell []int64, decoder *filter.Decoder) (offset, length int64, err error) {
	x := a.index
	start, bytes := int64(0), x.entries*entryBytes+4*int64(len(x.pipeline))
	if size < bytes {
		return 0, 0, io.ErrUnexpectedEOF
	} else if !x.first {
		start = size - bytes
	}
	if _, sound := x.sound.Load(shard.Name()); !sound && x.pipeline != nil {
		whole := make([]byte, bytes)
		if _, err = shard.ReadAt(whole, start); err == nil {
			_, err = decoder.Decode(x.pipeline, 0, whole, nil)
		}
		if err != nil {
			return 0, 0, err
		}
		x.sound.Store(shard.Name(), true)
	}
	for axis, at := range cell {
		start += at % a.extent[axis] / a.Chunk[axis] * x.steps[axis] * entryBytes
	}
	var entry [2]uint64
	err = binary.Read(io.NewSectionReader(shard, start, entryBytes), map[bool]binary.ByteOrder{false: binary.LittleEndian, true: binary.BigEndian}[x.bigEndian], &entry)
	switch {
	case err != nil || entry == [2]uint64{math.MaxUint64, math.MaxUint64}:
		return 0, -1, err
	case entry[0] > uint64(size) || entry[1] > uint64(size)-entry[0]:
		return 0, 0, errors.New("its index points past its end")
	}
	return int64(entry[0]), int64(entry[1]), nil
}
