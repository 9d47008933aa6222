package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/report"
)

// A report on a corpus of any size takes seconds, since it codes a few samples from a few stretches of it.
const (
	trialSamples = 4096
	trialValues  = 1 << 22
	stretches    = 16
	stretchBytes = 32 << 20
)

// tryModels codes the same samples in every model that takes them, and those of its own shards in any other.
// Only with --samples is it an error that this cannot be done.
func (j *Job) tryModels(ctx context.Context, r *job.Rank) error {
	byDim := map[int]engine.Matrix{}
	for i := range j.entries {
		e := &j.entries[i]
		samples, known := byDim[e.Model.Dim]
		var err error
		if !known {
			if samples, err = j.drawSamples(ctx, r, e.Model); err == nil {
				byDim[e.Model.Dim] = samples
			}
		}
		if err == nil {
			e.Trial, err = try(ctx, e.Model, samples)
		}
		switch {
		case err == nil:
		case j.Samples != nil || ctx.Err() != nil:
			return fmt.Errorf("%s: %w", e.Title, err)
		case len(e.Model.Inputs) > 0:
			e.NoTrial = "The model's shards could not be coded: " + err.Error()
			r.Warnf("the page has no examples for %s (%v); <samples> gives other shards", e.Title, err)
		}
	}
	return nil
}

// drawSamples takes --samples for images if they are no shards, and either are pictures or are for a model of images.
func (j *Job) drawSamples(ctx context.Context, r *job.Rank, model *ckio.Model) (engine.Matrix, error) {
	var trained struct{ Images int64 }
	ofImages := json.Unmarshal(model.Config, &trained) == nil && trained.Images > 0
	if j.Samples == nil && ofImages {
		return j.drawPatches(ctx, r, model, model.Inputs)
	}
	samples, err := j.drawRows(ctx, r, model)
	if _, _, ofPatches := model.Patch.Sides(); err == nil || j.Samples == nil || !ofPatches {
		return samples, err
	}
	if found, _ := images.List(j.Samples, r.Guard, nil); found.Listing != nil && len(found.Files) > 0 &&
		(input.IsPicture(found.Files[0].Path) || ofImages && !isOurs(found.Files[0].Path)) {
		return j.drawPatches(ctx, r, model, found.Paths())
	}
	return samples, err
}

func isOurs(path string) bool {
	kind, _ := h5.Identify(path)
	return kind != ""
}

// drawRows takes evenly spaced ones.
func (j *Job) drawRows(ctx context.Context, r *job.Rank, model *ckio.Model) (samples engine.Matrix, err error) {
	paths := model.Inputs
	if j.Samples != nil {
		paths, _, err = ckio.List(j.Samples, 0)
	}
	if err != nil || len(paths) == 0 {
		return samples, cmp.Or(err, errors.New("no shards"))
	}
	var parts []*ckio.Corpus
	var weights []float64 // the rows that each stands for
	files, options := min(len(paths), stretches), j.ReadOptions()
	options.KeepMissing, options.Guard = true, r.Guard
	for i := range files {
		path := paths[i*len(paths)/files]
		options.Ranks = 1
		if info, err := os.Stat(path); err == nil {
			options.Ranks += int(info.Size() / stretchBytes)
		}
		taken := min(options.Ranks, stretches/files)
		for j := range taken {
			options.Rank = j * options.Ranks / taken
			part, err := ckio.OpenCorpus(ctx, []string{path}, options)
			if err != nil {
				return samples, err
			}
			defer part.Close()
			if part.Len() > 0 && part.Dim() != model.Dim {
				return samples, setting.Errorf("the samples of %s have dim %d, and the atoms %d; give <dataset>, <transpose> or <last-axis> as for train", path, part.Dim(), model.Dim)
			}
			parts, weights = append(parts, part), append(weights, float64(part.Len())*float64(options.Ranks)/float64(taken))
		}
	}
	samples.Cols = model.Dim
	share, buffer := float64(min(trialSamples, trialValues/model.Dim))/max(floats.Sum(weights), 1), make([]float64, model.Dim)
	for i, part := range parts {
		n := min(int64(math.Ceil(weights[i]*share)), part.Len())
		for row := range n {
			samples.Data = append(samples.Data, part.Rows64(row*part.Len()/n, 1, buffer)...)
		}
		samples.Rows, err = samples.Rows+int(n), cmp.Or(err, part.Err())
	}
	if samples.Rows == 0 {
		return samples, fmt.Errorf("%s has no samples", paths[0])
	}
	return samples, err
}

// drawPatches cuts a few of some images, as a model's were cut.
func (j *Job) drawPatches(ctx context.Context, r *job.Rank, model *ckio.Model, all []string) (samples engine.Matrix, err error) {
	var paths []string
	for i := range min(len(all), stretches) {
		paths = append(paths, all[i*len(all)/min(len(all), stretches)])
	}
	listing, err := images.List(paths, r.Guard, nil)
	if err != nil {
		return samples, err
	}
	size, channels, _ := model.Patch.Sides()
	cutting := r.Cutting(images.Cut{Size: size, Color: channels > 1, MinStd: model.Patch.MinStd, KeepMean: !model.Patch.MeanRemoved}, 1)
	if cutting.Channels, cutting.Dataset = channels, j.Dataset; j.Samples == nil {
		cutting.Warn = func(error) {} // train has said it all
	}
	corpus, err := cutting.Survey(ctx, listing)
	if err != nil {
		return samples, err
	}
	drawn, err := corpus.Draw(ctx, int64(min(trialSamples, trialValues/model.Dim)), math.MaxInt64)
	if err != nil {
		return samples, err
	}
	rows := int(drawn.Len())
	return engine.Matrix{Rows: rows, Cols: model.Dim, Data: drawn.Rows64(0, rows, make([]float64, rows*model.Dim))}, nil
}

// try codes samples as encode would, and rebuilds them as decode would. Those that have no error count for nothing.
func try(ctx context.Context, model *ckio.Model, samples engine.Matrix) (*report.Trial, error) {
	t, row := new(report.Trial), 0
	_, err := job.Transform{Model: model, Samples: samples, Emit: func(codes *engine.Codes) error {
		rebuilt := make([]float64, len(codes.Error)*model.Dim)
		model.Rebuild(rebuilt, codes.Start, codes.Index, codes.Value, codes.Mean)
		for i, norm := range codes.Error {
			if !math.IsNaN(norm) {
				t.Samples, t.Rebuilt = append(t.Samples, samples.Row(row+i)...), append(t.Rebuilt, rebuilt[i*model.Dim:][:model.Dim]...)
			}
		}
		row, t.NonZeros = row+len(codes.Error), t.NonZeros+int64(len(codes.Index))
		return nil
	}}.Run(ctx, job.Setup{})
	if err == nil && t.Samples == nil {
		err = errors.New("every sample that was drawn has a missing cell")
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}
