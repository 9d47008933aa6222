package engine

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
func (t *Trainer) fairBatch() int64 {
	if t.samples <= max(tinyCorpus, int64(t.atoms.Rows)) {
		return t.samples
	}
	return min(2*t.samples/5, int64(math.Ceil(usesPerAtom*float64(t.atoms.Rows)/t.settings.typicalSparsity(t.atoms.Cols))))
}

// growingBatch starts small, for quick progress, and then grows to lower the noise.
func (t *Trainer) growingBatch(work float64) int64 {
	return max(t.fairBatch(), min(int64(work/growth), t.samples/4, mostGrowth*t.fairBatch()))
}

// batchSize is the expected number of samples in the iteration that follows so much work.
func (t *Trainer) batchSize(work float64) int64 {
	switch t.settings.Batch {
	case All:
		return t.samples
	case Growing:
		return t.growingBatch(work)
	}
	return min(t.samples, t.settings.Batch)
}
