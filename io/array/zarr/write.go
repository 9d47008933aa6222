package zarr

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/filter"
)

// A Writer takes an array's cells in any order, and writes each of one rank's chunks as soon as it is full.
type Writer struct {
	// Files are all but the chunks, by their paths in the store.
	Files map[string][]byte

	Plan
	grid
	dir         string
	rank, ranks int64
	put         func(name string, data []byte) error
	steps       []int64 // among the chunks that ranks share out; the channels of a pixel go to one rank
	shared      int64

	turn    sync.Mutex
	filling map[string]*partial
	left    int64 // chunks
}

type partial struct {
	bytes []byte
	left  int64 // cells
}

// Start returns a Writer for one of some ranks, which hands put the finished chunks, from any goroutine.
func (p Plan) Start(rank, ranks int, put func(name string, data []byte) error) *Writer {
	l := p.layout()
	w := &Writer{Plan: p, grid: grid{extent: p.chunk(l), separator: "/"}, dir: l.Name, rank: int64(rank), ranks: int64(ranks), put: put}
	if l.Version == 3 {
		w.prefix = "c/"
	}
	w.Files, w.filling, w.steps, w.shared, w.left = p.files(l, w.grid), map[string]*partial{}, make([]int64, len(p.Shape)), 1, 1
	for axis, side := range slices.Backward(w.extent) {
		if count := (p.Shape[axis] + side - 1) / side; p.Roles[axis] == 'C' {
			w.left *= count
		} else {
			w.steps[axis], w.shared = w.shared, w.shared*count
		}
	}
	w.left *= w.firstOf(w.rank+1) - w.firstOf(w.rank)
	return w
}

func (w *Writer) firstOf(rank int64) int64 { return w.shared * rank / w.ranks }

// Wants is false only of a region that has no cell in this rank's chunks.
func (w *Writer) Wants(r array.Region) bool {
	var first, last int64
	for axis, step := range w.steps {
		first, last = first+r.Origin[axis]/w.extent[axis]*step, last+(r.Origin[axis]+r.Extent[axis]-1)/w.extent[axis]*step
	}
	return last >= w.firstOf(w.rank) && first < w.firstOf(w.rank+1)
}

// Write takes the cells of a region, which have these strides. Each cell must be given once.
func (w *Writer) Write(r array.Region, values []byte, strides []int64) error {
	size, inChunk := int64(w.Type.Size), array.Strides(w.extent)
	for part := range r.Parts(w.extent) {
		if !w.Wants(part) {
			continue
		}
		key := w.key(part.Origin)
		chunk, err := w.begin(key, part.Origin)
		if err != nil {
			return err
		}
		var to int64
		for axis, at := range part.Origin {
			to += at % w.extent[axis] * inChunk[axis]
		}
		from := array.Offset(part.Origin, strides) - array.Offset(r.Origin, strides)
		array.Copy(chunk.bytes[size*to:], values[size*from:], int(size), part.Extent, inChunk, strides)
		if w.isFull(key, array.Product(part.Extent)) {
			if err := w.finish(key, chunk.bytes); err != nil {
				return err
			}
		}
	}
	return nil
}

// begin gives the chunk with a cell.
func (w *Writer) begin(key string, cell []int64) (_ *partial, err error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	if w.filling[key] == nil {
		chunk := &partial{left: 1}
		for axis, side := range w.extent {
			chunk.left *= min(side, w.Shape[axis]-cell[axis]/side*side)
		}
		if chunk.bytes, err = disk.Allocate(array.Product(w.extent) * int64(w.Type.Size)); err != nil {
			return nil, err
		}
		w.filling[key] = chunk
	}
	return w.filling[key], nil
}

func (w *Writer) isFull(key string, cells int64) bool {
	w.turn.Lock()
	defer w.turn.Unlock()
	if w.filling[key].left -= cells; w.filling[key].left > 0 {
		return false
	}
	delete(w.filling, key)
	w.left--
	return true
}

var encoders = sync.Pool{New: func() any { return new(filter.Encoder) }}

func (w *Writer) finish(key string, chunk []byte) error {
	defer disk.Free(chunk)
	encoder := encoders.Get().(*filter.Encoder)
	defer encoders.Put(encoder)
	packed, err := encoder.Encode([]filter.Stage{{ID: filter.Zstd}}, chunk)
	if err != nil {
		return err
	}
	return w.put(filepath.Join(w.dir, key), packed)
}

// Close frees the chunks that never became full, which are an error. No Write may be under way.
func (w *Writer) Close() error {
	for key, chunk := range w.filling {
		disk.Free(chunk.bytes)
		delete(w.filling, key)
	}
	if w.left != 0 {
		return fmt.Errorf("%d of its chunks were not given all their cells", w.left)
	}
	return nil
}

// AttributesFile is the one that has the attributes of an array or a group.
func AttributesFile(dir string) string {
	if file := metadataFile(dir); filepath.Base(file) == "zarr.json" {
		return file
	}
	return dir + "/.zattrs"
}
