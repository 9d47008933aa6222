package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/blas"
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

func (t *Trainer) key(purpose int64) draw.Key { return draw.Key(t.settings.Seed).With(purpose) }

func randomUnit(key draw.Key, v []float64) []float64 {
	key.Normals(v)
	eigen.Normalize(v)
	return v
}

// start sets the first dictionary, and the paper's two random vectors.
func (t *Trainer) start(ctx context.Context) error {
	dim := t.atoms.Cols
	t.qInit, t.dRef = randomUnit(t.key(forQInit), make([]float64, dim)), randomUnit(t.key(forDRef), make([]float64, dim))
	t.descent = newDescent(t.atoms.Rows, dim)
	var err error
	switch {
	case t.site.Resume != nil:
		return t.restore(t.site.Resume)
	case t.site.Start != nil:
		err = t.startAsGiven(t.site.Start)
	case t.settings.Init == "dct":
		t.atoms = DCT(t.atoms.Rows, shapeOf(t.settings.PatchShape, dim))
	case t.settings.Init == "data":
		err = t.startFromSamples(ctx)
	default:
		for k := range t.atoms.Rows {
			t.randomAtom(k)
		}
	}
	copy(t.descent.average.Data, t.atoms.Data)
	return err
}

func (t *Trainer) randomAtom(k int) { randomUnit(t.key(forRandomAtoms).With(int64(k)), t.atoms.row(k)) }

func (t *Trainer) startAsGiven(given *Start) error {
	D := given.D
	if err := checkAtoms(D); err != nil {
		return err
	}
	if D.Rows != t.atoms.Rows || D.Cols != t.atoms.Cols {
		return fmt.Errorf("the start dictionary has %d atoms of dim %d, but the run has %d atoms and samples of dim %d",
			D.Rows, D.Cols, t.atoms.Rows, t.atoms.Cols)
	}
	copy(t.atoms.Data, D.Data)
	for k := range D.Rows {
		eigen.Normalize(t.atoms.row(k))
	}
	return cmp.Or(setDirection("q_init", t.qInit, given.QInit), setDirection("d_ref", t.dRef, given.DRef))
}

func setDirection(name string, direction, given []float64) error {
	if given == nil {
		return nil
	}
	copy(direction, given)
	if len(given) != len(direction) || !finite(given) || !eigen.Normalize(direction) {
		return fmt.Errorf("%s must be %d finite numbers, not all zero", name, len(direction))
	}
	return nil
}

func finite(v []float64) bool { return !slices.ContainsFunc(v, notFinite) }

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }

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
		if feature := slices.IndexFunc(D.row(k), notFinite); feature >= 0 {
			return fmt.Errorf("the dictionary has %v at atom %d, feature %d (from 0)", D.row(k)[feature], k, feature)
		}
		if !slices.ContainsFunc(D.row(k), func(x float64) bool { return x != 0 }) {
			return fmt.Errorf("atom %d of the dictionary (from 0) is zero; remove it", k)
		}
	}
	return nil
}

// startFromSamples draws distinct samples by their squared norms. Where there are
// too few, or two are parallel, random atoms stand in.
func (t *Trainer) startFromSamples(ctx context.Context) error {
	if err := t.window.Move(ctx, 0, 0, t.peak); err != nil {
		return err
	}
	list := draw.NewShortlist(t.key(forSeedRows), t.atoms.Rows)
	t.window.Nominate(list)
	rows, err := list.Agree(t.site.Group.Reduce)
	if err != nil {
		return err
	}
	for k, row := range rows {
		if t.mine.Has(row) {
			copy(t.atoms.row(k), t.learner.sample(row))
		}
	}
	if err := t.site.Group.Sum(t.atoms.Data); err != nil {
		return err
	}
	for k := range t.atoms.Rows {
		if !eigen.Normalize(t.atoms.row(k)) {
			t.randomAtom(k)
		}
	}
	for k, overlap := range overlaps(t.atoms, func(j, k int) bool { return j < k }) {
		if overlap > 1-1e-6 {
			t.randomAtom(k)
		}
	}
	return nil
}

// overlaps returns each atom's largest squared cosine with the atoms j that come before it.
func overlaps(D Matrix, before func(j, k int) bool) []float64 {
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
