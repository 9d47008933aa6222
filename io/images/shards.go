package images

import (
	"errors"
	"math/rand/v2"
	"path/filepath"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// workFolder is where all ranks write the shards that are to take their places together. It is collective.
func (c *shardWriter) workFolder() (store.Work, error) {
	id := []float64{float64(rand.Uint32())}
	if err := c.Group.Sum(id); err != nil {
		return store.Work{}, err
	}
	return c.Guard.Corpus(c.Out).Work(uint32(uint64(id[0])), c.Group.Rank() == 0)
}

// commit moves the shards into place, once every rank has written its own and found its images unchanged.
func (c *shardWriter) commit(work store.Work) error {
	if err := c.Guard.CheckInputs(); err != nil {
		return err
	}
	if err := c.Group.Sum([]float64{0}); err != nil || c.Group.Rank() > 0 {
		return err
	}
	return c.Guard.Corpus(c.Out).Commit(work, store.ShardNames(c.Shards)...)
}

// shareStart is where the i-th of some equal shares begins.
func shareStart(total int64, i, shares int) int64 {
	return total/int64(shares)*int64(i) + total%int64(shares)*int64(i)/int64(shares)
}

// inputsNamedBy shares out the files' names among shuffled shards. Ordered ones name each patch's own.
func (c *shardWriter) inputsNamedBy(shard int) (paths []string) {
	for file := shard; file < len(c.Files) && !c.Ordered; file += c.Shards {
		absolute, _ := filepath.Abs(c.Files[file].Path)
		paths = append(paths, absolute)
	}
	return paths
}

// writeShards has fill write the corpus's rows from first up to end, for each of this rank's shards.
func (c *shardWriter) writeShards(work store.Work, total int64, fill func(shard *ckio.ShardWriter, first, end int64, done func(int64)) error) error {
	firstRow := func(shard int) int64 { return shareStart(total, shard, c.Shards) }
	names, mine := store.ShardNames(c.Shards), int64(0)
	for i := c.Group.Rank(); i < c.Shards; i += c.Group.Size() {
		mine += firstRow(i+1) - firstRow(i)
	}
	done := c.Stage("writing patches", mine)
	for i := c.Group.Rank(); i < c.Shards; i += c.Group.Size() {
		shard, err := ckio.CreateShard(work.At(names[i]), ckio.ShardOptions{
			Rows: firstRow(i+1) - firstRow(i), Dim: c.Dim(), Float64: c.wide, Compression: c.Compression, Threads: c.Threads,
			Part:  ckio.Part{Run: ckio.RunOf(c.Cut, c.Ordered, c.Dataset, c.Compression, c.Seed, c.Shards, c.Version), Index: i, Parts: c.Shards, First: firstRow(i)},
			Patch: c.Patch(), Inputs: c.inputsNamedBy(i),
		})
		if err != nil {
			return err
		}
		if err = fill(shard, firstRow(i), firstRow(i+1), done); err == nil {
			err = shard.Commit()
		}
		if shard.Abort(); err != nil && !errors.Is(err, errBroken) {
			return err
		}
	}
	return nil
}
