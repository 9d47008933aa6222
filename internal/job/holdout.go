package job

import (
	"context"
	"fmt"
	"math"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/store"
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
	samples.Part
	corpus *corpus // nil for a share of the training corpus
	scored float64 // the training samples coded up to the last score
}

// holdOut opens the held-out samples, or parts them from the rest. It is collective.
func (t *training) holdOut(ctx context.Context) error {
	t.trainedOn = t.corpus.Part
	if t.HoldoutShare > 0 {
		rows := int64(math.Round(t.HoldoutShare * float64(t.corpus.Total)))
		if rows < 1 || rows >= t.corpus.Total {
			return setting.Errorf("<holdout-share> %g would hold out %d of the %s", t.HoldoutShare, rows, words.Counted(t.corpus.Total, "sample"))
		}
		t.holdout = new(holdout)
		t.trainedOn, t.holdout.Part = samples.Split(t.corpus.Part, rows, t.Settings.Seed)
	}
	if !t.Holdout.given() {
		return nil
	}
	t.Holdout.Options.Centered, t.Holdout.Options.KeepMissing = t.Settings.Center, takesMissing(t.Settings.Coding)
	if t.Holdout.images != nil {
		t.Holdout.images.channels = t.corpus.images.Channels
	}
	held, err := t.openCorpus(ctx, t.Holdout)
	if err != nil {
		return err
	}
	if held.Dim() != t.corpus.Dim() {
		return fmt.Errorf("the holdout %s has dim %d, but %s has %d", held.sample.File, held.Dim(), t.corpus.sample.File, t.corpus.Dim())
	}
	if warning, err := t.corpus.sample.Agrees(held.sample, t.Settings.Center); err != nil {
		return setting.Errorf("<holdout>: %w", err)
	} else if warning != nil {
		t.WarnOnce(setting.Errorf("<holdout>: %s", warning))
	}
	t.holdout = &holdout{Part: held.Part, corpus: held}
	return nil
}

// checkHeldApart finds a file that is both trained on and held out. Only rank 0 looks.
func (t *training) checkHeldApart() error {
	if t.holdout == nil || t.holdout.corpus == nil || t.Task.Rank != 0 {
		return nil
	}
	if path := store.FirstShared(t.holdout.corpus.paths, t.corpus.paths); path != "" {
		return setting.Errorf("<holdout> has %s, which is trained on too, so its error flatters the model; give other samples, or <holdout-share>", path)
	}
	return nil
}

// due depends on counts alone, so all ranks decide alike without an exchange.
func (h *holdout) due(coded float64, atoms int) bool {
	cost := float64(h.Total) + float64(atoms) // the Gram matrix costs about a sample an atom
	return coded > h.scored && (coded-h.scored >= holdoutSpacing*cost || h.Total <= smallHoldout && coded >= 2*h.scored)
}

// scoreHoldout codes every held-out sample in D, and puts the error into the history's last row. It is collective.
func (t *training) scoreHoldout(ctx context.Context, D engine.Matrix) (engine.Measure, error) {
	t.watch.begin(otherWork)
	m, err := t.trainer.Measure(ctx, D, t.holdout.Source, t.holdout.Total)
	if err != nil {
		return m, err
	}
	if math.IsNaN(m.RMSE) {
		return m, setting.Errorf("the held-out samples have no cell to score: all are missing, or left out by <missing=skip>")
	}
	if n := t.history.iterations(); n > 0 {
		t.history.columns[holdoutColumn][n-1] = m.Normalized
	}
	t.holdout.scored = t.history.last(samplesColumn)
	return m, nil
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
