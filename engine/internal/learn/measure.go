package learn

import (
	"context"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/pass"
)

// Measure is pass.Measure for the atoms D, in the run's own memory.
func (r *Run[T]) Measure(ctx context.Context, D dense.Matrix, data dense.Source, size int64) (pass.Measure, error) {
	r.stale = true
	if err := r.setAtoms(D); err != nil {
		return pass.Measure{}, err
	}
	return r.pass.Measure(ctx, data, r.Group, r.key(forMeasure), size, pass.Budget{Mean: r.MeanSparsity, Threshold: r.threshold * r.peak})
}
