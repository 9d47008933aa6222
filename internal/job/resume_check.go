package job

import (
	"context"
	"fmt"
	"os"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// CheckResume finds, after Prepare and without the data, a checkpoint that the run would refuse.
func (t *Training) CheckResume() error { return checkResume(t.Checkpoint, t.identity) }

// CheckResume is as for a Training.
func (e *Encoding) CheckResume() error { return checkResume(e.Checkpoint, e.identity) }

func checkResume(dir string, now identity) error {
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
	for _, held := range c.held {
		if err := c.checkUnchanged(held, now); err != nil {
			return err
		}
	}
	return nil
}

// identifyData adds a corpus to an identity, however the ranks share it. It is collective.
func (r *Rank) identifyData(ctx context.Context, id identity, data *corpus) error {
	sum, err := r.digest(ctx, data, store.Stretches(data.Total, data.Dim())...)
	id["the data"] = fmt.Sprintf("%d x %d with the digest %08x", data.Total, data.Dim(), sum)
	return err
}

// digest is collective.
func (r *Rank) digest(ctx context.Context, data *corpus, spans ...store.Span) (uint32, error) {
	r.watch.begin(inputOutput)
	defer r.watch.begin(otherWork)
	mine, err := store.Digest(ctx, data.Source, data.First, spans, r.Threads)
	if err != nil {
		return 0, err
	}
	return r.sumHashes(mine)
}

// sumHashes adds modulo 2³². It is collective.
func (r *Rank) sumHashes(mine uint32) (uint32, error) {
	sum := []int64{int64(mine)}
	err := r.Group.SumIntegers(sum)
	return uint32(sum[0]), err
}
