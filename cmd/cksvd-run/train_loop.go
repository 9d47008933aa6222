package main

import (
	"context"
	"fmt"
	"maps"
	"math"

	"example.com/cksvd/engine"
	"example.com/cksvd/io/checkpoint"
)

// A snapshot holds what a pause needs: the state for a checkpoint, or else the dictionary.
type snapshot struct {
	state      engine.State
	dictionary engine.Matrix
}

// iterate runs to the end, or until a pause or a failure cuts it short.
func (t *training) iterate(ctx context.Context) error {
	_, total := t.position()
	bar := newProgress("iteration", total)
	defer bar.Finish()
	bar.detail, bar.due = t.status, processStart // the first iteration always gets a line
	shown := int64(0)
	t.takeSnapshot()
	t.savedAt = t.history.elapsed()
	for {
		reason, err := t.betweenIterations()
		if err != nil {
			return err
		}
		if err := t.scoreHoldout(ctx, reason != ""); err != nil {
			return err
		}
		if reason != "" {
			t.stopReason = reason
			return nil
		}
		step, err := t.trainer.Step(ctx)
		if err != nil {
			return err
		}
		t.watch.begin(otherWork)
		t.history.record(step, t.group)
		t.takeSnapshot()
		t.replaced += step.Replaced
		done, _ := t.position()
		bar.Add(done - shown)
		shown = done
	}
}

// position says how far the run is: in iterations, or in milliseconds where only --max-time bounds it.
func (t *training) position() (done, total int64) {
	if limit := int64(1000 * t.flags.MaxTime.seconds()); t.settings.Iters == 0 && limit > 0 {
		return min(int64(1000*t.history.last(secondsColumn)), limit), limit
	}
	return int64(t.history.iterations()), int64(t.settings.Iters)
}

func (t *training) takeSnapshot() {
	if into := &t.recent[t.history.iterations()%2]; t.checkpoints != nil {
		into.state = t.trainer.State()
	} else {
		into.dictionary = t.trainer.Dictionary()
	}
}

// betweenIterations returns the reason to stop, if there is one, and else saves
// a checkpoint when one is due. Clocks differ, so the ranks go by the most urgent.
func (t *training) betweenIterations() (reason string, err error) {
	if t.flags.Iters != nil && *t.flags.Iters == 0 {
		return "iters", nil
	}
	if reason = t.trainer.Stopped(); reason != "" || t.flags.MaxTime == 0 && t.checkpoints == nil {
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
	if err := t.group.Max(clock); err != nil {
		return "", err
	}
	if t.flags.MaxTime > 0 && clock[0] >= t.flags.MaxTime.seconds() {
		return "max-time", nil
	}
	if t.checkpoints != nil && clock[1] >= t.flags.CheckpointEvery.seconds() {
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
		maps.Copy(arrays, t.recent[n%2].state)
	}
	t.history.store(arrays)
	t.savedAt = t.history.elapsed()
	return t.checkpoints.save(&checkpoint.Checkpoint{Iteration: n, Identity: t.identity, Arrays: arrays})
}

func (t *training) status() string {
	line := fmt.Sprintf("iteration %d", t.history.iterations())
	if t.settings.Iters > 0 {
		line += fmt.Sprintf(" of %d", t.settings.Iters)
	}
	if t.history.iterations() > 0 {
		line += fmt.Sprintf(": rmse %.5g", t.history.last(rmseColumn))
	}
	for i := t.history.iterations() - 1; t.holdout != nil && i >= 0; i-- {
		if score := t.history.columns[holdoutColumn][i]; !math.IsNaN(score) {
			line += fmt.Sprintf(", held-out %.5g", score)
			break
		}
	}
	return line
}
