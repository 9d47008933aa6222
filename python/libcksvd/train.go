package main

import (
	"cmp"
	"context"
	"math"
	"time"

	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

// train is the command train, on samples in memory or in files, and with the model as its result.
type train struct {
	Samples *array
	files
	Parameters parameters
	Start      *array // the first atoms
	Threads    int
	Progress   bool // asks for news of every iteration

	// Partial learns from the samples once. It goes on from the model of Record, Recent, Start and Mean, if given.
	Partial              bool
	Record, Recent, Mean *array
}

func (t *train) run(ctx context.Context, tell func(any)) (_ any, err error) {
	training := &job.Training{}
	if t.Samples != nil {
		training.Data.Source = t.Samples.source()
	}
	if err := cmp.Or(t.Parameters.into(training), t.into(&training.Data)); err != nil {
		return nil, err
	}
	training.Data.Patch.Shape = training.Settings.PatchShape
	var learner job.Learner
	if t.Record != nil {
		if learner, err = unpack(t.Record, t.Start.matrix(), t.Mean); err != nil {
			return nil, err
		}
		learner.Recent = values[float64](t.Recent)
	} else if t.Start != nil {
		D := t.Start.matrix()
		training.Init = &ckio.Model{Atoms: D.Rows, Dim: D.Cols, D: D.Data}
	}
	setup := setupFor(t.Threads, tell)
	if began := time.Now(); t.Progress {
		setup.Listener.Iteration = func(s job.Status) {
			tell(map[string]any{
				"iteration": s.Iteration, "rmse": known(s.RMSE), "holdout_rmse": known(s.HoldoutRMSE), "seconds": time.Since(began).Seconds(),
			})
		}
	}
	learn := learner.Fit
	if t.Partial {
		learn = learner.PartialFit
	}
	if err := excused(learn(ctx, setup, training), setup); err != nil {
		return nil, err
	}
	return export(learner)
}

// known is nil for the numbers that JSON cannot hold.
func known(x float64) any {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return x
}
