package job

import (
	"fmt"
	"math"

	"example.com/cksvd/internal/words"
)

// Status is where a Training stands.
type Status struct {
	Iteration, Iterations int // done, and planned; the second is 0 if unknown
	// Done and Total count iterations, or milliseconds where only MaxTime bounds the run.
	Done, Total       int64
	RMSE, HoldoutRMSE float64 // NaN if unknown
}

func (t *training) status() Status {
	h := &t.history
	s := Status{Iteration: h.iterations(), Iterations: t.Settings.Iters, RMSE: h.last(rmseColumn), HoldoutRMSE: math.NaN()}
	s.Done, s.Total = int64(s.Iteration), int64(s.Iterations)
	if limit := t.MaxTime.Milliseconds(); s.Total == 0 && limit > 0 {
		s.Done, s.Total = min(int64(1000*h.last(secondsColumn)), limit), limit
	}
	for i := s.Iteration - 1; t.holdout != nil && i >= 0 && math.IsNaN(s.HoldoutRMSE); i-- {
		s.HoldoutRMSE = h.columns[holdoutColumn][i]
	}
	return s
}

func (s Status) String() string {
	line := fmt.Sprintf("iteration %d", s.Iteration)
	if s.Iterations > 0 {
		line += fmt.Sprintf(" of %d", s.Iterations)
	}
	if s.Iteration > 0 {
		line += fmt.Sprintf(": rmse %.5g", s.RMSE)
	}
	if !math.IsNaN(s.HoldoutRMSE) {
		line += fmt.Sprintf(", held-out %.5g", s.HoldoutRMSE)
	}
	return line
}

// TrainSummary sums up a Training that reached its end.
type TrainSummary struct {
	Out          string   `json:"out"`
	StopReason   string   `json:"stop_reason"`
	Iterations   int      `json:"iterations"`
	RMSE         *float64 `json:"rmse"`
	HoldoutRMSE  *float64 `json:"holdout_rmse"`
	Atoms        int      `json:"atoms"`
	Dim          int      `json:"dim"`
	Samples      int64    `json:"samples"`
	Ranks        int      `json:"ranks"`
	Threads      int      `json:"threads"`
	SamplesCoded int64    `json:"samples_coded"`
	Seconds      float64  `json:"seconds"`
	Rounds       int64    `json:"rounds"`
	BytesSent    int64    `json:"bytes_sent"`
}

func (t *training) summarise(times timings) {
	h := &t.history
	known := func(c column) *float64 {
		if h.iterations() == 0 || math.IsNaN(h.last(c)) {
			return nil
		}
		return new(h.last(c))
	}
	t.Summary = TrainSummary{
		Out: t.Out, StopReason: t.stopReason, Iterations: h.iterations(), RMSE: known(rmseColumn), HoldoutRMSE: known(holdoutColumn),
		Atoms: t.Settings.Atoms, Dim: t.corpus.Dim(), Samples: t.corpus.total, Ranks: t.Task.Size, Threads: t.Threads,
		SamplesCoded: int64(h.last(samplesColumn)), Seconds: h.elapsed(), Rounds: int64(h.last(roundsColumn)), BytesSent: int64(h.last(bytesColumn)),
	}
	if !t.Reports() {
		return
	}
	t.infof("stopped (%s) at %s", t.stopReason, t.status())
	if t.replaced > 0 {
		t.infof("replaced %s (dead, twin or of little use)", words.Counted(t.replaced, "atom"))
	}
	t.infof("%s", times.table(int64(h.last(samplesColumn)-h.before[samplesColumn])))
	if OutputOf(t.Out, t.Task.Rank) != "" {
		t.infof("wrote %s", t.Out)
	} else if t.Out != "" {
		t.infof("rank 0 wrote the model; with {rank} in --out every site keeps its own")
	}
}
