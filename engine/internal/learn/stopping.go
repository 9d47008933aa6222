package learn

import (
	"math"
	"slices"
)

const (
	// A fall of tol shows through the noise only after ripeUses/tol uses of an atom, or ripeIterations/tol iterations.
	ripeUses, ripeIterations = 320, 3
	// mostIterations, over tol, ends a run that never levels off.
	mostIterations = 15
	// finestTol is the least gain that can be told from the atoms' jitter, however long the run.
	finestTol = 1e-3
	// An exact fit is believed once exactSamples in a row have had it, or exactPasses times the corpus.
	exactSamples, exactPasses = 1 << 14, 6
)

// Stopped is why the run is over, or empty.
func (r *Run[T]) Stopped() string {
	switch {
	case r.Iters > 0 && int(r.iteration) >= r.Iters:
		return "iters"
	case r.Tol <= 0:
		return ""
	case r.fitsExactly() || r.converged():
		return "converged"
	case r.Iters == 0 && r.iteration*r.tol() >= mostIterations:
		return "limit"
	}
	return ""
}

// steady reports that the objective is free of noise and jitter, so that one iteration shows what is gained.
func (r *Run[T]) steady() bool { return !r.Fast && r.Batch == all }

func (r *Run[T]) tol() float64 {
	if r.steady() {
		return r.Tol
	}
	return max(r.Tol, finestTol)
}

// fitsExactly reports that the last batches had no error, and were enough to hold even a rare kind of sample.
func (r *Run[T]) fitsExactly() bool {
	size, batches := r.BatchSize(0), int64(1)
	if size < r.live {
		batches = (min(exactSamples, exactPasses*r.live) + size - 1) / size
	}
	from := int64(len(r.objectives)) - batches
	return from >= 0 && slices.Max(r.objectives[from:]) == 0
}

// converged reports that more work no longer pays.
func (r *Run[T]) converged() bool {
	v := r.objectives
	n := len(v)
	if r.steady() {
		return n > 1 && v[n-2]-v[n-1] <= r.Tol*v[n-2]
	}
	if n < leastIterations || r.ripeness() < 1 {
		return false
	}
	// One batch's objective is noisy, so the last quarter of the run is compared with that of half the run.
	now, before := mean(v[3*n/4:]), mean(v[3*n/8:n/2])
	return before-now <= r.tol()*before
}

// leastIterations is enough for momentum to have had its effect.
const leastIterations = 24

func mean(v []float64) float64 { return sum(v) / float64(len(v)) }

// ripeness reaches 1 when the run has done enough to judge its gains.
func (r *Run[T]) ripeness() float64 {
	// A batch beyond the largest growing one is no substitute for iterations.
	uses := min(r.uses(r.work), r.iteration*mostUses) + r.age*mostUses
	return r.tol() * max(uses/ripeUses, (r.iteration+r.age)/ripeIterations)
}

// Progress is a guess at the share of the run that is done, or 0.
func (r *Run[T]) Progress() float64 {
	share := 0.0
	if r.Iters > 0 {
		var work float64
		// Batches soon stop growing.
		known := min(float64(r.Iters)-r.iteration, 1000)
		for range int(known) {
			work += float64(r.BatchSize(r.work + work))
		}
		share = r.work / (r.work + work*(float64(r.Iters)-r.iteration)/max(known, 1))
	}
	if r.Tol > 0 && !r.steady() && r.ripeness() < 1 {
		share = max(share, math.Min(r.ripeness(), r.iteration/leastIterations))
	}
	return share
}
