package engine

import (
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/pass"
	"example.com/cksvd/engine/samples"
)

// Codes are the sparse codes of consecutive samples, in CSR form.
type Codes struct {
	// Sample i has the entries Start[i] up to Start[i+1]. Start[0] is 0.
	Start []int64
	// Index ascends within a sample.
	Index []int32
	Value []float64
	// Mean is what Coding.Center removed from each sample, and nil without it.
	Mean []float64
	// Error is the norm of each sample's residual, over so many Cells. It is NaN for one that has none, or was skipped.
	Error []float64
	Cells []int32
}

// A Fit sums up the codes of one rank's samples.
type Fit struct {
	Samples, NonZeros int64
	SquaredError      float64
	// Cells counts the numbers that SquaredError sums over. It is Samples × dim unless some are missing.
	Cells int64
	// Incomplete counts the samples with a missing cell, which Coding.Missing has skipped or masked.
	Incomplete int64
}

// An Encoder codes samples in a fixed dictionary, for one caller at a time.
type Encoder struct {
	coding     Coding
	dim        int
	calibrated bool
	precise    interface {
		encode(ctx context.Context, data Source, emit func(*Codes) error) (Fit, error)
		calibrate(ctx context.Context, data Source, group *consensus.Group, mean float64) error
		recycle()
	}
}

// NewEncoder returns an Encoder for the atoms D, which need not have unit norm.
// Coder defaults to "omp", Precision to "f64", and threads to GOMAXPROCS.
func NewEncoder(D Matrix, c Coding, threads int) (*Encoder, error) {
	return NewModelEncoder(D, c, nil, false, threads)
}

// NewModelEncoder is NewEncoder for atoms that were learned with Site's FeatureMean and Normalize. Codes and
// errors are of the samples as given: y ≈ x·D + the code's Mean + the feature mean.
func NewModelEncoder(D Matrix, c Coding, featureMean []float64, normalize bool, threads int) (*Encoder, error) {
	return newEncoder(D, c, featureMean, normalize, threads, false)
}

// FewSamples is the most for which NewBriefEncoder may be quicker.
const FewSamples = coder.FewRows

// NewBriefEncoder is NewModelEncoder for a few samples, with the same codes. It leaves the
// Gram matrix to Encode, which works out only the rows that it needs, as long as they are few.
func NewBriefEncoder(D Matrix, c Coding, featureMean []float64, normalize bool, threads int) (*Encoder, error) {
	return newEncoder(D, c, featureMean, normalize, threads, true)
}

func newEncoder(D Matrix, c Coding, featureMean []float64, normalize bool, threads int, brief bool) (*Encoder, error) {
	if err := checkAtoms(D); err != nil {
		return nil, err
	}
	c, err := c.Resolve(D.Rows)
	if err != nil {
		return nil, err
	}
	e := &Encoder{coding: c, dim: D.Cols, calibrated: c.MeanSparsity == 0}
	// Even a code that only scales with its sample is normalised as in training, or rounding could break a tie the other way.
	steps := samples.Steps{FeatureMean: featureMean, Center: c.Center, Normalize: normalize}
	if c.Precision == "f32" {
		e.precise, err = newEncoderOf(coder.New[float32], D, c, steps, threadsOrAll(threads), brief)
	} else {
		e.precise, err = newEncoderOf(coder.New[float64], D, c, steps, threadsOrAll(threads), brief)
	}
	return e, err
}

// Coding is the Encoder's, with every default filled in.
func (e *Encoder) Coding() Coding { return e.coding }

// Calibrate finds the one threshold at which all the ranks' samples together meet
// MeanSparsity. It is collective, and does nothing without MeanSparsity. A nil group
// is a rank alone, which may also leave this to its first Encode.
func (e *Encoder) Calibrate(ctx context.Context, data Source, group *consensus.Group) error {
	if e.coding.MeanSparsity == 0 {
		return nil
	}
	if err := e.accepts(data); err != nil {
		return err
	}
	if group == nil {
		group = consensus.Alone()
	}
	err := e.precise.calibrate(ctx, data, group, e.coding.MeanSparsity)
	e.calibrated = err == nil
	return err
}

// Encode codes all of data. It calls emit, unless that is nil, for a few samples at
// a time and in order, though not always on one goroutine. The Codes are reused afterwards,
// and emit may change their values. With an error too, the Fit covers all that emit was given.
func (e *Encoder) Encode(ctx context.Context, data Source, emit func(*Codes) error) (Fit, error) {
	if err := e.accepts(data); err != nil || data.Len() == 0 {
		return Fit{}, err
	}
	if !e.calibrated {
		if err := e.Calibrate(ctx, data, nil); err != nil {
			return Fit{}, err
		}
	}
	return e.precise.encode(ctx, data, emit)
}

// Close is optional. It leaves the Encoder's memory to the next one, which is then made sooner.
func (e *Encoder) Close() {
	if e.precise != nil {
		e.precise.recycle()
		e.precise = nil
	}
}

func (e *Encoder) accepts(data Source) error {
	if data.Dim() != e.dim {
		return fmt.Errorf("the samples have dim %d, but the dictionary's atoms have dim %d", data.Dim(), e.dim)
	}
	return data.Err()
}

type encoderOf[T blas.Float] struct {
	*pass.Pass[T]
	steps samples.Steps
	dim   int
}

func newEncoderOf[T blas.Float](
	newDictionary func(s coder.Settings, atoms, dim int) coder.Dictionary[T], D Matrix, c Coding, steps samples.Steps, threads int, brief bool,
) (*encoderOf[T], error) {
	settings := c.forCoder(D.Rows, D.Cols)
	settings.Sorted, settings.Errors, settings.Brief = true, true, brief
	e := &encoderOf[T]{pass.New(newDictionary(settings, D.Rows, D.Cols), settings, steps, D.Cols, threads), steps, D.Cols}
	return e, e.Dictionary.SetAtoms(D.Data, threads, nil)
}

func (e *encoderOf[T]) encode(ctx context.Context, data Source, emit func(*Codes) error) (Fit, error) {
	var fit Fit
	c := pass.Consumer[T]{Parts: 1, Take: func(_ int, p *pass.Piece[T]) error {
		fit.Samples += int64(len(p.Rows))
		fit.NonZeros += int64(len(p.Codes.Index))
		fit.Cells += int64(len(p.Rows) * data.Dim())
		for _, cells := range p.Codes.Unfitted {
			fit.Cells -= int64(cells)
		}
		fit.Incomplete += int64(len(p.Codes.Incomplete))
		// One by one, since the length of a piece depends on the threads.
		for i, square := range p.Codes.Error {
			if e.steps.Normalize {
				square *= p.Removed[i].Norm * p.Removed[i].Norm
			}
			fit.SquaredError += square
		}
		if emit == nil {
			return nil
		}
		return emit(p.Prepared.(*Codes))
	}}
	if emit != nil {
		c.Prepare = e.widen
	}
	e.Open(data, 0)
	err := e.Run(ctx, e.EveryRow(), c)
	return fit, err
}

func (e *encoderOf[T]) recycle() {
	if d, ok := e.Dictionary.(interface{ Recycle() }); ok {
		d.Recycle()
	}
}

// widen prepares the piece's codes as they are handed out.
func (e *encoderOf[T]) widen(_ int, p *pass.Piece[T]) {
	if p.Prepared == nil {
		p.Prepared = &Codes{}
	}
	out := p.Prepared.(*Codes)
	starts := dense.Sized(out.Start, len(p.Codes.Start))
	for i, start := range p.Codes.Start {
		starts[i] = int64(start)
	}
	out.Start, out.Index = starts, p.Codes.Index
	if values, wide := any(p.Codes.Value).([]float64); wide {
		out.Value = values
	} else {
		out.Value = cast.Slice(dense.Sized(out.Value, len(p.Codes.Value)), p.Codes.Value)
	}
	out.Mean, out.Error, out.Cells = out.Mean[:0], dense.Sized(out.Error, len(p.Rows)), dense.Sized(out.Cells, len(p.Rows))
	for i, removed := range p.Removed[:len(p.Rows)] {
		out.Error[i], out.Cells[i] = math.Sqrt(p.Codes.Error[i]), int32(e.dim)
		if e.steps.Center {
			out.Mean = append(out.Mean, removed.Mean)
		}
		if e.steps.Normalize {
			values := out.Value[starts[i]:starts[i+1]]
			blas.Scale(removed.Norm, values, values)
			out.Error[i] *= removed.Norm
		}
	}
	for j, i := range p.Codes.Incomplete {
		if out.Cells[i] -= p.Codes.Unfitted[j]; out.Cells[i] == 0 {
			out.Error[i] = math.NaN()
		}
	}
}

func (e *encoderOf[T]) calibrate(ctx context.Context, data Source, group *consensus.Group, mean float64) error {
	total, err := e.Join(data, group)
	if err != nil {
		return err
	}
	peaks, err := e.Peaks(ctx, draw.Runs(e.Mine(), total, data.Dim()), group)
	if err != nil || slices.Max(peaks) == 0 {
		return err
	}
	peak := slices.Max(peaks)
	// A search on a few samples spares all but one pass over the rest.
	const probeRows = 1 << 13
	stride, mine := max(1, total/probeRows), e.Mine()
	probe := func() pass.Batch {
		var rows pass.ListedRows
		for row := (mine.First + stride - 1) / stride * stride; mine.Has(row); row += stride {
			rows = append(rows, row)
		}
		return &rows
	}
	threshold, err := e.AgreeOnThreshold(ctx, group, probe, mean*float64((total+stride-1)/stride), peak, pass.FirstThreshold)
	if err == nil && stride > 1 {
		threshold, err = e.AgreeOnThreshold(ctx, group, e.EveryRow, mean*float64(total), peak, threshold)
	}
	e.SetThreshold(threshold * peak)
	return err
}
