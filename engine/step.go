package engine

import (
	"context"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
)

// Step runs one iteration. Its last exchange is exact, so no rank ends it before
// all have nearly done so. It returns soon after ctx ends, with the cause.
func (t *Trainer) Step(ctx context.Context) (Iteration, error) {
	defer t.site.Phase(PhaseOther)
	size := t.batchSize()
	whole := size == t.samples
	t.site.Phase(PhaseReading)
	newBatch, rows, err := t.batches(ctx, size)
	if err != nil {
		return Iteration{}, err
	}

	t.site.Phase(PhaseCoding)
	t.learner.use(t.atoms)
	if err := t.setThreshold(ctx, newBatch, rows, whole); err != nil {
		return Iteration{}, err
	}
	clear(t.sums.all)
	if t.settings.Replace == "on" {
		t.sums.badlyFit = draw.NewShortlist(t.key(forBadlyFit).With(int64(t.iteration)), t.mostReplaced())
	}
	b := newBatch()
	if err := t.codeAndUpdate(ctx, b, size); err != nil {
		return Iteration{}, err
	}

	if drawn, ok := b.(*draw.Batch); ok && *t.sums.importance > 0 {
		// A batch that came out large or small overstates or understates every sum alike.
		rows *= *t.sums.importance / drawn.WindowImportance
	}
	blas.Scale(1/rows, t.sums.uses, t.usage)
	result := Iteration{
		Number: int(t.iteration) + 1, Samples: int64(*t.sums.samples),
		RMSE: math.Sqrt(*t.sums.squares/rows/float64(t.atoms.Cols)) * math.Sqrt(t.peak),
	}
	for _, share := range t.usage {
		result.NonZeros += share
	}
	if t.settings.Replace == "on" {
		if result.Replaced, err = t.replace(ctx, whole); err != nil {
			return Iteration{}, err
		}
	}
	if mean := t.settings.MeanSparsity; mean > 0 && !whole {
		t.threshold = max(t.threshold*min(max(result.NonZeros/mean, 0.5), 2), math.Exp2(-gainOctaves))
	}
	workBefore := t.work
	t.iteration, t.work = t.iteration+1, t.work+float64(size)
	t.watch(result.RMSE/math.Sqrt(t.peak), workBefore)
	return result, nil
}

// batchSize is the expected number of samples in the next iteration.
func (t *Trainer) batchSize() int64 {
	switch t.settings.Batch {
	case All:
		return t.samples
	case Growing:
		return min(t.samples, draw.MaxBatch, max(t.leastBatch(), int64(t.work/40)))
	}
	return min(t.samples, t.settings.Batch)
}

// leastBatch gives each atom a few dozen samples.
func (t *Trainer) leastBatch() int64 {
	return int64(64 * float64(t.atoms.Rows) / t.settings.typicalSparsity(t.atoms.Cols))
}

// batches returns a maker of the next iteration's batch, and the rows that its weights stand for.
func (t *Trainer) batches(ctx context.Context, size int64) (func() batch, float64, error) {
	if size == t.samples {
		return func() batch { return newEveryRow(t.learner, t.mine, t.atoms.Cols) }, float64(t.samples), nil
	}
	moved, err := t.window.Move(ctx, int64(t.work), size, t.peak)
	if err == nil && (moved || t.counts == nil) {
		t.counts = t.window.Counts()
		err = t.site.Group.Sum(t.counts)
	}
	rows := 0.0
	for _, count := range t.counts {
		rows += count
	}
	return func() batch { return t.window.Draw(t.key(forBatches).With(int64(t.iteration)), t.counts, size) }, rows, err
}

// setThreshold holds the batch to MeanSparsity. Mini-batches, after the first, are
// steered by how the one before came out, which saves coding each of them twice.
func (t *Trainer) setThreshold(ctx context.Context, newBatch func() batch, rows float64, whole bool) (err error) {
	if t.settings.MeanSparsity == 0 {
		return nil
	}
	if whole || t.iteration == 0 {
		t.threshold, err = agreeOnThreshold(ctx, t.learner, t.site.Group, newBatch, t.settings.MeanSparsity*rows, t.peak, t.threshold)
	}
	t.learner.setThreshold(t.threshold * t.peak)
	return err
}

// codeAndUpdate leaves new atoms, and the batch's sums over all ranks.
func (t *Trainer) codeAndUpdate(ctx context.Context, b batch, size int64) error {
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

	t.site.Phase(PhaseUpdate)
	exactly := t.sums.figures
	switch {
	case E != nil:
		err = t.updateByBlocks(ctx, E)
	case t.settings.exact():
		exactly = t.sums.all
	default:
		err = t.mix(t.sums.pull)
	}
	if err != nil {
		return err
	}
	if err := t.site.Group.Sum(exactly); err != nil {
		return err
	}
	if E == nil {
		t.updateAtOnce()
	}
	return nil
}
