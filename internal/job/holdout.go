package job

import (
	"context"
	"math"

	"example.com/cksvd/engine"
)

const (
	// holdoutSpacing is how many training samples pay for scoring one held-out sample.
	holdoutSpacing = 10
	// A holdout up to this size is also scored whenever the work has doubled,
	// which draws the steep start of the curve at a bounded cost.
	smallHoldout = 1 << 16
)

// holdout scores dictionaries on samples that are not trained on.
type holdout struct {
	corpus *corpus
	scored float64 // the training samples coded up to the last score
}

// due depends on counts alone, so all ranks decide alike without an exchange.
func (h *holdout) due(coded float64, atoms int) bool {
	cost := float64(h.corpus.total) + float64(atoms) // the Gram matrix costs about a sample an atom
	return coded-h.scored >= holdoutSpacing*cost || h.corpus.total <= smallHoldout && coded >= 2*h.scored
}

// scoreHoldout puts the held-out error into the history's last row, if a score is due. It is collective.
func (t *training) scoreHoldout(ctx context.Context, final bool) error {
	coded := t.history.last(samplesColumn)
	if t.holdout == nil || coded == t.holdout.scored || !final && !t.holdout.due(coded, t.Settings.Atoms) {
		return nil
	}
	t.watch.begin(otherWork)
	encoder, err := engine.NewEncoder(t.trainer.Dictionary(), t.Settings.Coding, t.Threads)
	if err != nil {
		return err
	}
	if err := encoder.Calibrate(ctx, t.holdout.corpus, t.Group); err != nil {
		return err
	}
	fit, err := encoder.Encode(ctx, t.holdout.corpus, nil)
	if err != nil {
		return err
	}
	if fit, err = t.sumFits(fit); err != nil {
		return err
	}
	t.history.columns[holdoutColumn][t.history.iterations()-1] = rmse(fit, t.holdout.corpus.Dim())
	t.holdout.scored = coded
	return nil
}

// resume goes on from the scores of an earlier run. It passes over the last row,
// which a pause may have left scored on some ranks only.
func (h *holdout) resume(past *history) {
	for i := range past.iterations() - 1 {
		if !math.IsNaN(past.columns[holdoutColumn][i]) {
			h.scored = past.columns[samplesColumn][i]
		}
	}
}
