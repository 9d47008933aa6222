package job

import (
	"cmp"
	"context"
	"maps"
	"time"

	"example.com/cksvd/io/checkpoint"
)

// iterate runs to the end, or until a pause or a failure cuts it short.
func (t *training) iterate(ctx context.Context) error {
	t.savedAt = t.history.elapsed()
	t.loopStart, t.doneAtStart = time.Now(), t.trainer.Progress()
	for {
		reason, err := t.betweenIterations()
		if err != nil {
			return err
		}
		if reason != "" {
			err = t.measureModel(ctx)
		} else if t.holdout != nil && t.holdout.due(t.history.last(samplesColumn), t.Settings.Atoms) {
			_, err = t.scoreHoldout(ctx, t.trainer.BorrowDictionary())
		}
		if err != nil {
			return err
		}
		if t.stopReason = reason; t.listener.Iteration != nil && t.history.iterations() > t.history.resumedAt {
			t.listener.Iteration(t.status())
		}
		if reason != "" {
			return nil
		}
		if !t.trainerServesPause() {
			t.snapshot() // a Step that is cut short leaves nothing to keep
		}
		step, err := t.trainer.Step(ctx)
		if err != nil {
			return err
		}
		t.watch.begin(otherWork)
		t.history.record(step, t.Group)
		t.replaced += step.Replaced
		t.watchOver(step)
	}
}

func (t *training) comparesClocks() bool { return t.MaxTime > 0 || t.checkpoints != nil }

// betweenIterations returns the reason to stop, if there is one, and else saves
// a checkpoint when one is due. Clocks differ, so the ranks go by the most urgent.
func (t *training) betweenIterations() (reason string, err error) {
	if t.NoIterations {
		return "iters", nil
	}
	if reason = cmp.Or(t.trainer.Stopped(), t.dropped()); reason != "" || !t.comparesClocks() {
		return reason, nil
	}
	n, seconds := t.history.iterations(), t.history.columns[secondsColumn]
	lastStep := 0.0
	if n-t.history.resumedAt >= 2 {
		lastStep = seconds[n-1] - seconds[n-2]
	} else if n > t.history.resumedAt {
		lastStep = seconds[n-1] - t.savedAt
	}
	// Saving before the iteration that would overrun the interval keeps the loss within it.
	clock := []float64{t.history.last(secondsColumn), t.history.last(secondsColumn) + lastStep - t.savedAt}
	if err := t.Group.Max(clock); err != nil {
		return "", err
	}
	if t.MaxTime > 0 && clock[0] >= t.MaxTime.Seconds() {
		return "max-time", nil
	}
	if t.checkpoints != nil && clock[1] >= t.CheckpointEvery.Seconds() {
		return "", t.saveCheckpoint()
	}
	return "", nil
}

func (t *training) saveCheckpoint() error {
	t.watch.begin(inputOutput)
	defer t.watch.begin(otherWork)
	n := t.history.iterations()
	arrays := map[string][]float64{}
	// Iteration 0 needs no state: the settings and the data give it again.
	if n > 0 {
		maps.Copy(arrays, t.snapshot().state)
	}
	if t.featureMean != nil {
		arrays[featureMeanKey] = t.featureMean
	}
	t.history.store(arrays)
	t.savedAt = t.history.elapsed()
	return t.checkpoints.save(&checkpoint.Checkpoint{Iteration: n, Identity: t.identity, Arrays: arrays})
}
