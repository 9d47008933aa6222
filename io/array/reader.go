package array

import (
	"cmp"
	"math"
	"sync"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/io/internal/number"
)

// A Reader reads regions of an array in any order, from any goroutine. What has to be
// decoded is kept, so that no chunk is decoded twice, and none that no region touches.
type Reader struct {
	array   *Array
	source  Source
	scratch string
	chunks  tiling
	kept    buffer
	decoded []outcome // for each chunk; nil if nothing is kept
}

type outcome struct {
	sync.Once
	err error
}

// NewReader opens an array of at least one cell. What is large is kept under the folder scratch.
func (a *Array) NewReader(scratch string) (r *Reader, err error) {
	m := a.Matrix(false)
	r = &Reader{array: a, scratch: scratch, chunks: Whole(a.Shape).cut(m.tile())}
	if r.source, err = a.source(); err != nil {
		return nil, err
	}
	if a.Direct || m.Obstacle() == "" {
		return r, nil
	}
	if r.kept, err = newBuffer(a.Bytes(), workingBytes, scratch); err != nil {
		r.source.Close()
		return nil, err
	}
	r.decoded = make([]outcome, Product(r.chunks.counts))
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
	if r.decoded == nil {
		err = r.copyFromSource(w, region.cut(r.chunks.tile), strides)
	} else {
		err = r.copyFromKept(w, region.cut(r.chunks.tile), strides)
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

func (r *Reader) copyFromKept(c *workspace, parts tiling, strides []int64) error {
	target, unreleased := Target{Bytes: r.kept.bytes, Scratch: r.scratch}, int64(0)
	if r.kept.file != nil {
		target.Put = r.kept.file.Put
	}
	c.begin(r.array, r.source, target, r.chunks.Origin, Strides(r.array.Shape))
	defer r.kept.release()
	for i := range Product(parts.counts) {
		parts.at(i, c.part)
		var chunk int64
		for axis, side := range parts.tile {
			chunk = chunk*r.chunks.counts[axis] + c.part.Origin[axis]/side
		}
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
	r.kept.free()
}
