// Package cost foretells what an iteration of training sends, how long it takes, and the memory that it needs.
// It restates the engine's rules in a few lines, and its tests hold it to them.
package cost

import (
	"cmp"
	"math"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/internal/coder"
)

// A Job is a training run.
type Job struct {
	engine.Settings // resolved
	Dim             int
	Samples         int64 // over all ranks, or 0 for plenty
}

const (
	// The sums that go with an iteration's first exchange are so many numbers an atom, and so many
	// more. Those of its later exchanges average laterSums.
	sumsOfAtom, otherSums, laterSums = 5, 870, 178
	// convergedSteps is about how many power steps ksvd takes for an atom of photographs or planted data.
	convergedSteps = 10
)

// plenty is more samples than any batch takes.
const plenty = 1 << 50

// NonZeros is those of a code, or a guess where the settings leave them to the data.
func (j Job) NonZeros() float64 { return min(j.Schedule(j.Dim, 0).NonZeros, float64(j.Atoms)) }

// Batches returns the samples of the first and of the largest iteration.
func (j Job) Batches() (first, last int64) {
	if j.Batch == engine.All {
		return j.Samples, j.Samples
	}
	schedule := j.Schedule(j.Dim, cmp.Or(j.Samples, plenty))
	return schedule.BatchSize(0), schedule.BatchSize(math.Inf(1))
}

// PowerSteps is how many an atom gets, or typically needs if it takes them until it converges.
func (j Job) PowerSteps() int {
	if j.PowerIters < 0 {
		return min(j.Dim, convergedSteps)
	}
	return j.PowerIters
}

func (j Job) holdsGram() bool { return j.Coder != "shortlist" && !j.Sweeps(j.Atoms) }

func (j Job) sharesGram(ranks, threads int) bool {
	return j.holdsGram() && ranks >= 3 && j.Consensus == "exact" && !j.KeepSamples && j.Dim >= coder.SharedGramDim*threads
}
