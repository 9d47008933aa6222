package main

import (
	"cmp"
	"context"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

// A dictionary is an estimator's atoms and coding as they are now. The user may have changed both since the fit.
type dictionary struct {
	Atoms, Mean *array
	Coding      parameters
	Preset      string
	Traits      traits
}

func (d *dictionary) open() (model *ckio.Model, o job.Overrides, err error) {
	D, mean := d.Atoms.matrix(), values[float64](d.Mean)
	model, o.Preset = &ckio.Model{Atoms: D.Rows, Dim: D.Cols, D: D.Data, FeatureMean: mean, Patch: d.Traits.Patch, Config: d.Traits.Config}, d.Preset
	return model, o, cmp.Or(d.Coding.into(&o), checkMean(mean, D.Cols))
}

// encode is the command encode, on samples in memory. The codes have the samples' type.
type encode struct {
	Samples *array
	dictionary
	Threads int
	// Dense, a matrix of zeros, takes the codes. Or Starts takes their CSR row pointers, and the rest is in the result.
	Dense, Starts *array
	// Means takes what centring removed from each sample.
	Means *array
	Score bool // the result must have an error
	// Hidden asks for no codes, but for the error in hidden cells.
	Hidden bool
}

type encoded struct {
	Indices *array  `json:"indices,omitempty"`
	Values  *array  `json:"values,omitempty"`
	RMSE    float64 `json:"rmse"`
}

func (e *encode) run(ctx context.Context, tell func(any)) (any, error) {
	if e.Hidden {
		return e.judge(ctx, tell)
	}
	if e.Samples.single() {
		return encodeAs[float32](ctx, e, tell)
	}
	return encodeAs[float64](ctx, e, tell)
}

func (e *encode) judge(ctx context.Context, tell func(any)) (_ *encoded, err error) {
	work := job.Transform{Samples: e.Samples.source()}
	if work.Model, work.Overrides, err = e.open(); err != nil {
		return nil, err
	}
	score, err := work.Judge(ctx, setupFor(e.Threads, tell))
	return &encoded{RMSE: score.HiddenRMSE()}, err
}

func encodeAs[T float32 | float64](ctx context.Context, e *encode, tell func(any)) (_ *encoded, err error) {
	out := &output[T]{atoms: e.Atoms.Shape[0], dense: values[T](e.Dense), starts: values[int64](e.Starts), means: values[float64](e.Means)}
	defer out.indices.free()
	defer out.values.free()
	work := job.Transform{Samples: e.Samples.source(), Emit: out.add}
	if work.Model, work.Overrides, err = e.open(); err != nil {
		return nil, err
	}
	fit, err := work.Run(ctx, setupFor(e.Threads, tell))
	if err != nil {
		return nil, err
	}
	if e.Score && fit.Cells == 0 {
		return nil, job.ErrNoCells
	}
	result := &encoded{RMSE: math.Sqrt(fit.SquaredError / float64(max(fit.Cells, 1)))}
	if e.Starts != nil {
		result.Indices, result.Values = out.indices.handOver(), out.values.handOver()
	}
	return result, nil
}

// An output gathers codes, in whichever forms are not nil.
type output[T float32 | float64] struct {
	rows, atoms int
	dense       []T
	means       []float64

	starts  []int64
	indices buffer[int32]
	values  buffer[T]
}

func (o *output[T]) add(codes *engine.Codes) error {
	first, n := o.rows, len(codes.Start)-1
	o.rows += n
	if o.means != nil {
		copy(o.means[first:], codes.Mean)
	}
	if o.dense != nil {
		scatter(o.dense[first*o.atoms:], o.atoms, codes)
	}
	if o.starts == nil {
		return nil
	}
	base, ends := o.starts[first], o.starts[first+1:][:n]
	for i, end := range codes.Start[1:] {
		ends[i] = base + end
	}
	share := float64(o.rows) / float64(len(o.starts)-1)
	indices, indicesErr := o.indices.extend(len(codes.Index), share)
	values, valuesErr := o.values.extend(len(codes.Value), share)
	if err := cmp.Or(indicesErr, valuesErr); err != nil {
		return err
	}
	copy(indices, codes.Index)
	cast.Slice(values, codes.Value)
	return nil
}

func scatter[T blas.Float](dense []T, atoms int, codes *engine.Codes) {
	for i := range len(codes.Start) - 1 {
		row := dense[i*atoms:][:atoms]
		for at := codes.Start[i]; at < codes.Start[i+1]; at++ {
			row[codes.Index[at]] = T(codes.Value[at])
		}
	}
}
