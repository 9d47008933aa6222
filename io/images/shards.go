package images

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images/internal/shuffle"
	"example.com/cksvd/io/internal/disk"
)

// workPrefix begins the name of the folder, beside the shards, that holds all unfinished work.
const workPrefix = ".cksvd-patches-"

// writeShards cuts, shuffles and writes, and returns the number of patches.
func (c *cutter) writeShards(ctx context.Context, positions float64) (int64, error) {
	if positions == 0 {
		return 0, c.noPatches()
	}
	work, err := c.makeWorkFolder()
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(work)

	pile := &shuffle.Pile{Dir: work, Dim: c.dim(), Rank: c.Rank, Ranks: c.Ranks, Sum: c.Sum, Memory: sortBytes}
	if err := c.collect(ctx, pile, positions); err != nil {
		return 0, err
	}
	total := pile.Rows()
	if total == 0 {
		return 0, c.noPatches()
	}
	if c.Count > 0 {
		total = min(total, c.Count)
	}
	firstRow := func(shard int) int64 {
		shards := int64(len(c.Shards))
		return total/shards*int64(shard) + total%shards*int64(shard)/shards
	}
	var mine int64
	for i := c.Rank; i < len(c.Shards); i += c.Ranks {
		mine += firstRow(i+1) - firstRow(i)
	}
	done := c.Stage("writing patches", mine)
	for i := c.Rank; i < len(c.Shards); i += c.Ranks {
		if err := c.writeShard(ctx, pile, filepath.Join(work, filepath.Base(c.Shards[i])), firstRow(i), firstRow(i+1), done); err != nil {
			return 0, err
		}
	}
	return total, c.publish(work)
}

func (c *cutter) noPatches() error {
	if c.MinStd > 0 {
		return fmt.Errorf("%s gave no patch with a standard deviation of %g or more, where white is 1", c.describeInputs(), c.MinStd)
	}
	return fmt.Errorf("%s gave no patch: every image is unreadable or smaller than %d × %d", c.describeInputs(), c.Size, c.Size)
}

// makeWorkFolder also clears away the folder of a run that was killed.
func (c *cutter) makeWorkFolder() (string, error) {
	dir := filepath.Dir(c.Shards[0])
	name := []float64{0}
	path := func() string { return filepath.Join(dir, fmt.Sprint(workPrefix, int64(name[0]))) }
	if c.Rank == 0 {
		entries, _ := os.ReadDir(dir) // Mkdir reports a bad folder
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), workPrefix) {
				os.RemoveAll(filepath.Join(dir, entry.Name()))
			}
		}
		name[0] = float64(rand.Uint32())
		if err := os.Mkdir(path(), 0o777); err != nil {
			return "", disk.Failuref("%w", err)
		}
	}
	err := c.Sum(name)
	return path(), err
}

func (c *cutter) writeShard(ctx context.Context, pile *shuffle.Pile, path string, first, end int64, done func(int64)) error {
	shard, err := ckio.CreateShard(path, ckio.ShardOptions{
		Rows: end - first, Dim: c.dim(), Compression: c.Compression, Threads: c.Threads,
		Patch: ckio.PatchInfo{Shape: []int{c.Size, c.Size, c.channels()}, MeanRemoved: !c.KeepMean, Stride: c.Stride, MinStd: c.MinStd},
	})
	if err != nil {
		return err
	}
	defer shard.Abort()
	var written int64
	err = pile.Drain(ctx, first, end, func(rows []float32) error {
		n := int64(len(rows) / c.dim())
		written += n
		done(n)
		return shard.WriteRows(written-n, rows)
	})
	if err != nil {
		return err
	}
	return shard.Commit()
}

// publish moves the shards into place once every rank has written its own. The
// old ones go first, so that the folder never holds shards of two runs.
func (c *cutter) publish(work string) error {
	barrier := []float64{0}
	if err := c.Sum(barrier); err != nil {
		return err
	}
	if c.Rank == 0 {
		for _, path := range c.Shards {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return disk.Failuref("%w", err)
			}
		}
		for _, path := range c.Shards {
			if err := os.Rename(filepath.Join(work, filepath.Base(path)), path); err != nil {
				return disk.Failuref("%w", err)
			}
		}
	}
	return c.Sum(barrier)
}
