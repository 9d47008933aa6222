package learn

import (
	"context"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/dense"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/eigen"
)

// What a run draws at random. Each has a source of its own.
const (
	forOrder = iota
	forSeedRows
	forRandomAtoms
	forQInit
	forDRef
	forBatches
	forBadlyFit
)

func (r *Run[T]) key(purpose int64) draw.Key { return draw.Key(r.Seed).With(purpose) }

// project makes v the nearest atom that is allowed, and reports whether there is one.
func (r *Run[T]) project(v []float64) bool { return eigen.Normalize(v) }

// direction is the given vector or else a random one, at norm 1.
func (r *Run[T]) direction(given []float64, purpose int64) []float64 {
	v := slices.Clone(given)
	if given == nil {
		v = make([]float64, r.atoms.Cols)
		r.key(purpose).Normals(v)
	}
	eigen.Normalize(v)
	return v
}

// start sets the first dictionary.
func (r *Run[T]) start(ctx context.Context) (err error) {
	if r.Fast {
		r.average.Matrix = dense.New(r.Atoms, r.atoms.Cols)
	}
	switch {
	case r.Resume != nil:
		return r.restore(r.Resume)
	case r.Start.Rows > 0:
		copy(r.atoms.Data, r.Start.Data)
	case r.FromSamples:
		err = r.startFromSamples(ctx)
	default:
		for k := range r.Atoms {
			r.randomAtom(k)
		}
	}
	copy(r.average.Data, r.atoms.Data)
	return err
}

func (r *Run[T]) randomAtom(k int) {
	r.key(forRandomAtoms).With(int64(k)).Normals(r.atoms.Row(k))
	r.project(r.atoms.Row(k))
}

// startFromSamples draws distinct samples by their squared norms. Where there are
// too few, or two are parallel, random atoms stand in.
func (r *Run[T]) startFromSamples(ctx context.Context) error {
	if err := r.window.Move(ctx, 0, 0, r.peak); err != nil {
		return err
	}
	list := draw.NewShortlist(r.key(forSeedRows), r.atoms.Rows)
	r.window.Nominate(list)
	rows, err := list.Agree(r.Group.Reduce)
	if err != nil {
		return err
	}
	for k, row := range rows {
		if r.pass.Mine().Has(row) {
			copy(r.atoms.Row(k), r.pass.Sample(row))
		}
	}
	if err := r.Group.Sum(r.atoms.Data); err != nil {
		return err
	}
	for k := range r.atoms.Rows {
		if !r.project(r.atoms.Row(k)) {
			r.randomAtom(k)
		}
	}
	for k, overlap := range overlaps(r.atoms, func(j, k int) bool { return j < k }) {
		if overlap > 1-1e-6 {
			r.randomAtom(k)
		}
	}
	return nil
}

// overlaps returns each atom's largest squared cosine with the atoms j that come before it.
func overlaps(D dense.Matrix, before func(j, k int) bool) []float64 {
	const blockAtoms = 64
	largest, cosines := make([]float64, D.Rows), make([]float64, blockAtoms*D.Rows)
	for from := 0; from < D.Rows; from += blockAtoms {
		to := min(from+blockAtoms, D.Rows)
		blas.Correlate(cosines[:(to-from)*D.Rows], D.Data[from*D.Cols:to*D.Cols], D.Data, D.Cols)
		for k := from; k < to; k++ {
			for j, cosine := range cosines[(k-from)*D.Rows:][:D.Rows] {
				if cosine*cosine > largest[k] && before(j, k) {
					largest[k] = cosine * cosine
				}
			}
		}
	}
	return largest
}
