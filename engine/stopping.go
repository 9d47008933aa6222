package engine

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
func (t *Trainer) watch(workBefore float64) {
	s := t.settings
	if s.Preset != "fast" && s.Batch == All {
		t.plateau.addExact(t.rmse, s.Tol, t.iteration > 1)
		return
	}
	// A fall of tol shows through the noise only after work in proportion to 1/tol.
	uses := t.work * s.typicalSparsity(t.atoms.Cols) / float64(s.Atoms)
	ripe := t.iteration > 2 && (uses*s.Tol >= 300 || t.iteration*s.Tol >= 3)
	t.plateau.add(t.rmse, workBefore, t.work, s.Tol, ripe)
}

// Stopped is "iters" or "converged" once the settings end the run, and "" until
// then. It is the same on all ranks.
func (t *Trainer) Stopped() string {
	switch {
	case t.settings.Iters > 0 && int(t.iteration) >= t.settings.Iters:
		return "iters"
	case t.settings.Tol > 0 && t.plateau.reached == 1:
		return "converged"
	}
	return ""
}
