package engine

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
)

// Step runs one iteration. Its last exchange is exact, so no rank ends it before
// all have nearly done so. It returns soon after ctx ends, with the cause.
func (t *Trainer) Step(ctx context.Context) (Iteration, error) {
	defer t.site.Phase(PhaseOther)
	size := t.batchSize(t.work)
	newBatch, rows := t.batches(size)
	t.site.Phase(PhaseCoding)
	t.learner.use(t.atoms)
	if err := t.setThreshold(ctx, newBatch, rows, size); err != nil {
		return Iteration{}, err
	}
	clear(t.sums.all)
	if t.sums.badlyFit = nil; t.reviewDue(size) {
		t.sums.badlyFit = draw.NewShortlist(t.key(forBadlyFit).With(int64(t.iteration)), t.mostReplaced())
	}
	b := newBatch()
	if err := t.sumBatch(ctx, b, size); err != nil {
		return Iteration{}, err
	}
	if drawn, ok := b.(*draw.Batch); ok && *t.sums.importance > 0 {
		// A batch that came out large or small overstates or understates every sum alike.
		rows *= *t.sums.importance / drawn.WindowImportance
	}
	return t.conclude(ctx, rows, size)
}

// batches returns a maker of this iteration's batch, and the rows that its weights stand for.
func (t *Trainer) batches(size int64) (func() batch, float64) {
	if size == t.samples {
		return func() batch { return newEveryRow(t.learner, t.mine, t.atoms.Cols) }, float64(t.samples)
	}
	key, counts := t.key(forBatches).With(int64(t.iteration)), slices.Clone(t.sums.window)
	return func() batch { return t.window.Draw(key, counts, size) }, floats.Sum(counts)
}

// moveWindow readies the batch that follows so much work, and leaves this rank's counts
// in the tally. Doing so ahead of time lets them travel with the sums of the batch before.
func (t *Trainer) moveWindow(ctx context.Context, work float64) error {
	size := t.batchSize(work)
	if size == t.samples {
		return nil
	}
	t.site.Phase(PhaseReading)
	err := t.window.Move(ctx, int64(work), size, t.peak)
	copy(t.sums.window, t.window.Counts())
	return err
}

// setThreshold holds the batch to MeanSparsity. Mini-batches, after the first, are
// steered by how the one before came out, which saves coding each of them twice.
func (t *Trainer) setThreshold(ctx context.Context, newBatch func() batch, rows float64, size int64) (err error) {
	mean := t.settings.MeanSparsity
	switch {
	case mean == 0:
		return nil
	case size == t.samples || t.iteration == 0:
		t.threshold, err = agreeOnThreshold(ctx, t.learner, t.site.Group, newBatch, mean*rows, t.peak, t.threshold)
	default:
		t.threshold = max(t.threshold*min(max(floats.Sum(t.usage)/mean, 0.5), 2), math.Exp2(-gainOctaves))
	}
	t.learner.setThreshold(t.threshold * t.peak)
	return err
}

// sumBatch codes a batch and leaves its sums over all ranks. Unless the update
// streams, it also updates the atoms.
func (t *Trainer) sumBatch(ctx context.Context, b batch, size int64) error {
	var E errorMatrices
	var err error
	if t.settings.streams() {
		err = t.learner.stream(ctx, b, t.sums, t.peak)
	} else {
		share := float64(t.mine.Len) / float64(t.samples)
		E, err = t.learner.store(ctx, b, min(t.mine.Len, int64(1.1*share*float64(size))), t.sums, t.peak)
	}
	if err != nil {
		return err
	}
	if drawn, ok := b.(*draw.Batch); ok {
		*t.sums.importance = drawn.Importance
	}
	if err := t.moveWindow(ctx, t.work+float64(size)); err != nil {
		return err
	}

	t.site.Phase(PhaseUpdate)
	switch {
	case E != nil:
		err = t.updateByBlocks(ctx, E)
	case t.settings.exact():
		return t.site.Group.Sum(t.sums.all)
	default:
		err = t.mix(t.sums.pull)
		blas.Scale(float64(t.site.Group.Size()), t.sums.pull, t.sums.pull)
	}
	if err != nil {
		return err
	}
	return t.site.Group.Sum(t.sums.figures)
}

// conclude ends the iteration from the sums of its batch, which stand for so many rows.
func (t *Trainer) conclude(ctx context.Context, rows float64, size int64) (Iteration, error) {
	sums := t.sums
	// A very small batch can come out empty, and then says nothing new.
	if *sums.samples > 0 {
		blas.Scale(1/rows, sums.uses, t.usage)
		t.rmse = math.Sqrt(*sums.squares / rows / float64(t.atoms.Cols))
	}
	result := Iteration{
		Number: int(t.iteration) + 1, RMSE: t.rmse * math.Sqrt(t.peak), Samples: int64(*sums.samples), NonZeros: floats.Sum(t.usage),
	}
	t.memory.add(sums, float64(size)/float64(t.fairBatch()))
	if t.settings.streams() {
		// A batch that is held small keeps its noise, so it takes shorter steps instead.
		pace := min(1, float64(size)/float64(t.growingBatch(t.work)))
		t.descent.move(t.atoms, Matrix{t.atoms.Rows, t.atoms.Cols, sums.pull}, sums, &t.memory, result.NonZeros, pace)
	}
	workBefore := t.work
	t.iteration, t.work = t.iteration+1, t.work+float64(size)
	t.descent.blend(t.atoms, t.iteration)
	t.watch(workBefore)

	var err error
	if sums.badlyFit != nil {
		result.Replaced, err = t.replace(ctx)
	}
	return result, err
}
