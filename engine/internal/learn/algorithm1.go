package learn

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/eigen"
	"example.com/cksvd/engine/internal/pass"
)

// algorithm1 is Cloud K-SVD, numbered as in Raja and Bajwa. The paper takes one atom at a time; this takes a block.
type algorithm1[T blas.Float] struct {
	*Run[T]
	e           errorMatrices[T]
	qInit, dRef []float64
}

// code is step 3.
func (a *algorithm1[T]) code(ctx context.Context, b pass.Batch, size int64) error {
	mine := a.pass.Mine().Len
	return a.e.code(ctx, a.pass, b, min(mine, int64(1.1*(float64(mine)/float64(a.samples))*float64(size))), a.sums)
}

// update is steps 4 to 21.
func (a *algorithm1[T]) update(ctx context.Context, _ int64, record func() error) error {
	for from := 0; from < a.Atoms; from += a.Block { // 4: for each atom k
		to := min(from+a.Block, a.Atoms)
		if err := a.e.form(ctx, a.atoms, from, to); err != nil { // 5, 6: E, of the samples that use it
			return err
		}
		searches := make([]eigen.Search, to-from)
		for i := range searches {
			searches[i] = a.search(from + i) // 7: q ← q_init
			a.observe(from + i)
		}
		if err := a.powerMethod(ctx, searches); err != nil { // 8 to 18
			return err
		}
		for i, search := range searches {
			k, before := from+i, slices.Clone(a.atoms.Row(from+i))
			// 19: d ← ±q. The last block's codes are never read again.
			if a.setAtom(k, search.Result()) && to < a.Atoms {
				if err := a.e.refit(ctx, k, before, a.atoms.Row(k)); err != nil { // 20: x ← E·d
					return err
				}
			}
		}
	}
	if err := a.Group.SumIntegers(a.sums.All); err != nil {
		return err
	}
	return record()
}

// powerMethod runs a block's searches side by side, with one consensus a step.
// Step 16, a division that step 17 cancels, is left out.
func (a *algorithm1[T]) powerMethod(ctx context.Context, searches []eigen.Search) error {
	Z, queries := dense.New(len(searches), a.atoms.Cols), make([][]float64, len(searches))
	var withheld []bool
	if a.KeepSamples {
		withheld = a.withheld
	}
	for {
		for i, search := range searches {
			if queries[i] = search.Query(); a.withheld[a.e.block+i] {
				queries[i] = nil
			}
		}
		if !slices.ContainsFunc(searches, func(s eigen.Search) bool { return s.Query() != nil }) {
			return nil
		}
		if err := a.e.multiply(ctx, queries, Z, withheld); err != nil { // 10: z ← Eᵀ(E·q)
			return err
		}
		if err := a.mix(Z.Data); err != nil { // 11 to 15: consensus on z
			return err
		}
		for i, search := range searches {
			if search.Query() != nil {
				search.Absorb(Z.Row(i)) // 17: q ← z/‖z‖
			}
		}
	}
}

func (a *algorithm1[T]) search(atom int) eigen.Search {
	start := a.atoms.Row(atom)
	switch {
	case a.PowerIters == converge:
		// The atom itself may be an eigenvector, yet not the top one.
		start = slices.Clone(start)
		blas.Axpy(1e-3, a.qInit, start)
		if _, single := any(T(0)).(float32); single {
			return eigen.Converge(start, 1e-6)
		}
		return eigen.Converge(start, 1e-13)
	case a.FromQInit:
		start = a.qInit
	}
	return eigen.Power(start, a.PowerIters)
}

// setAtom reports false, and keeps the atom, without a direction.
func (a *algorithm1[T]) setAtom(k int, direction []float64) bool {
	if direction == nil {
		return false
	}
	reference, sign := a.dRef, 1.0
	if a.Fast || a.PositiveAtoms || a.Coder.Positive {
		reference = a.atoms.Row(k)
	}
	if blas.Dot(reference, direction) < 0 {
		sign = -1
	}
	if blas.Scale(sign, direction, direction); a.PositiveAtoms && !a.project(direction) {
		return false
	}
	copy(a.atoms.Row(k), direction)
	return true
}

func (a *algorithm1[T]) observe(atom int) {
	if a.Observe != nil {
		rows, E := a.e.view(atom, math.Sqrt(a.peak))
		for i := range rows {
			rows[i] -= a.pass.Mine().First
		}
		a.Observe(atom, rows, E)
	}
}

func newAlgorithm1[T blas.Float](r *Run[T]) *algorithm1[T] {
	dim := r.atoms.Cols
	return &algorithm1[T]{
		r, errorMatrices[T]{atoms: r.Atoms, dim: dim, threads: r.Threads, nonZeros: r.NonZeros, allocate: r.Allocate, tameWild: r.Fast || r.KeepSamples, positive: r.Coder.Positive},
		r.direction(r.QInit, forQInit), r.direction(r.DRef, forDRef),
	}
}

func (*algorithm1[T]) restart(int) {}

func (a *algorithm1[T]) remember(s *state) {
	s.arrays["q_init"], s.arrays["d_ref"] = a.qInit, a.dRef
}
