package learn

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/pass"
)

// A rule updates the atoms, and keeps whatever it needs between iterations.
type rule interface {
	// code codes this rank's part of a batch of that size, and adds to the run's sums.
	code(ctx context.Context, b pass.Batch, size int64) error
	// update adds the sums over the ranks, calls record, and moves the atoms.
	update(ctx context.Context, size int64, record func()) error
	// restart forgets the past of an atom that was replaced.
	restart(atom int)
	// remember names the rule's part of the state.
	remember(s *state)
}

// An Iteration is engine.Iteration.
type Iteration struct {
	Number   int
	RMSE     float64
	Samples  int64
	NonZeros float64
	Replaced int
}

// Step is one iteration: draw, code, sum, update, replace.
func (r *Run[T]) Step(ctx context.Context) (result Iteration, err error) {
	defer r.Phase(otherPhase)
	size := r.batchSize(r.work)
	newBatch, rows := r.draw(size)

	r.Phase(codingPhase)
	r.pass.Dictionary.Set(r.atoms.Data)
	if err := r.setThreshold(ctx, newBatch, rows, size); err != nil {
		return result, err
	}
	clear(r.sums.All)
	if r.sums.BadlyFit = nil; r.reviewDue(size) {
		r.sums.BadlyFit = draw.NewShortlist(r.key(forBadlyFit).With(int64(r.iteration)), r.mostReplaced())
	}
	b := newBatch()
	if err := r.rule.code(ctx, b, size); err != nil {
		return result, err
	}
	if drawn, ok := b.(*draw.Batch); ok {
		*r.sums.Importance = drawn.Importance
	}
	if err := r.moveWindow(ctx, r.work+float64(size)); err != nil {
		return result, err
	}

	r.Phase(updatePhase)
	if err := r.rule.update(ctx, size, func() { result = r.record(b, rows, size) }); err != nil {
		return result, err
	}
	workBefore := r.work
	r.iteration, r.work = r.iteration+1, r.work+float64(size)
	r.average.blend(r.atoms, r.iteration)
	r.watch(workBefore)

	if r.sums.BadlyFit != nil {
		result.Replaced, err = r.replace(ctx)
	}
	return result, err
}

// draw returns a maker of this iteration's batch, and the rows that its weights stand for.
func (r *Run[T]) draw(size int64) (func() pass.Batch, float64) {
	if size == r.samples {
		return r.pass.EveryRow, float64(r.samples)
	}
	key, counts := r.key(forBatches).With(int64(r.iteration)), slices.Clone(r.sums.Window)
	return func() pass.Batch { return r.window.Draw(key, counts, size) }, floats.Sum(counts)
}

// moveWindow readies the batch that follows so much work, and leaves this rank's counts
// in the sums. Doing so ahead of time lets them travel with the sums of the batch before.
func (r *Run[T]) moveWindow(ctx context.Context, work float64) error {
	size := r.batchSize(work)
	if size == r.samples {
		return nil
	}
	r.Phase(readingPhase)
	err := r.window.Move(ctx, int64(work), size, r.peak)
	copy(r.sums.Window, r.window.Counts())
	return err
}

// setThreshold holds the batch to MeanSparsity. Mini-batches, after the first, are
// steered by how the one before came out, which saves coding each of them twice.
func (r *Run[T]) setThreshold(ctx context.Context, newBatch func() pass.Batch, rows float64, size int64) (err error) {
	switch mean := r.MeanSparsity; {
	case mean == 0:
		return nil
	case size == r.samples || r.iteration == 0:
		r.threshold, err = r.pass.AgreeOnThreshold(ctx, r.Group, newBatch, mean*rows, r.peak, r.threshold)
	default:
		r.threshold = max(r.threshold*min(max(floats.Sum(r.usage)/mean, 0.5), 2), math.Exp2(-pass.GainOctaves))
	}
	r.pass.SetThreshold(r.threshold * r.peak)
	return err
}

// record takes in the sums of a batch, which stand for so many rows.
func (r *Run[T]) record(b pass.Batch, rows float64, size int64) Iteration {
	sums := r.sums
	if drawn, ok := b.(*draw.Batch); ok && *sums.Importance > 0 {
		// A batch that came out large or small overstates or understates every sum alike.
		rows *= *sums.Importance / drawn.WindowImportance
	}
	// A very small batch can come out empty, and then says nothing new.
	if *sums.Samples > 0 {
		blas.Scale(1/rows, sums.Uses, r.usage)
		r.rmse = math.Sqrt(*sums.Squares / rows / float64(r.atoms.Cols))
	}
	r.memory.add(sums, float64(size)/float64(r.fairBatch()))
	return Iteration{Number: int(r.iteration) + 1, RMSE: r.rmse * math.Sqrt(r.peak), Samples: int64(*sums.Samples), NonZeros: floats.Sum(r.usage)}
}

// mix is one consensus on v, as the settings have it.
func (r *Run[T]) mix(v []float64) error { return r.Group.Mix(v, r.Consensus, r.ConsensusIters) }
