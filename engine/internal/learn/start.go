package learn

import (
	"context"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/eigen"
	"example.com/cksvd/engine/internal/pass"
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
	forKept
	forSplits
	forTwins
	forMeasure
)

func (r *Run[T]) key(purpose int64) draw.Key { return draw.Key(r.Seed).With(purpose) }

// project makes v the nearest atom that is allowed, and reports whether there is one.
func (r *Run[T]) project(v []float64) bool {
	if r.PositiveAtoms {
		for j := range v {
			v[j] = max(v[j], 0)
		}
	}
	return eigen.Normalize(v)
}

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
		r.average = dense.New(r.Atoms, r.atoms.Cols)
	}
	if r.Resume != nil {
		return r.restore(r.Resume)
	}
	given := r.Start.Rows
	copy(r.atoms.Data, r.Start.Data)
	fromSamples := given < r.Atoms && r.FromSamples && !r.KeepSamples
	if fromSamples {
		list := draw.NewShortlist(r.key(forSeedRows), r.Atoms-given)
		r.window.Nominate(list)
		if _, err := r.gatherSamples(list, r.Atoms-given, r.atoms.Data[len(r.Start.Data):]); err != nil {
			return err
		}
	}
	if r.PositiveAtoms {
		given = 0
	}
	r.eachAtom(given, r.Atoms, func(_, k int) {
		if !r.admit(r.atoms.Row(k)) {
			r.randomAtom(k)
		}
	})
	if fromSamples {
		err = r.partTwins(ctx)
	}
	r.eachAtom(0, r.average.Rows, func(_, k int) { copy(r.average.Row(k), r.atoms.Row(k)) })
	return err
}

// admit is project for a first atom, which may as well be negated if that keeps more of it.
func (r *Run[T]) admit(v []float64) bool {
	if r.PositiveAtoms && !r.Coder.Positive && sum(v) < 0 {
		blas.Scale(-1, v, v)
	}
	return r.project(v)
}

func (r *Run[T]) randomAtom(k int) {
	atom := r.atoms.Row(k)
	if r.key(forRandomAtoms).With(int64(k)).Normals(atom); r.PositiveAtoms && slices.Max(atom) <= 0 {
		blas.Scale(-1, atom, atom)
	}
	r.project(atom)
}

// gatherSamples returns at most so many of the samples that the ranks' lists agree on, in the room given if that is enough.
func (r *Run[T]) gatherSamples(list *draw.Shortlist, most int, room []float64) (dense.Matrix, error) {
	rows, err := list.Agree(r.Group.Reduce)
	if err != nil || len(rows) == 0 {
		return dense.Matrix{}, err
	}
	D := dense.Matrix{Rows: min(len(rows), most), Cols: r.atoms.Cols}
	D.Data = dense.Reuse(room, D.Rows*D.Cols)
	r.eachAtom(0, D.Rows, func(_, k int) {
		if clear(D.Row(k)); r.pass.Mine().Has(rows[k]) {
			// Adding to zeros, as other ranks will, leaves no negative zero.
			blas.Axpy(1, r.pass.Sample(rows[k]), D.Row(k))
		}
	})
	return D, r.Group.Sum(D.Data)
}

// mostRedraws is enough to find thousands of distinct samples among their copies.
const mostRedraws = 12

// partTwins replaces each atom that is parallel to an earlier one. Where samples repeat, the first draw has missed
// as many as it took twice, so it draws again from those that are badly fit. The twins that are left become random.
func (r *Run[T]) partTwins(ctx context.Context) error {
	twins, err := r.findTwins()
	for round := int64(0); err == nil && len(twins) > 0 && round < mostRedraws; round++ {
		if err = r.redraw(ctx, twins, r.key(forTwins).With(round)); err == nil {
			twins, err = r.findTwins()
		}
	}
	for _, k := range twins {
		r.randomAtom(k)
		r.stale = true
	}
	return err
}

func (r *Run[T]) findTwins() (twins []int, err error) {
	if err := r.useAtoms(); err != nil {
		return nil, err
	}
	overlap, twin := make([]int64, r.Atoms), 1-1e-6
	if _, single := any(T(0)).(float32); single {
		twin = twinOverlap
	}
	r.findOverlaps(overlap, make([]float64, r.Atoms))
	err = r.Group.SumIntegers(overlap)
	for k := r.Start.Rows; k < r.Atoms; k++ {
		if float64(overlap[k])*overlapQuantum > twin {
			twins = append(twins, k)
		}
	}
	return twins, err
}

// redraw puts badly fit samples of a batch in place of the given atoms, as far as there are any.
func (r *Run[T]) redraw(ctx context.Context, atoms []int, key draw.Key) error {
	newBatch := r.draw(r.BatchSize(0), key.With(-1))
	if err := r.setThreshold(ctx, newBatch); err != nil {
		return err
	}
	r.sums.Clear()
	r.sums.BadlyFit = draw.NewShortlist(key, len(atoms))
	var factors []float64
	if err := r.pass.Run(ctx, newBatch(), pass.Consumer[T]{Parts: 1, Take: func(_ int, p *pass.Piece[T]) error {
		factors = pass.AddPiece(r.sums, p, factors)
		return nil
	}}); err != nil {
		return err
	}
	fresh, err := r.gatherSamples(r.sums.BadlyFit, len(atoms), nil)
	for i, k := range atoms[:fresh.Rows] {
		if r.admit(fresh.Row(i)) {
			copy(r.atoms.Row(k), fresh.Row(i))
			r.stale = true
		}
	}
	return err
}
