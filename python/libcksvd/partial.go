package main

import (
	"context"
	"errors"
	"slices"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
)

// goOn makes a training continue from t's record, which it returns.
func (t *train) goOn(ctx context.Context, setup job.Setup, training *job.Training) (record, error) {
	earlier, err := restore(t.Record, t.Start.matrix(), t.Mean)
	if err != nil {
		return earlier, err
	}
	if t.CenterFeatures != (t.Mean != nil) {
		return earlier, errors.New("center_features cannot change between calls of partial_fit; start again with fit")
	}
	if training.Data.Patch.Shape == nil || slices.Equal(training.Data.Patch.Shape, earlier.Model.Patch.Shape) {
		training.Data.Patch = earlier.Model.Patch
	}
	// A file keeps no state, and atoms that the user has changed have outdated theirs.
	if earlier.State == nil || earlier.Digest != digestOf(earlier.Model.D) {
		fresh := &job.Training{Settings: training.Settings, Data: training.Data, Init: training.Init, NoIterations: true}
		if err := job.Run(ctx, setup, fresh); err != nil {
			return earlier, err
		}
		earlier.State, earlier.Steps = fresh.State, 0
	}
	training.Resume, training.Init.FeatureMean = earlier.State, earlier.Model.FeatureMean
	return earlier, nil
}

// planPass ends a training, whose state has so many steps behind it, once it has used about all its samples.
func planPass(training *job.Training, steps int) {
	s, rows := &training.Settings, training.Data.Source.Len()
	if s.Iters = steps + 1; s.Batch <= 0 || s.Batch >= rows {
		s.Batch = engine.All
	} else {
		s.Iters = steps + int((rows+s.Batch-1)/s.Batch)
	}
}
