package main

import (
	"context"
	"math"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

// train is the command train, on samples in memory and with the model as its result.
type train struct {
	Samples                   *array
	Settings                  engine.Settings
	Start                     *array // the first atoms
	CenterFeatures, Normalize bool
	Threads                   int
	Progress                  bool // asks for news of every iteration

	Iters                      *int
	Tol, Seconds, HoldoutShare float64

	// Partial makes one pass in the place of those. It goes on from the model of Record, Start and Mean, if given.
	Partial      bool
	Record, Mean *array
}

func (t *train) run(ctx context.Context, tell func(any)) (any, error) {
	training := &job.Training{
		Settings: t.Settings, Preprocessing: job.Preprocessing{CenterFeatures: t.CenterFeatures, Normalize: t.Normalize}, HoldoutShare: t.HoldoutShare,
		Data:    job.Samples{Source: t.Samples.source(), Patch: ckio.PatchInfo{Shape: t.Settings.PatchShape}},
		MaxTime: time.Duration(t.Seconds * float64(time.Second)),
	}
	if training.Settings.Tol = t.Tol; t.Iters != nil {
		training.Settings.Iters, training.NoIterations = *t.Iters, *t.Iters == 0
	}
	if t.Start != nil {
		D := t.Start.matrix()
		training.Init = &ckio.Model{Atoms: D.Rows, Dim: D.Cols, D: D.Data}
	}
	setup := job.Setup{Threads: threadsOrDefault(t.Threads), Listener: job.Listener{Warn: func(w error) { tell(map[string]string{"warning": w.Error()}) }}}
	// The job checks this too, but not as an error of its own kind.
	if s, err := t.Settings.Resolve(); err == nil {
		if err := job.CheckGramFits(s.Coding, s.Atoms, training.Data.Source.Dim(), setup.Threads, 1); err != nil {
			return nil, memoryError{err}
		}
	}
	var earlier record
	if t.Record != nil {
		var err error
		if earlier, err = t.goOn(ctx, setup, training); err != nil {
			return nil, err
		}
	}
	if t.Partial {
		planPass(training, earlier)
	}
	if began := time.Now(); t.Progress {
		setup.Listener.Iteration = func(s job.Status) {
			tell(map[string]any{
				"iteration": s.Iteration, "rmse": known(s.RMSE), "holdout_rmse": known(s.HoldoutRMSE), "seconds": time.Since(began).Seconds(),
			})
		}
	}
	if err := job.Run(ctx, setup, training); err != nil {
		return nil, err
	}
	if t.Partial {
		training.Model.Config = withoutPlan(training.Model.Config)
	}
	steps := len(training.Model.History.RMSE)
	return export(record{
		Model: *training.Model, Iterations: earlier.Iterations + steps,
		State: training.State, Steps: earlier.Steps + steps, Digest: digestOf(training.Model.D),
	})
}

// known is nil for the numbers that JSON cannot hold.
func known(x float64) any {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return x
}
