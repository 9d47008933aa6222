package plan

import (
	"testing"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/cost"
)

func TestCalibrationTakesAnyShape(t *testing.T) {
	for _, shape := range [][3]int{{1, 1, 1}, {3, 50, 3}, {40, 2, 30}} {
		settings, err := engine.Settings{Atoms: shape[0], Coding: engine.Coding{Sparsity: shape[2]}}.Resolve()
		if err != nil {
			t.Fatal(err)
		}
		w, err := calibrate(t.Context(), cost.Job{Settings: settings, Dim: shape[1]})
		if err != nil || !(w.Sample > 0 && w.Gram > 0 && w.Atoms > 0) {
			t.Errorf("atoms, dim and sparsity %v: %+v, %v", shape, w, err)
		}
	}
}
