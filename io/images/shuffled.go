package images

import (
	"context"
	"errors"
	"math"
	"slices"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/splitmix"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images/internal/shuffle"
	"example.com/cksvd/io/store"
)

// sortBytes is how much of the corpus a rank holds at once.
const sortBytes = 32 << 20

// writeShuffled cuts, shuffles and writes, and returns the number of patches.
func (c *cutter) writeShuffled(ctx context.Context, work store.Work) (int64, error) {
	pile := &shuffle.Pile{Dir: work.Dir, Dim: c.width(), Rank: c.Rank, Ranks: c.Ranks, Sum: c.Sum, Memory: sortBytes}
	if err := c.collect(ctx, pile); err != nil {
		return 0, err
	}
	total := pile.Rows()
	if total == 0 {
		return 0, c.noPatches()
	}
	if c.Count > 0 {
		total = min(total, c.Count)
	}
	return total, c.writeShards(work, total, func(shard *ckio.ShardWriter, first, end int64, done func(int64)) error {
		var written int64
		return pile.Drain(ctx, first, end, func(rows []float32) error {
			n := int64(len(rows) / c.width())
			written += n
			done(n)
			return c.writeRows(shard, written-n, rows)
		})
	})
}

// collect puts on the pile every patch up to a key that is high enough for Count.
// One pass nearly always does, unless many patches are flat or in broken files.
func (c *cutter) collect(ctx context.Context, pile *shuffle.Pile) error {
	share, positions := 1.0, c.positions()
	enough := float64(c.Count) + 6*math.Sqrt(float64(c.Count)) + 32
	if c.Count > 0 {
		share = enough / positions
	}
	if c.MinStd > 0 {
		share *= 2
	}
	for low := uint64(0); low < shuffle.Keys && (c.Count == 0 || pile.Rows() < c.Count); {
		high := max(low+1, uint64(min(share, 1)*shuffle.Keys))
		err := pile.Add(low, high, int64(positions*float64(high-low)/shuffle.Keys), func(dealer *shuffle.Dealer) error {
			done := c.Stage("cutting images", int64(len(c.sources)))
			return parallel.Each(ctx, c.Threads, slices.Values(c.sources), func(ctx context.Context, s *source) error {
				defer done(1)
				defer s.Close()
				// Threads go to the files first, since a picture is decoded by one. A stack among few files gets them all.
				threads := max(c.Threads/len(c.sources), 1)
				return parallel.Each(ctx, threads, s.bands(0, s.patches(), math.MaxInt), func(_ context.Context, b band) error {
					return c.deal(s, b, low, high, dealer)
				})
			})
		})
		if err != nil {
			return err
		}
		low, share = high, share*1.25*enough/float64(pile.Rows()+1)
	}
	return nil
}

// keys gives the seed for a page's patches, or for a channel's where those are cut one by one.
func (c *cutter) keys(s *source, at spot) uint64 {
	page := at.frame*s.Size[0] + at.at[0]
	if len(s.Array.Pages) == s.Frames*s.Size[0] {
		page = s.Array.Pages[page]
	}
	keys := splitmix.At(splitmix.At(splitmix.At(c.Seed, 0), int64(s.file)), int64(page))
	if at.layer > 0 {
		return splitmix.At(keys, int64(-1-at.layer))
	}
	return keys
}

// deal cuts the patches of a band that have keys from low up to high. What cannot be read is left out,
// and the rest is not, so that the corpus does not depend on what was tried first.
func (c *cutter) deal(s *source, b band, low, high uint64, dealer *shuffle.Dealer) error {
	const cellsARead, cellsARow = 4000, 100 // what a small read costs, in cells of a large one
	w, loaded := windows.Get().(*window), false
	defer windows.Put(w)
	patch, keys, across := make([]float32, c.width()), c.keys(s, b.spot), s.along(2)
	expected := float64(b.rows*b.columns) * float64(high-low) / shuffle.Keys
	oneByOne := expected*float64(cellsARead+cellsARow*s.Sides[0]*s.Sides[1]+c.dim()) < float64(s.box(b).Size.Cells()*s.Image.Channels)
	for row := b.at[1]; row < b.at[1]+b.rows; row++ {
		for column := b.at[2]; column < b.at[2]+b.columns; column++ {
			key := splitmix.At(keys, int64(row*across+column)) >> 1
			if key < low || key >= high {
				continue
			}
			var err error
			if oneByOne {
				err = w.load(s.Raster, &s.grid, band{spot{b.frame, b.layer, [3]int{b.at[0], row, column}}, 1, 1})
			} else if !loaded {
				loaded, err = true, w.load(s.Raster, &s.grid, b)
			}
			if err != nil {
				return c.giveUp(s, err)
			}
			switch _, verdict := c.finish(patch, w.take(row, column), c.channels); verdict {
			case holed:
				c.holed.Add(1)
			case kept:
				if err := dealer.Put(key, patch); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// giveUp passes over a source that could not be read, unless the fault is the storage's.
func (c *cutter) giveUp(s *source, err error) error {
	if errors.Is(err, ckio.ErrStorage) {
		return err
	}
	if !s.broken.Swap(true) {
		c.used.Add(-s.images())
		c.passOver(err)
	}
	return nil
}
