package learn

import "math"

// A plateau watches the error for the point where more work no longer pays.
//
// The error of one mini-batch is noisy, so it is averaged over stretches of work
// that grow by √2, and each is compared with the one of half the work.
type plateau struct {
	began, squares float64 // of the current stretch
	last, earlier  float64 // the errors of the two stretches before it
	reached        float64 // 1 or 0
}

// add takes an iteration's error, and the work done before and after it. The
// plateau cannot be reached unless ripe.
func (p *plateau) add(rmse, workBefore, workAfter, tol float64, ripe bool) {
	p.squares += rmse * rmse * (workAfter - workBefore)
	if workAfter < math.Sqrt2*p.began {
		return
	}
	mean := math.Sqrt(p.squares / (workAfter - p.began))
	p.judge(p.earlier, mean, tol, ripe)
	p.began, p.squares, p.last, p.earlier = workAfter, 0, mean, p.last
}

// addExact takes an error that is free of noise, and compares it with the one before.
func (p *plateau) addExact(rmse, tol float64, ripe bool) {
	p.judge(p.last, rmse, tol, ripe)
	p.last = rmse
}

func (p *plateau) judge(before, now, tol float64, ripe bool) {
	if ripe && tol > 0 && before-now <= tol*before {
		p.reached = 1
	}
}

// watch feeds the plateau with the iteration just ended.
func (r *Run[T]) watch(workBefore float64) {
	if !r.Fast && r.Batch == all {
		r.plateau.addExact(r.rmse, r.Tol, r.iteration > 1)
		return
	}
	// A fall of tol shows through the noise only after work in proportion to 1/tol.
	uses := r.work * r.NonZeros / float64(r.Atoms)
	ripe := r.iteration > 2 && (uses*r.Tol >= 300 || r.iteration*r.Tol >= 3)
	r.plateau.add(r.rmse, workBefore, r.work, r.Tol, ripe)
}

// Stopped is why the run is over, or empty.
func (r *Run[T]) Stopped() string {
	switch {
	case r.Iters > 0 && int(r.iteration) >= r.Iters:
		return "iters"
	case r.Tol > 0 && r.plateau.reached == 1:
		return "converged"
	}
	return ""
}
