package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
)

const (
	// mature is the iterations after which steps are as short as they get.
	mature = 100
	// batchUses is how many samples of a default batch use the average atom.
	batchUses = 128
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
	if shape := training.Data.Patch.Shape; shape == nil || slices.Equal(shape, earlier.Model.Patch.Shape) {
		training.Data.Patch = earlier.Model.Patch
	}
	// A file keeps no state, and atoms that the user has changed have outdated theirs.
	if earlier.State == nil || earlier.Digest != digestOf(earlier.Model.D) {
		fresh := &job.Training{Settings: training.Settings, Data: training.Data, InProcess: job.InProcess{Init: training.Init, NoIterations: true}}
		if err := job.Run(ctx, setup, fresh); err != nil {
			return earlier, err
		}
		// One small batch cannot tell how good they are, so they are taken to be good.
		earlier.State, earlier.Steps = fresh.State, mature
		earlier.State["iteration"] = []float64{mature}
	}
	// The rule shortens its steps with a start's age. Without that, the noise of batches
	// that were not drawn by importance would undo what earlier ones had learned.
	earlier.State["age"] = []float64{float64(min(earlier.Steps, mature))}
	training.Resume, training.Init.FeatureMean = earlier.State, earlier.Model.FeatureMean
	return earlier, nil
}

// planPass ends a training, which goes on from an earlier record, once it has used about all its samples.
func planPass(training *job.Training, earlier record) {
	s, data := &training.Settings, training.Data.Source
	nonZeros := cmp.Or(s.MeanSparsity, float64(s.Sparsity), max(1, float64(data.Dim())/8))
	goodBatch := int64(batchUses * float64(s.Atoms) / nonZeros)
	if s.Batch == engine.Growing || s.Batch == 0 && cmp.Or(s.Preset, "fast") == "fast" {
		s.Batch = goodBatch
	}
	if s.Batch <= 0 || 2*s.Batch > data.Len() {
		s.Batch, s.Iters = engine.All, earlier.Steps+1
	} else {
		s.Iters = earlier.Steps + int((data.Len()+s.Batch-1)/s.Batch)
	}
	// An atom that the first few samples did not use is not dead.
	if work := earlier.State["work"]; work != nil && int64(work[0])+data.Len() < goodBatch {
		s.Replace = "off"
	}
}

// withoutPlan drops from a config what held only for one pass.
func withoutPlan(config json.RawMessage) json.RawMessage {
	fields := fieldsOf(config)
	for _, name := range []string{"iters", "batch", "replace"} {
		delete(fields, name)
	}
	text, _ := json.Marshal(fields) // it came from JSON
	return text
}
