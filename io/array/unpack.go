package array

import (
	"cmp"
	"context"
	"sync/atomic"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/io/internal/filter"
)

const (
	tileBytes     = 4 << 20  // read at a time from data that has no chunks
	workingBytes  = 64 << 20 // of buffers, over all threads
	shortestWrite = 16 << 10 // a shorter run is not worth a system call
)

// Target is where unpacked values go.
type Target struct {
	Bytes []byte
	// Put, if set, is a faster way to copy a long run to an offset in Bytes.
	Put func(run []byte, offset int64) error
	// Scratch is a folder for buffers that are too large for memory.
	Scratch string

	inMemory bool // no buffer is too large
}

// unpack copies a region to a target in which it has the given strides, tile by tile.
func (a *Array) unpack(ctx context.Context, t tiling, target Target, strides []int64, threads int) error {
	source, err := a.source()
	if err != nil {
		return err
	}
	defer source.Close()
	return a.unpackFrom(ctx, source, t, target, strides, threads)
}

func (a *Array) unpackFrom(ctx context.Context, source Source, t tiling, target Target, strides []int64, threads int) error {
	tiles, room := Product(t.counts), 2*filter.Room(Product(t.tile)*int64(a.Type.Size))
	threads = int(max(1, min(int64(threads), tiles, max(2, workingBytes/room))))
	var next atomic.Int64
	err := parallel.Each(ctx, threads, parallel.Range(0, threads, 1), func(ctx context.Context, _ int) (err error) {
		c := workspaces.Get().(*workspace)
		defer workspaces.Put(c)
		c.begin(a, source, target, t.Origin, strides)
		defer c.finish()
		for i := next.Add(1); i <= tiles && err == nil && ctx.Err() == nil; i = next.Add(1) {
			t.at(i-1, c.part)
			err = c.copy()
		}
		return err
	})
	return cmp.Or(err, settle(source))
}

// copier moves parts of an array from its source to a target, on one goroutine.
type copier struct {
	part Region // the next, which lies within one chunk

	source  Source
	target  Target
	size    int64
	strides []int64 // in the target
	start   int64   // of the target, in those strides
	room    Room
	steps   []step
}

// begin takes a target that starts with the cell at origin.
func (c *copier) begin(a *Array, source Source, target Target, origin, strides []int64) {
	c.part, c.source, c.target, c.size = Whole(a.Shape), source, target, int64(a.Type.Size)
	c.strides, c.start, c.room.scratch, c.room.inMemory = strides, Offset(origin, strides), target.Scratch, target.inMemory
}

// finish lets go of all but a room that is small, or that the next chunk will need.
func (c *copier) finish() {
	if c.source, c.target = nil, (Target{}); len(c.room.bytes) > tileBytes && (!c.room.inMemory || c.room.file != nil) {
		c.room.free()
	}
}

func (c *copier) copy() error {
	values, strides, err := c.source.Read(c.part, &c.room)
	if err != nil {
		return err
	}
	offset := c.size * (Offset(c.part.Origin, c.strides) - c.start)
	c.steps = planCopy(c.steps, c.part.Extent, c.strides, strides)
	if s := c.steps[0]; c.target.Put != nil && len(c.steps) == 1 && s.to == 1 && s.from == 1 && s.count*c.size >= shortestWrite {
		return c.target.Put(values[:s.count*c.size], offset)
	}
	copyBox(c.target.Bytes[offset:], values, int(c.size), c.steps)
	return nil
}
