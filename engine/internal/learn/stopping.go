package learn

import "math"

const (
	// A fall of tol shows through the noise only after ripeUses/tol uses of an atom, or ripeIterations/tol iterations.
	ripeUses, ripeIterations = 320, 3
	// mostIterations, over tol, ends a run that never levels off.
	mostIterations = 15
)

// Stopped is why the run is over, or empty.
func (r *Run[T]) Stopped() string {
	switch {
	case r.Iters > 0 && int(r.iteration) >= r.Iters:
		return "iters"
	case r.Tol <= 0:
		return ""
	case r.converged():
		return "converged"
	case r.Iters == 0 && r.iteration*r.Tol >= mostIterations:
		return "limit"
	}
	return ""
}

// converged reports that more work no longer pays.
func (r *Run[T]) converged() bool {
	v := r.objectives
	n := len(v)
	if !r.Fast && r.Batch == all {
		return n > 1 && v[n-2]-v[n-1] <= r.Tol*v[n-2]
	}
	if n < leastIterations || r.ripeness() < 1 {
		return false
	}
	// One batch's objective is noisy, so the last quarter of the run is compared with that of half the run.
	now, before := mean(v[3*n/4:]), mean(v[3*n/8:n/2])
	return before-now <= r.Tol*before
}

// leastIterations is enough for momentum to have had its effect.
const leastIterations = 24

func mean(v []float64) float64 { return sum(v) / float64(len(v)) }

// ripeness reaches 1 when the run has done enough to judge its gains.
func (r *Run[T]) ripeness() float64 {
	// A batch beyond the largest growing one is no substitute for iterations.
	uses := min(r.uses(r.work), r.iteration*mostUses) + r.age*mostUses
	return r.Tol * max(uses/ripeUses, (r.iteration+r.age)/ripeIterations)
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
	if r.Tol > 0 && (r.Fast || r.Batch != all) && r.ripeness() < 1 {
		share = max(share, math.Min(r.ripeness(), r.iteration/leastIterations))
	}
	return share
}
