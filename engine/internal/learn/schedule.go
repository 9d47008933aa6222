package learn

import "math"

const (
	// usesPerAtom is how many samples of a fair batch use the average atom.
	usesPerAtom = 32
	// growth is the work done so far over the size of a growing batch.
	growth = 50
	// mostGrowth is the largest batch over the fair one. Beyond it the atoms lose
	// their jitter, and settle where greedy coding does worse.
	mostGrowth = 8
	// tinyCorpus is too few samples to leave any out.
	tinyCorpus = 64
)

// fairBatch is the smallest batch that says something about every atom.
//
// It is at most two fifths of the corpus. An atom that sees the same samples in every
// iteration learns them by heart, and they never let go of it again.
func (r *Run[T]) fairBatch() int64 {
	if r.samples <= max(tinyCorpus, int64(r.atoms.Rows)) {
		return r.samples
	}
	return min(2*r.samples/5, int64(math.Ceil(usesPerAtom*float64(r.atoms.Rows)/r.NonZeros)))
}

// growingBatch starts small, for quick progress, and then grows to lower the noise.
func (r *Run[T]) growingBatch(work float64) int64 {
	return max(r.fairBatch(), min(int64(work/growth), r.samples/4, mostGrowth*r.fairBatch()))
}

// batchSize is the expected number of samples in the iteration that follows so much work.
func (r *Run[T]) batchSize(work float64) int64 {
	switch r.Batch {
	case all:
		return r.samples
	case growing:
		return r.growingBatch(work)
	}
	return min(r.samples, r.Batch)
}
