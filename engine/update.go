package engine

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/eigen"
)

// updateByBlocks is steps 4 to 21 of Cloud K-SVD, for a block of atoms at a time.
func (t *Trainer) updateByBlocks(ctx context.Context, E errorMatrices) error {
	block := t.settings.blockAtoms()
	for from := 0; from < t.atoms.Rows; from += block {
		to := min(from+block, t.atoms.Rows)
		if err := E.gather(ctx, t.atoms, from, to); err != nil {
			return err
		}
		searches := make([]eigen.Search, to-from)
		for i := range searches {
			searches[i] = t.search(from + i)
			t.observe(E, from+i)
		}
		if err := t.powerMethod(ctx, E, searches); err != nil {
			return err
		}
		for i, search := range searches {
			before := slices.Clone(t.atoms.row(from + i))
			// The last block's codes are never read again.
			if t.setAtom(from+i, search.Result()) && to < t.atoms.Rows {
				if err := E.refit(ctx, from+i, before, t.atoms.row(from+i)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (t *Trainer) search(atom int) eigen.Search {
	start, steps := t.atoms.row(atom), t.settings.PowerIters
	switch {
	case steps == converge:
		// The atom itself may be an eigenvector, yet not the top one.
		start = slices.Clone(start)
		blas.Axpy(1e-3, t.qInit, start)
		if t.settings.Precision == "f32" {
			return eigen.Converge(start, 1e-6)
		}
		return eigen.Converge(start, 1e-13)
	case t.settings.Preset == "paper":
		return eigen.Power(t.qInit, steps)
	}
	return eigen.Power(start, steps)
}

func (t *Trainer) observe(E errorMatrices, atom int) {
	if t.site.Observe == nil {
		return
	}
	rows, matrix := E.view(atom, math.Sqrt(t.peak))
	for i := range rows {
		rows[i] -= t.mine.First
	}
	t.site.Observe(atom, rows, matrix)
}

// powerMethod runs a block's searches side by side, with one consensus a step.
func (t *Trainer) powerMethod(ctx context.Context, E errorMatrices, searches []eigen.Search) error {
	Z, queries := newMatrix(len(searches), t.atoms.Cols), make([][]float64, len(searches))
	for {
		asked := false
		for i, search := range searches {
			queries[i] = search.Query()
			asked = asked || queries[i] != nil
		}
		if !asked {
			return nil
		}
		if err := E.multiply(ctx, queries, Z); err != nil {
			return err
		}
		if err := t.mix(Z.Data); err != nil {
			return err
		}
		for i, search := range searches {
			if queries[i] != nil {
				search.Absorb(Z.row(i))
			}
		}
	}
}

// mix is steps 11 to 15. Step 16, a division that step 17 cancels, is left out.
func (t *Trainer) mix(z []float64) error {
	return t.site.Group.Mix(z, t.settings.Consensus, t.settings.ConsensusIters)
}

// setAtom is step 19. It reports false, and keeps the atom, without a direction.
func (t *Trainer) setAtom(k int, direction []float64) bool {
	if direction == nil {
		return false
	}
	reference, sign := t.dRef, 1.0
	if t.settings.Preset == "fast" {
		reference = t.atoms.row(k)
	}
	if blas.Dot(reference, direction) < 0 {
		sign = -1
	}
	blas.Scale(sign, direction, t.atoms.row(k))
	return true
}
