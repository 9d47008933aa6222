package job

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
)

func TestTheLogTellsHowARunStands(t *testing.T) {
	var seen []Status
	training := &Training{
		Settings: engine.Settings{Coding: engine.Coding{Sparsity: 3}, Preset: "ksvd", Atoms: 16, Iters: 7},
		Data:     Samples{Source: gaussian(1)}, InProcess: InProcess{Holdout: Samples{Source: gaussian(2)}},
	}
	mustRun(t, training, func(s Status) { seen = append(seen, s) })
	scores, norm := training.Model.History.HoldoutRMSE, floats.Norm(gaussian(1).Data, 2)
	for i, s := range seen {
		line, isNew := s.String(), !math.IsNaN(scores[i])
		if strings.Contains(line, " at iteration ") == isNew || math.IsNaN(s.HoldoutRMSE) == isNew || s.LastHoldout != scores[s.HoldoutIteration-1] {
			t.Errorf("with the scores %v: %s", scores, line)
		}
		share := fmt.Sprintf("(%.3g%% of the norm), %.3g non-zeros a sample", 100*s.RMSE*math.Sqrt(600*12)/norm, s.NonZeros)
		if !strings.Contains(line, share) || !(s.NonZeros > 2.9 && s.NonZeros < 3.001) || strings.HasSuffix(line, " left") != (i < 6) {
			t.Errorf("want %s and the time left: %s", share, line)
		}
	}
	if len(seen) != 7 || !math.IsNaN(scores[4]) {
		t.Errorf("%d reports, and the scores %v", len(seen), scores)
	}
}
