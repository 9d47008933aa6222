package main

import (
	"context"
	"log/slog"
	"math"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

// train is the command train, on samples in memory and with the model as its result.
type train struct {
	Samples  *array
	Settings engine.Settings
	Start    *array // the first atoms
	Seconds  float64
	Threads  int
	// NoIterations makes the start itself the model.
	NoIterations bool
	// Progress asks for news of every iteration.
	Progress bool
}

func (t *train) run(ctx context.Context, tell func(any)) (any, error) {
	training := &job.Training{
		Settings: t.Settings, NoIterations: t.NoIterations, MaxTime: time.Duration(t.Seconds * float64(time.Second)),
		Data: job.Samples{Source: t.Samples.source(), Patch: ckio.PatchInfo{Shape: t.Settings.PatchShape}},
	}
	if t.Start != nil {
		D := t.Start.matrix()
		training.Init = &ckio.Model{Atoms: D.Rows, Dim: D.Cols, D: D.Data}
	}
	if began := time.Now(); t.Progress {
		training.Progress = func(s job.Status) {
			tell(map[string]any{
				"iteration": s.Iteration, "rmse": known(s.RMSE), "holdout_rmse": known(s.HoldoutRMSE), "seconds": time.Since(began).Seconds(),
			})
		}
	}
	threads := threadsOrDefault(t.Threads)
	if err := job.Run(ctx, job.Setup{Threads: threads, Log: slog.New(newsHandler{tell})}, training); err != nil {
		return nil, err
	}
	return export(training.Model)
}

// known is nil for the numbers that JSON cannot hold.
func known(x float64) any {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return x
}

// A newsHandler passes a job's warnings on.
type newsHandler struct{ tell func(any) }

func (newsHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (h newsHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h newsHandler) WithGroup(string) slog.Handler                  { return h }

func (h newsHandler) Handle(_ context.Context, record slog.Record) error {
	h.tell(map[string]string{"warning": record.Message})
	return nil
}
