package array

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/hdf5"
)

const (
	tileBytes     = 4 << 20  // read at a time from data that has no chunks
	workingBytes  = 64 << 20 // of buffers, over all threads
	openSources   = 64       // of a virtual dataset, in one tile; each takes half a megabyte
	shortestWrite = 16 << 10 // a shorter run is not worth a system call
)

// Target is where unpacked rows go.
type Target struct {
	Bytes []byte
	// Put, if set, is a faster way to copy a long run to an offset in Bytes.
	Put func(run []byte, offset int64) error
	// Scratch is a folder for buffers that are too large for memory.
	Scratch string
}

// unpacking copies a range of samples to a target, tile by tile.
type unpacking struct {
	*Matrix
	target     Target
	begin, end []int64 // the box that is wanted
	tile       []int64
	low, tiles []int64 // on each axis, the first tile that is needed and how many
	next       atomic.Int64
}

// unpack stores n rows from first, which fill a box, in target.
func (m *Matrix) unpack(ctx context.Context, first, n int64, target Target, threads int) (*Rows, error) {
	u := &unpacking{Matrix: m, target: target, tile: m.tile()}
	u.begin, u.end = m.box(first, n)
	for axis, side := range u.tile {
		u.low = append(u.low, u.begin[axis]/side)
		u.tiles = append(u.tiles, (u.end[axis]+side-1)/side-u.low[axis])
	}
	source, err := u.open()
	if err != nil {
		return nil, err
	}
	defer source.close()
	room := filter.Room(product(u.tile) * int64(m.held().Size))
	group, ctx := errgroup.WithContext(ctx)
	for range max(1, min(int64(threads), product(u.tiles), max(2, workingBytes/(2*room)))) {
		group.Go(func() error { return u.work(ctx, source, room) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return m.rows(target.Bytes[:n*m.RowBytes()], first), source.err()
}

// tile is the shape in which the array is best read.
func (m *Matrix) tile() []int64 {
	if m.Storage.Layout == hdf5.Chunked {
		return m.Storage.Chunk
	}
	rows := tileBytes / m.RowBytes()
	if m.Storage.Layout == hdf5.Virtual {
		rows = min(rows, (m.Rows/m.Storage.Blocks+1)*openSources)
	}
	tile := slices.Clone(m.stored)
	for _, c := range m.counters {
		tile[c.axis] = min(tile[c.axis], max(1, rows/c.rows))
	}
	return tile
}

// tileRows is the shortest run of rows that cuts no tile in two.
func (m *Matrix) tileRows() int64 {
	tile := m.tile()
	for _, c := range m.counters {
		if tile[c.axis] > 1 {
			return tile[c.axis] * c.rows
		}
	}
	return 1
}

func (u *unpacking) open() (tileSource, error) {
	if u.isRaw() {
		mapping, err := disk.Map(u.home, u.Storage.Offset, u.Rows*u.RowBytes())
		return rawTiles{u, mapping}, err
	}
	if u.Storage.Layout == hdf5.Virtual {
		return virtualTiles{u}, nil
	}
	dataset, err := u.reopen()
	if u.Storage.Layout == hdf5.Chunked && u.Element.Type.Valid() && filter.Decodable(u.Storage.Pipeline) {
		return chunkTiles{libraryTiles{u, dataset}}, err
	}
	return libraryTiles{u, dataset}, err
}

// tileReader is one thread's state.
type tileReader struct {
	corner         []int64 // where the tile starts
	origin, extent []int64 // the part of it that is wanted
	buffer, spare  []byte
	decoder        filter.Decoder
}

func (u *unpacking) work(ctx context.Context, source tileSource, room int64) error {
	var memory []byte
	if 4*room <= workingBytes {
		memory = make([]byte, 2*room)
	} else {
		scratch, err := disk.NewScratch(u.target.Scratch, 2*room)
		if err != nil {
			return err
		}
		defer scratch.Close()
		memory = scratch.Bytes
	}
	r := &tileReader{corner: slices.Clone(u.tile), origin: slices.Clone(u.tile), extent: slices.Clone(u.tile), buffer: memory[:room:room], spare: memory[room:]}
	var steps []step
	for size := int64(u.held().Size); u.claim(r); {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		values, strides, err := source.read(r)
		if err != nil {
			return err
		}
		offset := size * distance(u.begin, r.origin, u.strides)
		steps = planCopy(steps, r.extent, u.strides, strides)
		if s := steps[0]; u.target.Put == nil || len(steps) > 1 || s.to != 1 || s.from != 1 || s.count*size < shortestWrite {
			copyBox(u.target.Bytes[offset:], values, int(size), steps)
		} else if err := u.target.Put(values[:s.count*size], offset); err != nil {
			return err
		}
	}
	return nil
}

// claim sets r to the next tile that no thread has taken.
func (u *unpacking) claim(r *tileReader) bool {
	index := u.next.Add(1) - 1
	for axis, side := range slices.Backward(u.tile) {
		r.corner[axis] = (u.low[axis] + index%u.tiles[axis]) * side
		r.origin[axis] = max(r.corner[axis], u.begin[axis])
		r.extent[axis] = min(r.corner[axis]+side, u.end[axis]) - r.origin[axis]
		index /= u.tiles[axis]
	}
	return index == 0
}

func distance(from, to, strides []int64) (values int64) {
	for axis, stride := range strides {
		values += (to[axis] - from[axis]) * stride
	}
	return values
}
