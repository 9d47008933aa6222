package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/eigen"
)

// unitAtoms checks the start for a run of that shape, and returns its atoms at norm 1.
func (s *Start) unitAtoms(atoms, dim int) (Matrix, error) {
	if err := checkAtoms(s.D); err != nil {
		return Matrix{}, err
	}
	if s.D.Rows > atoms || s.D.Cols != dim {
		return Matrix{}, fmt.Errorf("the start dictionary has %d atoms of dim %d, but the run has %d atoms and samples of dim %d",
			s.D.Rows, s.D.Cols, atoms, dim)
	}
	for i, v := range [][]float64{s.QInit, s.DRef} {
		if v != nil && (len(v) != dim || slices.ContainsFunc(v, dense.NotFinite) || !eigen.Normalize(slices.Clone(v))) {
			return Matrix{}, fmt.Errorf("%s must be %d finite numbers, not all zero", []string{"q_init", "d_ref"}[i], dim)
		}
	}
	D := Matrix{Rows: s.D.Rows, Cols: dim, Data: slices.Clone(s.D.Data)}
	for k := range D.Rows {
		eigen.Normalize(D.Row(k))
	}
	return D, nil
}

func checkAtoms(D Matrix) error {
	if err := D.Err(); err != nil {
		return err
	}
	if len(D.Data) == 0 {
		return errors.New("the dictionary is empty")
	}
	if D.Rows > maxAtoms {
		return fmt.Errorf("the dictionary has %d atoms, and the limit is %d", D.Rows, maxAtoms)
	}
	for k := range D.Rows {
		if energy := blas.SumSquares(D.Row(k)); energy > 0 && energy <= math.MaxFloat64 {
			continue
		}
		if feature := slices.IndexFunc(D.Row(k), dense.NotFinite); feature >= 0 {
			return fmt.Errorf("the dictionary has %v at atom %d, feature %d (from 0)", D.Row(k)[feature], k, feature)
		}
		if !slices.ContainsFunc(D.Row(k), func(x float64) bool { return x != 0 }) {
			return fmt.Errorf("atom %d of the dictionary (from 0) is zero; remove it", k)
		}
	}
	return nil
}
