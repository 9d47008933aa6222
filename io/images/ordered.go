package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/cksvd/engine/parallel"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// pieceValues bounds the patches that a thread cuts or rebuilds at a time.
const pieceValues = 1 << 18

// writeOrdered writes the patches of all files one after another, and returns their number.
// A file may prove broken only as it is cut. Then the shards are written again without it.
func (c *cutter) writeOrdered(ctx context.Context, work store.Work) (int64, error) {
	for c.positions() > 0 {
		total, broken := int64(c.positions()), make([]float64, len(c.files))
		err := c.writeShards(work, total, func(shard *ckio.ShardWriter, first, end int64, done func(int64)) error {
			return c.fillOrdered(ctx, shard, first, end, broken, done)
		})
		if err == nil {
			err = c.Sum(broken)
		}
		for file, ranks := range broken {
			if ranks > 0 {
				c.patches[file] = 0
			}
		}
		for _, s := range c.sources {
			if broken[s.file] > 0 {
				c.used.Add(-s.images())
				c.unused.Add(1)
			}
		}
		if err != nil || int64(c.positions()) == total {
			return total, err
		}
	}
	return 0, c.noPatches()
}

// errBroken ends a shard that lacks the patches of a broken file.
var errBroken = errors.New("a file is broken")

// piece is a band of patches on its way to a shard.
type piece struct {
	*source
	band
	run    ckio.PatchRun
	last   bool // of its source, in this shard
	rows   []float32
	places []int64
	means  []float64
	err    error
}

// fillOrdered writes the corpus's rows from first up to end. It marks the files that it finds broken.
func (c *cutter) fillOrdered(ctx context.Context, shard *ckio.ShardWriter, first, end int64, broken []float64, done func(int64)) error {
	var opened []*source
	defer func() {
		for _, s := range opened {
			s.Close()
		}
	}()
	pieces := func(yield func(*piece) bool) {
		var row int64
		for file, count := range c.patches {
			if start := row; count > 0 && start < end && start+int64(count) > first {
				for _, s := range c.open(file, func(error) {}) {
					if opened = append(opened, s); !s.pieces(max(first-start, 0), min(end-start, s.patches()), start-first, yield) {
						return
					}
					start += s.patches()
				}
				if start != row+int64(count) {
					yield(&piece{err: fmt.Errorf("%s changed while it was being read; run again once it is finished", c.files[file].Path)})
					return
				}
			}
			row += int64(count)
		}
	}
	var lacks error
	err := parallel.InOrder(ctx, c.Threads, pieces, c.cutPiece, func(p *piece) error {
		if done(p.run.Count); p.last {
			p.Close()
		}
		if p.err != nil && broken[p.file] == 0 {
			c.Warn(fmt.Errorf("passing over %w", p.err))
		}
		if p.err != nil {
			broken[p.file], lacks = 1, errBroken
		}
		if lacks != nil { // go on, to find all other broken files in this one pass
			return nil //nolint:nilerr // returned once all are found
		}
		if err := c.writeRows(shard, p.run.Row, p.rows); err != nil {
			return err
		}
		return shard.WritePlaces(p.run, p.places, p.means)
	})
	if err != nil {
		return err
	}
	return lacks
}

// pieces yields the patches from first up to end, of which patch 0 would be the shard's given row.
func (s *source) pieces(first, end, row int64, yield func(*piece) bool) bool {
	layout, err := json.Marshal(&s.grid)
	if err != nil {
		return yield(&piece{err: err})
	}
	for b := range s.bands(first, end, max(pieceValues/(s.dim()+2*ckio.PlaceWidth), 1)) {
		run := ckio.PatchRun{Name: []byte(s.name), Layout: layout, First: s.number(b.spot), Count: int64(b.rows * b.columns)}
		if run.Row = row + run.First; !yield(&piece{source: s, band: b, run: run, last: run.First+run.Count == end}) {
			return false
		}
	}
	return true
}

// cutPiece leaves the error of a broken file in the piece.
func (c *cutter) cutPiece(p *piece) (*piece, error) {
	if p.err != nil {
		return nil, p.err
	}
	w, dim := windows.Get().(*window), c.width()
	defer windows.Put(w)
	if p.err = w.load(p.Raster, &p.grid, p.band); errors.Is(p.err, ckio.ErrStorage) {
		return nil, p.err
	}
	p.rows, p.places = make([]float32, int(p.run.Count)*dim), make([]int64, 0, p.run.Count*ckio.PlaceWidth)
	for i := 0; i < int(p.run.Count) && p.err == nil; i++ {
		patch, row, column := p.rows[i*dim:][:dim], p.at[1]+i/p.columns, p.at[2]+i%p.columns
		mean, _ := c.finish(patch, w.take(row, column), c.channels)
		p.means = append(p.means, mean)
		p.places = append(p.places, int64(p.frame), int64(p.layer), int64(w.box.At[0]), int64(p.start(1, row)), int64(p.start(2, column)))
	}
	return p, nil
}
