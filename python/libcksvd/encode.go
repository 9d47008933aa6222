package main

import (
	"cmp"
	"context"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine"
	"example.com/cksvd/slurm"
)

// A coding takes the defaults of a training Preset, or without one those of engine.NewEncoder.
type coding struct {
	Coding    engine.Coding
	Preset    string
	Normalize bool
}

func (c coding) resolve(atoms int) (engine.Coding, error) {
	if c.Preset == "" {
		return c.Coding, nil
	}
	s, err := engine.Settings{Coding: c.Coding, Preset: c.Preset, Atoms: atoms}.Resolve()
	return s.Coding, err
}

// threadsOrDefault counts back from the command's default if threads is not above 0.
func threadsOrDefault(threads int) int {
	if threads > 0 {
		return threads
	}
	return max(1, slurm.Task{LocalRanks: 1}.Threads()+threads)
}

// encode codes samples. The codes have the samples' type.
type encode struct {
	Samples, Atoms *array
	Mean           *array // of the features, if the atoms are about it
	coding
	Threads int

	// Dense, a matrix of zeros, takes the codes. Or Starts takes their CSR row pointers, and the rest is in the result.
	Dense, Starts *array
	// Means takes what Coding.Center removed from each sample.
	Means *array
}

type encoded struct {
	Indices  *array  `json:"indices,omitempty"`
	Values   *array  `json:"values,omitempty"`
	NonZeros int64   `json:"non_zeros"`
	RMSE     float64 `json:"rmse"`
}

func (e *encode) run(ctx context.Context, _ func(any)) (any, error) {
	if e.Samples.single() {
		return encodeAs[float32](ctx, e)
	}
	return encodeAs[float64](ctx, e)
}

func encodeAs[T float32 | float64](ctx context.Context, e *encode) (*encoded, error) {
	encoder, err := idle.take(e.Atoms.matrix(), values[float64](e.Mean), e.coding, threadsOrDefault(e.Threads))
	if err != nil {
		return nil, err
	}
	data := e.Samples.source()
	// A budget of atoms is for these samples, whatever the encoder coded before.
	if err := encoder.Calibrate(ctx, data, nil); err != nil {
		return nil, err
	}
	out := &output[T]{atoms: e.Atoms.Shape[0], dense: values[T](e.Dense), starts: values[int64](e.Starts), means: values[float64](e.Means)}
	defer out.indices.free()
	defer out.values.free()
	fit, err := encoder.Encode(ctx, data, out.add)
	if err != nil {
		return nil, err
	}
	idle.put(encoder)
	result := &encoded{NonZeros: fit.NonZeros, RMSE: math.Sqrt(fit.SquaredError / cmp.Or(float64(fit.Cells), 1))}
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
