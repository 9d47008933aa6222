package learn

import (
	"context"

	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/pass"
)

// A rule updates the atoms, and keeps whatever it needs between iterations.
type rule interface {
	// code codes this rank's part of a batch of that size, and adds to the run's sums.
	code(ctx context.Context, b pass.Batch, size int64) error
	// update moves the atoms. It adds the run's sums over the ranks, and then calls record.
	update(ctx context.Context, size int64, record func() error) error
	// restart forgets the past of an atom that was replaced.
	restart(atom int)
	// remember names the rule's part of the state.
	remember(s *state)
}

// Step is one iteration: draw, code, sum, update, replace.
func (r *Run[T]) Step(ctx context.Context) (result Iteration, err error) {
	defer r.Phase(otherPhase)
	size := r.BatchSize(r.work)
	newBatch := r.draw(size, r.key(forBatches).With(int64(r.iteration)))

	r.Phase(codingPhase)
	if err := r.useAtoms(); err != nil {
		return result, err
	}
	if err := r.setThreshold(ctx, newBatch); err != nil {
		return result, err
	}
	r.sums.Clear()
	r.beginReview(size)
	if err := r.rule.code(ctx, newBatch(), size); err != nil {
		return result, err
	}
	if r.KeepSamples {
		result.Withheld = r.sums.Withhold(r.withheld)
	}
	r.measureNonZeros()
	if err := r.moveWindow(ctx, r.work+float64(size)); err != nil {
		return result, err
	}

	r.Phase(updatePhase)
	if err := r.rule.update(ctx, size, func() error { return r.record(&result, size) }); err != nil {
		return result, err
	}
	r.iteration, r.work, r.stale = r.iteration+1, r.work+float64(size), true
	useless, fresh, err := r.endReview(ctx)
	if err != nil {
		return result, err
	}
	// Nothing can fail from here on, so the average is always that of a whole iteration.
	r.blend()
	result.Replaced = r.replace(useless, fresh)
	return result, nil
}

// draw sets the scale of this iteration's sums, and returns a maker of its batch.
func (r *Run[T]) draw(size int64, key draw.Key) func() pass.Batch {
	share := min(1/float64(r.Atoms), max(ceilingShare/float64(r.Atoms), ceilingWeight/float64(size)))
	energy, ceiling := r.census.Energy(share)
	if r.sums.Scale = (pass.Scale{Peak: r.peak, Energy: energy, Ceiling: share}); r.wholeCorpus() {
		return r.pass.EveryRow
	}
	return func() pass.Batch { return r.window.Draw(key, &r.census, ceiling, size) }
}

// No sample, wild or not, counts for more than ceilingShare of an atom's even share of the energy, which is too little to take
// an atom over. In a small batch it may count for ceilingWeight average samples, up to that whole share.
const ceilingShare, ceilingWeight = 0.1, 6

// rows is how many rows of the corpus the weights of the coming batch stand for, zero ones included.
func (r *Run[T]) rows() float64 {
	if r.wholeCorpus() {
		return float64(r.samples)
	}
	return float64(r.census.From(0)) / r.liveRuns
}

// setThreshold holds the batch to MeanSparsity. Mini-batches, after the first, are
// steered by how the one before came out, which saves coding each of them twice.
func (r *Run[T]) setThreshold(ctx context.Context, newBatch func() pass.Batch) (err error) {
	switch mean := r.MeanSparsity; {
	case mean == 0:
		return nil
	case r.wholeCorpus() || r.iteration == 0:
		r.threshold, err = r.pass.AgreeOnThreshold(ctx, r.Group, newBatch, mean*r.rows(), r.peak, r.threshold)
	default:
		r.threshold = max(r.threshold*min(max(sum(r.usage)/mean, 0.5), 2), r.pass.LeastThreshold(r.peak))
	}
	r.pass.SetThreshold(r.threshold * r.peak)
	return err
}

// mix is one consensus on v, as the settings have it.
func (r *Run[T]) mix(v []float64) error { return r.Group.Mix(v, r.Consensus, r.ConsensusIters) }

// sum adds in order. The rounding of floats.Sum depends on where a slice lies.
func sum(v []float64) (total float64) {
	for _, x := range v {
		total += x
	}
	return total
}
