package job

import (
	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/images"
)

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
	*images.Counts
}

func (t *training) summarise(times timings) {
	h := &t.history
	t.Summary = TrainSummary{
		Out: t.Out, StopReason: t.stopReason, Iterations: h.iterations(), RMSE: known(t.final.corpus.RMSE), HoldoutRMSE: known(t.final.holdout.RMSE),
		Atoms: t.Settings.Atoms, Dim: t.corpus.Dim(), Samples: t.trainedOn.Total, Ranks: t.Task.Size, Threads: t.Threads,
		SamplesCoded: int64(h.last(samplesColumn)), Seconds: h.elapsed(), Rounds: int64(h.last(roundsColumn)), BytesSent: int64(h.last(bytesColumn)),
		Counts: t.corpus.counts,
	}
	if !t.Reports() {
		return
	}
	t.Infof("stopped (%s) at %s", t.stopReason, t.finalStatus())
	t.WarnOnce(t.verdict()...)
	if t.replaced > 0 {
		t.Infof("replaced %s (dead, twin or of little use)", words.Counted(t.replaced, "atom"))
	}
	t.Infof("%s", times.table(int64(h.last(samplesColumn)-h.before[samplesColumn])))
	if OutputOf(t.Out, t.Task.Rank) != "" {
		t.Infof("wrote %s", t.Out)
	} else if t.Out != "" {
		t.Infof("rank 0 wrote the model; with {rank} in <out> every site keeps its own")
	}
}
