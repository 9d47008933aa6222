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
	// keptUses bounds the codes that are kept of a batch.
	keptUses = 1024
)

// tinyCorpus is too few samples to leave any out.
const tinyCorpus = 64

// A Schedule sizes the batches of a run.
type Schedule struct {
	Atoms int
	Batch int64
	// NonZeros is about how many atoms a sample uses. Unless the settings fix that, it is a guess until a run measures it.
	NonZeros float64
	// live is about how many of the corpus's samples are not zero.
	samples, live int64
	// age is the iterations that a given start is taken to have behind it.
	age float64
}

// For is the schedule on a corpus of so many samples, none of them zero.
func (s Schedule) For(samples int64) *Schedule {
	s.samples, s.live = samples, samples
	return &s
}

// BatchSize is the expected number of samples in the iteration that follows so much work, which is counted in samples.
func (s *Schedule) BatchSize(work float64) int64 {
	switch s.Batch {
	case all:
		return s.samples
	case growing:
		// It starts small, for quick progress, and then grows to lower the noise.
		return s.batchOf(min(max(firstUses, (s.uses(work)+s.age*firstUses)/growth), mostUses))
	}
	return min(s.samples, s.Batch)
}

// Kept is about the most samples of a batch whose codes the default rule keeps.
func (s *Schedule) Kept() float64 { return keptUses * float64(s.Atoms) / s.NonZeros }

// batchOf is the batch with so many uses, as far as the corpus allows.
func (s *Schedule) batchOf(uses float64) int64 {
	if s.live <= max(tinyCorpus, int64(s.Atoms)) {
		return s.live
	}
	return int64(math.Ceil(min(corpusShare*float64(s.live), uses*float64(s.Atoms)/s.NonZeros, draw.MaxBatch)))
}

func (s *Schedule) fairBatch() int64 { return s.batchOf(fairUses) }

// smallCorpus reports that the corpus leaves a batch no room to grow.
func (s *Schedule) smallCorpus() bool { return s.batchOf(mostUses) == s.fairBatch() }

// uses is those of so many samples.
func (s *Schedule) uses(samples float64) float64 { return samples * s.NonZeros / float64(s.Atoms) }

// wholeCorpus reports whether every batch is every sample.
func (s *Schedule) wholeCorpus() bool { return s.BatchSize(0) == s.samples }

// measureNonZeros sizes the batches to come by the codes of the last one, where the settings leave that open.
func (r *Run[T]) measureNonZeros() {
	if nonZeros := sum(r.usage) * float64(r.samples) / float64(r.live); r.MeasureNonZeros && nonZeros > 0 {
		r.NonZeros = max(1, nonZeros)
	}
}
