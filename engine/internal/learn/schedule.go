package learn

import (
	"math"

	"example.com/cksvd/engine/internal/draw"
)

// Batches are measured in uses: how many of their samples use the average atom.
const (
	// fairUses is the fewest that say something about every atom.
	fairUses = 32
	// A growing batch begins with firstUses, is the work done so far over growth, and ends with mostUses.
	firstUses, growth, mostUses = 128, 13, 512
	// corpusShare is the most of a corpus that a growing batch takes. An atom that sees the same
	// samples in every iteration learns them by heart, and they never let go of it again.
	corpusShare = 0.4
)

// tinyCorpus is too few samples to leave any out.
const tinyCorpus = 64

// batchOf is the batch with so many uses, as far as the corpus allows.
func (r *Run[T]) batchOf(uses float64) int64 {
	if r.live <= max(tinyCorpus, int64(r.Atoms)) {
		return r.live
	}
	return int64(math.Ceil(min(corpusShare*float64(r.live), uses*float64(r.Atoms)/r.NonZeros, draw.MaxBatch)))
}

func (r *Run[T]) fairBatch() int64 { return r.batchOf(fairUses) }

// smallCorpus reports that the corpus leaves a batch no room to grow.
func (r *Run[T]) smallCorpus() bool { return r.batchOf(mostUses) == r.fairBatch() }

// uses is those of so many samples.
func (r *Run[T]) uses(samples float64) float64 { return samples * r.NonZeros / float64(r.Atoms) }

// growingBatch starts small, for quick progress, and then grows to lower the noise.
func (r *Run[T]) growingBatch(work float64) int64 {
	return r.batchOf(min(max(firstUses, (r.uses(work)+r.age*firstUses)/growth), mostUses))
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

// wholeCorpus reports whether every batch is every sample.
func (r *Run[T]) wholeCorpus() bool { return r.batchSize(0) == r.samples }

// measureNonZeros sizes the batches to come by the codes of the last one, where the settings leave that open.
func (r *Run[T]) measureNonZeros() {
	if nonZeros := sum(r.usage) * float64(r.samples) / float64(r.live); r.MeasureNonZeros && nonZeros > 0 {
		r.NonZeros = max(1, nonZeros)
	}
}
