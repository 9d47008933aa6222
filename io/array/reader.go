package array

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/io/internal/number"
)

const (
	// mostShelved is the memory for the chunks that a Reader comes back to. It holds one layer of those of a large volume.
	mostShelved = 288 << 20
	// mostDecodings of each chunk, on average, show that the order of the reads does not suit the chunks.
	mostDecodings = 4
)

// A Reader reads regions of an array in any order, from any goroutine. It decodes only the chunks that they touch, and keeps
// the last ones in memory. If it finds itself decoding the same ones over and over, it keeps all, in scratch space.
type Reader struct {
	array   *Array
	source  Source
	scratch string
	chunks  tiling
	direct  bool

	shelf     shelf
	strides   []int64 // of a chunk on the shelf
	boxBytes  int64
	decodings int64
	decodedAt map[int64]int64 // for each chunk, the decodings before its last

	keepsAll atomic.Bool
	made     outcome // of kept
	kept     buffer
	decoded  []outcome // for each chunk in kept
}

// NewReader opens an array of at least one cell. What is large is kept under the folder scratch.
func (a *Array) NewReader(scratch string) (r *Reader, err error) {
	m := a.Matrix(false)
	r = &Reader{array: a, scratch: scratch, chunks: Whole(a.Shape).cut(m.tile()), direct: a.Direct || a.Run != nil || m.Obstacle() == ""}
	first := Whole(a.Shape)
	r.chunks.at(0, first)
	r.strides, r.boxBytes, r.decodedAt = Strides(first.Extent), Product(first.Extent)*int64(a.Type.Size), map[int64]int64{}
	r.shelf.limit = workingBytes
	r.keepsAll.Store(a.Bytes() <= workingBytes || r.boxBytes > drawnChunk)
	if r.source, err = a.source(); err != nil {
		return nil, err
	}
	return r, nil
}

// workspace is what a read needs, and the next may use again.
type workspace struct {
	raw []byte // the region as stored, in the order that is asked for
	copier
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Read fills dst with the values of a region, with NaN for those that are missing.
// The strides give the order of its axes there, and leave no gaps.
func (r *Reader) Read(region Region, dst []float64, strides []int64) (err error) {
	a, w := r.array, workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	defer w.finish()
	w.raw = dense.Sized(w.raw, len(dst)*a.Type.Size)
	switch parts := region.cut(r.chunks.tile); {
	case r.direct:
		err = r.copyFromSource(w, parts, strides)
	case r.keepsAll.Load():
		err = r.copyFromKept(w, parts, strides)
	default:
		err = r.copyFromShelf(w, parts, strides)
	}
	if err = cmp.Or(err, settle(r.source)); err != nil {
		return err
	}
	number.Convert(dst, w.raw, a.Type)
	if m := &a.Meaning; m.Alters() {
		for i, stored := range dst {
			if dst[i] = stored*m.Scale + m.Offset; m.lacks(stored) {
				dst[i] = math.NaN()
			}
		}
	}
	return nil
}

func (r *Reader) copyFromSource(c *workspace, parts tiling, strides []int64) (err error) {
	c.begin(r.array, r.source, Target{Bytes: c.raw, Scratch: r.scratch}, parts.Origin, strides)
	for i := int64(0); i < Product(parts.counts) && err == nil; i++ {
		parts.at(i, c.part)
		err = c.copy()
	}
	return err
}

// chunkOf numbers the chunk that has a cell.
func (r *Reader) chunkOf(cell []int64) (chunk int64) {
	for axis, side := range r.chunks.tile {
		chunk = chunk*r.chunks.counts[axis] + cell[axis]/side
	}
	return chunk
}

func (r *Reader) copyFromShelf(c *workspace, parts tiling, strides []int64) error {
	part, size := Whole(r.array.Shape), int64(r.array.Type.Size)
	for i := range Product(parts.counts) {
		parts.at(i, part)
		chunk := r.chunkOf(part.Origin)
		b, err := r.shelf.take(boxKey{r, chunk}, r.boxBytes, func(into []byte) error {
			r.count(chunk)
			whole := Whole(r.array.Shape)
			r.chunks.at(chunk, whole)
			c.begin(r.array, r.source, Target{Bytes: into, inMemory: true}, whole.Origin, r.strides)
			c.part = whole
			return c.copy()
		})
		if err != nil {
			return err
		}
		var from int64
		for axis, at := range part.Origin {
			from += at % parts.tile[axis] * r.strides[axis]
		}
		c.steps = planCopy(c.steps, part.Extent, strides, r.strides)
		copyBox(c.raw[size*(Offset(part.Origin, strides)-Offset(parts.Origin, strides)):], b.bytes[size*from:], int(size), c.steps)
		r.shelf.give(b)
	}
	return nil
}

// count notes a decoding. If a larger shelf would have spared it, the shelf grows.
func (r *Reader) count(chunk int64) {
	r.shelf.turn.Lock()
	defer r.shelf.turn.Unlock()
	if last, again := r.decodedAt[chunk]; again && (r.decodings-last)*r.boxBytes <= mostShelved {
		r.shelf.limit = min(mostShelved, max(r.shelf.limit, (r.decodings-last+1)*r.boxBytes))
	}
	r.decodedAt[chunk] = r.decodings
	if r.decodings++; r.decodings > mostDecodings*int64(len(r.decodedAt)) {
		r.keepsAll.Store(true)
	}
}

func (r *Reader) copyFromKept(c *workspace, parts tiling, strides []int64) error {
	r.made.Do(func() {
		r.shelf.empty()
		if r.kept, r.made.err = newBuffer(r.array.Bytes(), workingBytes, r.scratch); r.made.err == nil {
			r.decoded = make([]outcome, Product(r.chunks.counts))
		}
	})
	if r.made.err != nil {
		return r.made.err
	}
	target, unreleased := Target{Bytes: r.kept.bytes, Scratch: r.scratch}, int64(0)
	if r.kept.file != nil {
		target.Put = r.kept.file.Put
	}
	c.begin(r.array, r.source, target, r.chunks.Origin, Strides(r.array.Shape))
	defer r.kept.release()
	for i := range Product(parts.counts) {
		parts.at(i, c.part)
		chunk := r.chunkOf(c.part.Origin)
		o := &r.decoded[chunk]
		o.Do(func() {
			r.chunks.at(chunk, c.part)
			o.err, unreleased = c.copy(), unreleased+c.size*Product(c.part.Extent)
		})
		if o.err != nil {
			return o.err
		}
		if unreleased > 2*tileBytes {
			r.kept.release()
			unreleased = 0
		}
	}
	Copy(c.raw, r.kept.bytes[c.size*Offset(parts.Origin, c.strides):], int(c.size), parts.Extent, strides, c.strides)
	return nil
}

// Close frees what was opened and decoded.
func (r *Reader) Close() {
	r.source.Close()
	r.shelf.empty()
	r.kept.free()
}
