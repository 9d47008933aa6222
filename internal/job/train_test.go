package job

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
)

func gaussian(seed uint64) engine.Matrix {
	const rows, cols = 600, 12
	random := rand.New(rand.NewPCG(seed, 0))
	Y := engine.Matrix{Rows: rows, Cols: cols, Data: make([]float64, rows*cols)}
	for i := range Y.Data {
		Y.Data[i] = random.NormFloat64()
	}
	return Y
}

func mustRun(t *testing.T, job Job, watch func(Status)) {
	t.Helper()
	if err := Run(t.Context(), Setup{Threads: 2, Listener: Listener{Iteration: watch}}, job); err != nil {
		t.Fatal(err)
	}
}

func TestAWholeJobPausesAndResumesInProcess(t *testing.T) {
	data := Samples{Source: gaussian(1)}
	for _, preset := range []string{"fast", "ksvd", "paper"} {
		t.Run(preset, func(t *testing.T) {
			dir := t.TempDir()
			training := func(iters int, checkpoint string) *Training {
				return &Training{
					Settings: engine.Settings{Coding: engine.Coding{Sparsity: 3}, Preset: preset, Atoms: 16, Iters: iters},
					Data:     data, Checkpointing: Checkpointing{Checkpoint: checkpoint},
				}
			}
			ctx, pause := context.WithCancel(t.Context())
			defer pause()
			paused, reached := training(1e9, dir), 0
			watch := func(s Status) {
				if reached = s.Iteration; reached == 3 {
					pause()
				}
			}
			if err := Run(ctx, Setup{Listener: Listener{Iteration: watch}}, paused); !errors.Is(err, ErrPaused) {
				t.Fatalf("got %v, want a pause", err)
			}

			resumed, unbroken, first := training(reached+3, dir), training(reached+3, ""), 0
			mustRun(t, resumed, func(s Status) { first = cmp.Or(first, s.Iteration) })
			mustRun(t, unbroken, nil)
			if first <= reached || !slices.Equal(resumed.Model.D, unbroken.Model.D) || !slices.Equal(resumed.Model.History.RMSE, unbroken.Model.History.RMSE) {
				t.Errorf("resumed at iteration %d, the errors are %v, want %v", first, resumed.Model.History.RMSE, unbroken.Model.History.RMSE)
			}

			fit, err := Transform{Samples: data.Source, Model: resumed.Model}.Run(t.Context(), Setup{})
			if err != nil || fit.NonZeros != 3*600 || !(rmse(fit) < resumed.Model.History.RMSE[0]) {
				t.Errorf("got %+v, %v", fit, err)
			}
		})
	}
}

func TestADigestThatIsCutShortIsNotKept(t *testing.T) {
	paused, pause := context.WithCancel(t.Context())
	pause()
	r := &Rank{Threads: 1, watch: newStopwatch(time.Now(), 0, func() time.Duration { return 0 })}
	id := identity{}
	if err := r.identifyData(paused, id, &corpus{Part: samples.Part{Source: gaussian(1), Total: 600}}); err == nil || len(id) > 0 {
		t.Errorf("got %v, %v", id, err)
	}
}

func TestASettingThatACheckpointLacksMustBeOff(t *testing.T) {
	saved := identity{"--atoms": "16", "the data": "600 x 12"}
	for value, want := range map[string]string{"false": "", "0": "", "": "", "true": "--new was not set and is now true", "0.5": "--new was not set and is now 0.5"} {
		now := saved.with(map[string]any{"--new": value})
		if got := strings.Join(now.changesFrom(saved), ", "); got != want {
			t.Errorf("with %q: got %q, want %q", value, got, want)
		}
		if back := saved.changesFrom(now); (back == nil) != (want == "") {
			t.Errorf("a checkpoint with the unknown setting %q gives %v", value, back)
		}
	}
}
