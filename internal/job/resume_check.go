package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"example.com/cksvd/engine/parallel"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// CheckResume finds, after Prepare and without the data, a checkpoint that the run would refuse.
func (t *Training) CheckResume() error { return checkResume(t.Checkpoint, t.identity, t.coderIsUsual) }

// CheckResume is as for a Training.
func (e *Encoding) CheckResume() error { return checkResume(e.Checkpoint, e.identity, false) }

func checkResume(dir string, now identity, mayBeORMP bool) error {
	dir, _ = ckio.ForRank(dir, 0)
	if _, err := os.Stat(dir); err != nil {
		return nil //nolint:nilerr // the run makes the folder
	}
	alone := &Rank{Guard: ckio.NewGuard()}
	defer alone.Guard.Release()
	c, err := alone.openCheckpoints(dir, false)
	if err != nil {
		return err
	}
	c.mayBeORMP = mayBeORMP
	for _, held := range c.held {
		if err := c.checkUnchanged(held, now); err != nil {
			return err
		}
	}
	return nil
}

// mostDigested is how many values are read only to identify them.
const mostDigested = 1 << 30

const timesOfFiles = "the sizes and times of the files"

func (c *corpus) values() int64 { return c.Total * int64(c.Dim()) }

// identifyData adds a corpus to an identity, however the ranks share it. It is collective.
func (r *Rank) identifyData(ctx context.Context, id identity, data *corpus) error {
	stretches, gaps := store.Stretches(data.Total, data.Dim())
	sum, err := r.digest(ctx, data, data.digestValues, stretches)
	if err != nil { // a pause may yet save the identity
		return err
	}
	id["the data"] = fmt.Sprintf("%d x %d with the digest %08x", data.Total, data.Dim(), sum)
	if gaps != nil && (data.values() <= mostDigested || data.images != nil) { // earlier releases left the gaps out
		if sum, err = r.digest(ctx, data, data.digestBytes, gaps); err == nil {
			id["the digest of the rest of the data"] = fmt.Sprintf("%08x", sum)
		}
	}
	return err
}

// identifyFiles stands in for the digest of a larger corpus, which a training may never read in full. It is collective.
func (t *training) identifyFiles() error {
	if !t.corpus.isUndigested() && (!t.Holdout.given() || !t.holdout.corpus.isUndigested()) {
		return nil
	}
	sums := make([]int64, 3)
	if t.Task.Rank == 0 || t.Data.Options.Own || t.Holdout.Options.Own { // rank 0 has opened all that ranks share
		sums = []int64{int64(t.Guard.Times()), int64(t.Guard.Places()), int64(t.Guard.Version())}
	}
	if err := t.Group.SumIntegers(sums); err != nil {
		return err
	}
	t.identity[timesOfFiles] = fmt.Sprintf("%08x", uint32(sums[0]))
	// Files that have stayed in place must be the very same. Others give another name, which is not compared.
	t.identity[fmt.Sprintf("%s at %08x", timesOfFiles, uint32(sums[1]))] = fmt.Sprintf("%08x", uint32(sums[2]))
	return nil
}

func (c *corpus) isUndigested() bool { return c.values() > mostDigested && c.files != nil }

// hashOver sums a hash of n rows from first over this rank's part of some spans, on all threads.
func (r *Rank) hashOver(ctx context.Context, data *corpus, hash func(first, n int64) uint32, spans ...store.Span) (uint32, error) {
	r.watch.begin(inputOutput)
	defer r.watch.begin(otherWork)
	step := int64(1 + 1<<20/data.Dim())
	tasks := func(yield func([2]int64) bool) {
		for _, s := range spans {
			for row, end := max(s.First-data.First, 0), min(s.End-data.First, data.Len()); row < end; row += step {
				if data.Prefetch(row, min(step, end-row)); !yield([2]int64{row, min(step, end-row)}) {
					return
				}
			}
		}
	}
	var sum atomic.Uint32
	err := parallel.Each(ctx, r.Threads, tasks, func(_ context.Context, task [2]int64) error {
		sum.Add(hash(task[0], task[1]))
		return nil
	})
	return sum.Load(), cmp.Or(err, data.Err())
}

// digest is that over all ranks. It is collective.
func (r *Rank) digest(ctx context.Context, data *corpus, hash func(first, n int64) uint32, spans []store.Span) (uint32, error) {
	mine, err := r.hashOver(ctx, data, hash, spans...)
	if err != nil {
		return 0, err
	}
	return r.sumHashes(mine)
}

func (c *corpus) digestValues(first, n int64) uint32 {
	return store.Digest(c.Source, c.First, first, n)
}

func (c *corpus) digestBytes(first, n int64) uint32 {
	if c.files == nil {
		return c.digestValues(first, n)
	}
	return c.files.Digest(c.First, first, n)
}

// sumHashes adds modulo 2³². It is collective.
func (r *Rank) sumHashes(mine uint32) (uint32, error) {
	sum := []int64{int64(mine)}
	err := r.Group.SumIntegers(sum)
	return uint32(sum[0]), err
}
