package job

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

func TestAPoorRunSaysSo(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		objectives, scores []float64
		want               string
	}{
		{[]float64{9, 7, 6, 5, 5.05, 4.95, 5, 5.04}, []float64{7, 6, 6.1}, ""},
		{[]float64{7, 6, 5, 5, 5.3, 5.6, 5.9, 6.1}, nil, "risen to 20% above"},
		{[]float64{9, 5.6, 4.4, 5.4, 4.2, 5.9, 4.7, 6.1}, nil, ""}, // mere noise
		{[]float64{nan, nan, 5, 5.2, 5.4, 5.6, 5.8, 6}, nil, "risen to 20% above"},
		{[]float64{5, 5.02, 4.99, 5.01}, nil, "no better than it began"},
		{[]float64{9, 7, 6}, []float64{7, nan, 8}, "held-out error has risen from 7 to 8"},
	} {
		run := &training{Training: &Training{}, dataRMS: 10}
		run.history.columns[rmseColumn], run.history.columns[objectiveColumn], run.history.columns[holdoutColumn] = c.objectives, c.objectives, c.scores
		if got := strings.Trim(fmt.Sprint(run.verdict()), "[]"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%v gives %q, want %q", c.objectives, got, c.want)
		}
	}
}

func TestAShortRunFromAFileIsJudged(t *testing.T) {
	for file, warns := range map[string]bool{"": false, "start.h5": true} {
		run := &training{Training: &Training{InProcess: InProcess{Init: &ckio.Model{}}}, dataRMS: 10}
		run.initFile, run.stopReason = file, "iters"
		rising := []float64{5, 5.2, 5.4, 5.6, 5.8, 6}
		run.history.columns[rmseColumn], run.history.columns[objectiveColumn] = rising, rising
		if got := fmt.Sprint(run.verdict()); strings.Contains(got, "risen to 20% above") != warns {
			t.Errorf("from %q: %s", file, got)
		}
	}
}

func TestARunThatCannotImproveSaysSoUnlessItIsAShortRefit(t *testing.T) {
	// Each sample lies beside one atom of the start, evenly to both sides.
	Y := engine.Matrix{Rows: 4, Cols: 2, Data: []float64{1, 0.25, 1, -0.25, 0.25, 1, -0.25, 1}}
	for iters, warns := range map[int]bool{3: false, longRun: true} {
		var log strings.Builder
		err := Run(t.Context(), Setup{Listener: Listener{Warn: func(w error) { fmt.Fprintln(&log, w) }}}, &Training{
			Settings: engine.Settings{Coding: engine.Coding{Sparsity: 1}, Preset: "ksvd", Iters: iters},
			Data:     Samples{Source: Y}, InProcess: InProcess{Init: &ckio.Model{Atoms: 2, Dim: 2, D: []float64{1, 0, 0, 1}}},
		})
		if err != nil || strings.Contains(log.String(), "no better than it began") != warns {
			t.Errorf("%d iterations: %v, and the log:\n%s", iters, err, log.String())
		}
	}
}
