package job

import (
	"context"
	"sync/atomic"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/parallel"
)

// verify refuses a shard that does not match its checksum, given the residue of this rank's rows.
// It is collective, and ends with a Confirm.
func (r *Rank) verify(ctx context.Context, data *corpus, residue uint32) error {
	residue, err := r.sumHashes(residue)
	if err == nil && residue != 0 && data.files != nil {
		err = data.files.Verify(ctx)
	}
	if err != nil {
		return err
	}
	return r.Confirm()
}

// verifyAll reads all of a corpus for that.
func (r *Rank) verifyAll(ctx context.Context, data *corpus) error {
	r.watch.begin(inputOutput)
	defer r.watch.begin(otherWork)
	if data.files == nil {
		return nil
	}
	var residue atomic.Uint32
	step := int64(1 + 1<<20/data.Dim())
	if err := parallel.Each(ctx, r.Threads, parallel.Range(0, data.Len(), step), func(_ context.Context, row int64) error {
		residue.Add(data.files.Residue(row, min(step, data.Len()-row)))
		return nil
	}); err != nil {
		return err
	}
	return r.verify(ctx, data, residue.Load())
}

// readsAll is true of a training that will read its whole corpus, or may as well.
func (t *training) readsAll() bool {
	return t.corpus.values() <= 1<<26 || t.Settings.Batch == engine.All || t.CenterFeatures
}

// verifyEarly is collective. A holdout is always read in full.
func (t *training) verifyEarly(ctx context.Context) (err error) {
	if t.readsAll() {
		err = t.verifyAll(ctx, t.corpus)
	}
	if err == nil && t.holdout != nil && t.holdout.corpus != nil {
		err = t.verifyAll(ctx, t.holdout.corpus)
	}
	return err
}

// verifyLate is for a run that has drawn as many samples as there are. It is collective.
func (t *training) verifyLate(ctx context.Context) error {
	if t.readsAll() || t.history.last(samplesColumn) < float64(t.trainedOn.Total) {
		return nil
	}
	return t.verifyAll(ctx, t.corpus)
}
