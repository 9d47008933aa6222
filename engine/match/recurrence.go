package match

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas/dense"
)

// Recurs is the |cos| from which two atoms count as the same.
const Recurs = 0.9

// A Recurrence says how well the atoms of a first dictionary are found again in others.
type Recurrence struct {
	With []Matching // for each of the others
	// Cosines has, for each atom, the least |cos| with its partners.
	Cosines []float64
}

// Compare matches the first dictionary with each of the others.
func Compare(ctx context.Context, first dense.Matrix, others []dense.Matrix, threads int) (Recurrence, error) {
	r := Recurrence{Cosines: slices.Repeat([]float64{1}, first.Rows)}
	for _, other := range others {
		if other.Cols != first.Cols {
			return r, fmt.Errorf("atoms of dim %d cannot be compared with atoms of dim %d", first.Cols, other.Cols)
		}
		m, err := Closest(ctx, first, other, threads)
		if err != nil {
			return r, err
		}
		r.With = append(r.With, m)
		for k, cosine := range m.Cosine {
			r.Cosines[k] = min(r.Cosines[k], math.Abs(cosine))
		}
	}
	return r, nil
}

// Count is how many atoms have partners from that |cos| up.
func (r Recurrence) Count(least float64) int {
	return floats.Count(func(cosine float64) bool { return cosine >= least }, r.Cosines)
}

// Matched is the share of the atoms that recur.
func (r Recurrence) Matched() float64 { return float64(r.Count(Recurs)) / float64(len(r.Cosines)) }

// Median is that of the Cosines.
func (r Recurrence) Median() float64 {
	sorted := slices.Sorted(slices.Values(r.Cosines))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
