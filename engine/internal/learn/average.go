package learn

import (
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/dense"
)

// averagedShare is how much of the run, counted back from its end, the result averages.
const averagedShare = 0.15

// An average is the result of the preset "fast", and empty in the others. The atoms themselves
// jitter with each mini-batch, which carries them past poor minima; their recent average is free of that noise.
type average struct{ dense.Matrix }

// blend takes in the atoms after an iteration, counted from 1.
func (a average) blend(atoms dense.Matrix, iteration float64) {
	share := min(1, 1/(averagedShare*iteration))
	blas.Scale(1-share, a.Data, a.Data)
	blas.Axpy(share, atoms.Data[:len(a.Data)], a.Data)
}

func (a average) restart(k int, atom []float64) {
	if a.Rows > 0 {
		copy(a.Row(k), atom)
	}
}

// Dictionary returns the result so far.
func (r *Run[T]) Dictionary() dense.Matrix {
	D := dense.Matrix{Rows: r.Atoms, Cols: r.atoms.Cols, Data: slices.Clone(r.atoms.Data)}
	for k := range r.average.Rows {
		if atom := slices.Clone(r.average.Row(k)); r.project(atom) {
			copy(D.Row(k), atom)
		}
	}
	return D
}
