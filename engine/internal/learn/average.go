package learn

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus/wire"
)

// The result of the preset "fast" is an average. The atoms themselves jitter with each
// mini-batch, which carries them past poor minima; their recent average is free of that noise.

// averagedShare is how much of the run, counted back from its end, the result averages. Codes that stop at an
// error leave small residuals, so their atoms creep more than they jitter, and take creepingShare. The longer
// average costs denoise up to 0.6 dB on textures.
const averagedShare, creepingShare = 0.25, 0.08

// blend takes in the atoms after an iteration.
func (r *Run[T]) blend() {
	span := averagedShare
	if r.Coder.MaxError > 0 {
		span = creepingShare
	}
	share := min(1, 1/(span*(r.iteration+r.age)))
	if r.Tol > 0 && r.fitsExactly() {
		// The run ends here. Its atoms do not jitter, and their past would only spoil them.
		share = 1
	}
	r.eachAtom(0, r.average.Rows, func(_, k int) {
		blas.Scale(1-share, r.average.Row(k), r.average.Row(k))
		blas.Axpy(share, r.atoms.Row(k), r.average.Row(k))
	})
}

// Idle is memory for a dictionary that only Step uses, or nil.
func (r *Run[T]) Idle() []float64 {
	if d, ok := r.rule.(*descent[T]); ok {
		return wire.View[float64](d.solver.products.Sum)
	}
	return nil
}

// Dictionary returns the result so far, in the room given if that is enough.
func (r *Run[T]) Dictionary(room []float64) dense.Matrix {
	D := dense.Matrix{Rows: r.Atoms, Cols: r.atoms.Cols, Data: dense.Reuse(room, len(r.atoms.Data))}
	r.eachAtom(0, r.Atoms, func(_, k int) {
		if r.Fast {
			if copy(D.Row(k), r.average.Row(k)); r.project(D.Row(k)) {
				return
			}
		}
		copy(D.Row(k), r.atoms.Row(k))
	})
	return D
}
