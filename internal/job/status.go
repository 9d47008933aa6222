package job

import (
	"fmt"
	"math"
	"time"

	"example.com/cksvd/engine/words"
)

// Status is where a Training stands.
type Status struct {
	Iteration, Iterations int // done, and planned; the second is 0 if unknown
	// Done is the estimated share of the run, and Left the time that the rest will take. Both are 0 if unknown.
	Done float64
	Left time.Duration
	// These describe the last batch, before its update. They are NaN if unknown.
	RMSE, RelativeError, NonZeros float64
	// HoldoutRMSE is NaN unless this iteration was scored. LastHoldout is the newest score, that of HoldoutIteration.
	HoldoutRMSE, LastHoldout float64
	HoldoutIteration         int
}

func (t *training) status() Status {
	h := &t.history
	s := Status{
		Iteration: h.iterations(), Iterations: t.Settings.Iters, HoldoutRMSE: math.NaN(), LastHoldout: math.NaN(),
		RMSE: h.last(rmseColumn), RelativeError: h.last(rmseColumn) / t.dataRMS, NonZeros: h.last(nonZerosColumn),
	}
	for i := s.Iteration; t.holdout != nil && i > 0 && s.HoldoutIteration == 0; i-- {
		if score := h.columns[holdoutColumn][i-1]; !math.IsNaN(score) {
			s.LastHoldout, s.HoldoutIteration = score, i
		}
	}
	if s.HoldoutIteration > 0 && s.HoldoutIteration == s.Iteration {
		s.HoldoutRMSE = s.LastHoldout
	}
	if t.stopReason == "" {
		s.Done, s.Left = t.forecast()
	}
	return s
}

// forecast goes by this run's pace, since an earlier one may have had other ranks.
func (t *training) forecast() (done float64, left time.Duration) {
	left = math.MaxInt64
	if done = t.trainer.Progress(); done > t.doneAtStart {
		left = time.Duration(min(float64(time.Since(t.loopStart))*(1-done)/(done-t.doneAtStart), 1<<62))
	}
	if elapsed := t.history.elapsed(); t.MaxTime > 0 {
		done, left = max(done, elapsed/t.MaxTime.Seconds()), min(left, t.MaxTime-time.Duration(elapsed*float64(time.Second)))
	}
	if left == math.MaxInt64 {
		return done, 0
	}
	return min(done, 1), max(left, 0)
}

func (s Status) String() string {
	line := fmt.Sprintf("iteration %d", s.Iteration)
	if s.Iterations > 0 {
		line += fmt.Sprintf(" of %d", s.Iterations)
	}
	if s.Iteration == 0 && s.RMSE == 0 {
		return line
	}
	line += fmt.Sprintf(": rmse %.5g", s.RMSE)
	if s.RelativeError-s.RelativeError == 0 {
		line += fmt.Sprintf(" (%.3g%% of the norm)", 100*s.RelativeError)
	}
	if !math.IsNaN(s.NonZeros) {
		line += fmt.Sprintf(", %.3g non-zeros a sample", s.NonZeros)
	}
	if !math.IsNaN(s.HoldoutRMSE) {
		line += fmt.Sprintf(", held-out %.5g", s.HoldoutRMSE)
	} else if s.HoldoutIteration > 0 {
		line += fmt.Sprintf(", held-out %.5g at iteration %d", s.LastHoldout, s.HoldoutIteration)
	}
	if s.Left > 0 {
		line += ", about " + words.Time(s.Left) + " left"
	}
	return line
}
