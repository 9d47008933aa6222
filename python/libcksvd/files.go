package main

import (
	"cmp"
	"context"
	"math"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
)

// files are samples as the command takes them.
type files struct {
	Paths   []string
	Reading parameters // the settings of shards and images
}

func (f *files) into(data *job.Samples) error {
	err := f.Reading.into(data)
	data.Shards = f.Paths
	return err
}

// countFeatures gives the length of the samples that train would read.
type countFeatures struct{ files }

func (c *countFeatures) run(ctx context.Context, _ func(any)) (any, error) {
	var work job.Glimpse
	if err := c.into(&work.Data); err != nil {
		return nil, err
	}
	err := job.Run(ctx, setupFor(0, func(any) {}), &work) // the training will warn
	return work.Dim, err
}

// encodeFiles is the command encode, with CSR codes as its result, or else score.
type encodeFiles struct {
	files
	dictionary
	Threads int
	Score   bool
}

func (e *encodeFiles) run(ctx context.Context, tell func(any)) (_ any, err error) {
	var ends buffer[int64]
	var indices buffer[int32]
	var values buffer[float64]
	defer ends.free()
	defer indices.free()
	defer values.free()
	work := job.FileTransform{Seeded: job.Seeded{Seed: 1}}
	if !e.Score {
		work.Emit = func(codes *engine.Codes) error {
			const unknown = 0.99 // a share of the whole that makes the buffers double
			base := int64(len(indices.values))
			rows, rowsErr := ends.extend(len(codes.Start)-1, unknown)
			index, indexErr := indices.extend(len(codes.Index), unknown)
			value, valueErr := values.extend(len(codes.Value), unknown)
			for i := range rows {
				rows[i] = base + codes.Start[i+1]
			}
			copy(index, codes.Index)
			copy(value, codes.Value)
			return cmp.Or(rowsErr, indexErr, valueErr)
		}
	}
	if work.Model, work.Overrides, err = e.open(); err != nil {
		return nil, err
	}
	if err := e.into(&work.Data); err != nil {
		return nil, err
	}
	setup := setupFor(e.Threads, tell)
	if err := excused(job.Run(ctx, setup, &work), setup); err != nil {
		return nil, err
	}
	if e.Score && work.Fit.Cells == 0 {
		return nil, job.ErrNoCells
	}
	return map[string]any{
		"rmse": math.Sqrt(work.Fit.SquaredError / float64(max(work.Fit.Cells, 1))), "precision": work.Coding.Precision,
		"ends": ends.handOver(), "indices": indices.handOver(), "values": values.handOver(),
	}, nil
}
