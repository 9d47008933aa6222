package images

import (
	"context"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/images/internal/shuffle"
)

// Drawn is a dense.Source of this rank's share of a random sample, in memory.
type Drawn struct {
	*Corpus
	first int64 // among the rows of all ranks
	rows  []float32
}

// Draw gives the rows that a PatchJob would write. Without a Count it takes at most usual of them.
// It refuses more than a rank's bytes of memory can hold, and is collective.
func (c *Corpus) Draw(ctx context.Context, usual, memory int64) (*Drawn, error) {
	if c.Count == 0 && usual < c.Positions() {
		c.Count = usual
	}
	count, ranks := c.Positions(), int64(c.Group.Size())
	if c.Count > 0 {
		count = min(count, c.Count)
	}
	// Ranks hold what they have cut beside what they are sent.
	if need := min(ranks, 2) * count / ranks * int64(4*c.width()+16); need > memory {
		return nil, setting.Errorf("%d patches need %v of memory on a rank, which has %v; lower <count>, add ranks, or cut shards with patches",
			count, words.Bytes(need), words.Bytes(memory))
	}
	heap := &shuffle.Heap{Dim: c.width(), Group: c.Group}
	if err := c.collect(ctx, heap); err != nil {
		return nil, err
	}
	count = min(count, heap.Rows())
	rank := c.Group.Rank()
	rows, err := heap.Share(func(rank int) int64 { return shareStart(count, rank, int(ranks)) })
	return &Drawn{c, shareStart(count, rank, int(ranks)), rows}, err
}

// Len is the number of rows.
func (d *Drawn) Len() int64 { return int64(len(d.rows) / d.width()) }

func (d *Drawn) at(first int64, n int) []float32 { return d.rows[int(first)*d.width():][:n*d.width()] }

// Rows32 gives n rows, in place if it can.
func (d *Drawn) Rows32(first int64, n int, buf []float32) []float32 {
	return asSamples(d.Corpus, d.at(first, n), buf)
}

// Rows64 gives n rows in buf.
func (d *Drawn) Rows64(first int64, n int, buf []float64) []float64 {
	return asSamples(d.Corpus, d.at(first, n), buf)
}

// Prefetch does nothing.
func (d *Drawn) Prefetch(_, _ int64) {}

// Locate gives a row's number in the sample.
func (d *Drawn) Locate(row int64) (string, int64) {
	return "the patches drawn from " + d.Name, d.first + row
}

// Err is nil.
func (d *Drawn) Err() error { return nil }
