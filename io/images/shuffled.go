package images

import (
	"context"
	"math"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/splitmix"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images/internal/shuffle"
	"example.com/cksvd/io/store"
)

// sortBytes is how much of the corpus a rank holds at once.
const sortBytes = 32 << 20

// A pile sorts patches by their keys.
type pile interface {
	Add(low, high uint64, expected int64, deal func(shuffle.Dealer) error) error
	Rows() int64
}

// writeShuffled cuts, shuffles and writes, and returns the number of patches.
func (c *shardWriter) writeShuffled(ctx context.Context, work store.Work) (int64, error) {
	pile := &shuffle.Pile{Dir: work.Dir, Dim: c.width(), Rank: c.Group.Rank(), Ranks: c.Group.Size(), Sum: c.Group.Sum, Memory: sortBytes}
	if err := c.collect(ctx, pile); err != nil {
		return 0, err
	}
	total := pile.Rows()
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
func (c *Corpus) collect(ctx context.Context, pile pile) error {
	share, positions := 1.0, float64(c.Positions())
	enough := float64(c.Count) + 6*math.Sqrt(float64(c.Count)) + 32
	if c.Count > 0 {
		share = enough / positions
	}
	if c.MinStd > 0 {
		share *= 2
	}
	for low := uint64(0); low < shuffle.Keys && (c.Count == 0 || pile.Rows() < c.Count); {
		high := max(low+1, uint64(min(share, 1)*shuffle.Keys))
		err := pile.Add(low, high, int64(positions*float64(high-low)/shuffle.Keys), func(dealer shuffle.Dealer) error {
			return c.eachBand(ctx, "places for patches looked at", func(s *source, b band) error { return c.deal(s, b, low, high, dealer) })
		})
		if err != nil {
			return err
		}
		low, share = high, share*1.25*enough/float64(pile.Rows()+1)
	}
	holed := []int64{c.holed.Load()}
	switch err := c.Group.SumIntegers(holed); {
	case err != nil:
		return err
	case pile.Rows() == 0 && c.MinStd > 0:
		return setting.Errorf("%s gave no patch with a standard deviation of %g or more; <min-std> takes white as 1", c.Name, c.MinStd)
	case pile.Rows() == 0 && holed[0] > 0:
		return setting.Errorf("%s gave no patch without a cell that has no data; <keep-missing> keeps them for train <missing=mask>", c.Name)
	case pile.Rows() == 0:
		return c.NoPatches()
	case holed[0] > 0 && c.Group.Rank() == 0:
		c.Warn(setting.Errorf("%d patches with cells that have no data are left out; <keep-missing> keeps them for train <missing=mask>", holed[0]))
	}
	return nil
}

// keys gives the seed for a page's patches, or for a channel's where those are cut one by one.
func (c *Corpus) keys(s *source, at spot) uint64 {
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
func (c *Corpus) deal(s *source, b band, low, high uint64, dealer shuffle.Dealer) error {
	const cellsARead, cellsARow = 4000, 100 // what a small read costs, in cells of a large one
	w := windows.Get().(*window)
	defer windows.Put(w)
	patch, keys, across := make([]float32, c.width()), c.keys(s, b.spot), s.along(2)
	expected := float64(b.rows*b.columns) * float64(high-low) / shuffle.Keys
	oneByOne := expected*float64(cellsARead+cellsARow*s.Sides[0]*s.Sides[1]+c.Dim()) < float64(s.box(b).Size.Cells()*s.Image.Channels)
	for row := b.at[1]; row < b.at[1]+b.rows; row++ {
		for column := b.at[2]; column < b.at[2]+b.columns; column++ {
			key := splitmix.At(keys, int64(row*across+column)) >> 1
			if key < low || key >= high {
				continue
			}
			part := b
			if oneByOne {
				part = band{spot{b.frame, b.layer, [3]int{b.at[0], row, column}}, 1, 1}
			}
			if err := w.load(s, part); err != nil {
				return c.giveUp(s.file, err)
			}
			switch _, verdict := c.finish(patch, w.take(row, column), c.Channels); verdict {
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
