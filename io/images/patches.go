package images

import (
	"cmp"
	"context"
	"errors"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// PatchJob turns images into shards.
//
// Unless it is Ordered, every patch has a random key, fixed by the seed, its file's place in the list
// and its own place in the image. The corpus is the Count patches with the
// lowest keys, in their order: an exact uniform sample, and the same on any
// number of threads and ranks.
type PatchJob struct {
	Job
	Inputs      []string // files, folders and globs
	Out         string   // a folder that all ranks see, and rank 0 has claimed
	Shards      int
	Compression string
}

// PatchCounts is what a PatchJob did, over all ranks.
type PatchCounts struct {
	Counts
	Patches int64 `json:"patches"`
	Dim     int   `json:"dim"`
}

type shardWriter struct {
	*Corpus
	Out, Compression string
	Shards           int
}

// Run must be called on all ranks. Shards of an earlier run stay until the new ones are complete.
func (job PatchJob) Run(ctx context.Context) (counts PatchCounts, err error) {
	c := &shardWriter{&Corpus{Job: job.Job}, job.Out, job.Compression, job.Shards}
	work, err := c.workFolder()
	if err != nil {
		return counts, err
	}
	listing, err := List(job.Inputs, job.Guard, nil)
	if err != nil {
		return counts, err
	}
	if c.Corpus, err = job.Survey(ctx, listing); err != nil {
		return counts, err
	}
	write := c.writeShuffled
	if c.Ordered {
		write = c.writeOrdered
	}
	if counts.Patches, err = write(ctx, work); err == nil {
		err = c.commit(work)
	}
	if err != nil {
		return counts, cmp.Or(context.Cause(ctx), err)
	}
	counts.Dim = c.Dim()
	counts.Counts, err = c.Tally()
	return counts, err
}

// pieceValues bounds the patches that a thread cuts or rebuilds at a time.
const pieceValues = 1 << 18

// errBroken ends a shard that lacks the patches of a broken file.
var errBroken = errors.New("a file is broken")

// writeOrdered writes the patches of all files one after another, and returns their number.
// A file may prove broken only as it is cut. Then the shards are written again without it.
func (c *shardWriter) writeOrdered(ctx context.Context, work store.Work) (int64, error) {
	if c.luma && c.Group.Rank() == 0 {
		c.Warn(setting.Errorf("colour is cut as luma, so decode will give gray images; <color> keeps it"))
	}
	for {
		total := c.Positions()
		err := c.writeShards(work, total, func(shard *ckio.ShardWriter, first, end int64, done func(int64)) error {
			return c.fillOrdered(ctx, shard, store.Span{First: first, End: end}, done)
		})
		if err == nil {
			err = c.dropBroken()
		}
		if err != nil || c.Positions() == total {
			return total, err
		}
	}
}

// fillOrdered writes some rows of the corpus.
func (c *shardWriter) fillOrdered(ctx context.Context, shard *ckio.ShardWriter, span store.Span, done func(int64)) error {
	all := c.InOrder(span)
	defer all.Close()
	type block struct {
		rows   []float32
		pieces []Piece
	}
	var lacks error
	step := int64(max(pieceValues/(c.Dim()+2*ckio.PlaceWidth), 1))
	err := parallel.InOrder(ctx, c.Threads, parallel.Range(0, all.Len(), step), func(first int64) (b block, err error) {
		b.rows = make([]float32, int(min(step, all.Len()-first))*c.width())
		b.pieces = all.cut(first, b.rows)
		return b, all.Err()
	}, func(b block) error {
		for _, p := range b.pieces {
			if p.source == nil {
				lacks = errBroken
			}
			if lacks != nil { // go on, to find all other broken files in this one pass
				return nil //nolint:nilerr // returned once all are found
			}
			run, places := p.Places()
			run.Row = p.Row
			if err := shard.WritePlaces(run, places, p.Means); err != nil {
				return err
			}
			done(run.Count)
		}
		return c.writeRows(shard, b.pieces[0].Row, b.rows)
	})
	return cmp.Or(err, lacks)
}
