package samples

import (
	"context"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
)

// An Encoder is an engine.Encoder behind a model's steps. Its codes and errors are
// of the samples as given: y ≈ x·D + the code's Mean + the feature mean.
type Encoder struct {
	*engine.Encoder
	atoms engine.Matrix
	steps Steps
}

// NewEncoder is engine.NewEncoder for a model with a feature mean, or nil, and perhaps of samples of unit norm.
func NewEncoder(D engine.Matrix, c engine.Coding, featureMean []float64, normalize bool, threads int) (*Encoder, error) {
	encoder, err := engine.NewEncoder(D, c, threads)
	// A code that only counts its atoms scales with its sample.
	normalize = normalize && (c.Lambda != 0 || c.MaxError != 0 || c.MeanSparsity != 0)
	return &Encoder{encoder, D, StepsFor(c, featureMean, normalize)}, err
}

// StepsFor leaves a sample's own mean to the engine, unless it must go before the scaling.
func StepsFor(c engine.Coding, featureMean []float64, normalize bool) Steps {
	return Steps{FeatureMean: featureMean, Center: c.Center && normalize, Normalize: normalize}
}

// Calibrate is as in engine.Encoder.
func (e *Encoder) Calibrate(ctx context.Context, data engine.Source, group *consensus.Group) error {
	return e.Encoder.Calibrate(ctx, e.steps.Apply(data), group)
}

// Encode is as in engine.Encoder.
func (e *Encoder) Encode(ctx context.Context, data engine.Source, emit func(*engine.Codes) error) (engine.Fit, error) {
	if !e.steps.Normalize {
		return e.Encoder.Encode(ctx, e.steps.Apply(data), emit)
	}
	var row int64
	var squaredError float64
	y := make([]float64, data.Dim())
	fit, err := e.Encoder.Encode(ctx, e.steps.Apply(data), func(codes *engine.Codes) error {
		for i, end := range codes.Start[1:] {
			copy(y, data.Rows64(row, 1, y))
			row++
			mean, norm := e.steps.take(y)
			index, value := codes.Index[codes.Start[i]:end], codes.Value[codes.Start[i]:end]
			blas.Residual(y, y, e.atoms.Data, index, value)
			square, cells := present(y)
			if cells < len(y) && e.Coding().Missing == "skip" {
				square = 0
			}
			squaredError += square * norm * norm
			blas.Scale(norm, value, value)
			if codes.Mean != nil {
				codes.Mean[i] = mean + norm*codes.Mean[i]
			}
		}
		if emit == nil {
			return nil
		}
		return emit(codes)
	})
	fit.SquaredError = squaredError
	return fit, err
}
