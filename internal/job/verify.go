package job

import (
	"context"

	"example.com/cksvd/engine"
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
	if data.files == nil {
		return nil
	}
	residue, err := r.hashOver(ctx, data, data.files.Residue, data.span())
	if err != nil {
		return err
	}
	return r.verify(ctx, data, residue)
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
