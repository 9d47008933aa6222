package engine

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/theory/planted"
)

// sorted is a long corpus of common samples, but for a thousandth of it, in one stretch, which is of a rare class.
type sorted struct {
	repeating
	rare      Matrix
	rareFirst int64
}

func (s sorted) Rows64(first int64, n int, buf []float64) []float64 {
	for i := range n {
		row, class := first+int64(i), s.Matrix
		if row >= s.rareFirst && row < s.rareFirst+s.length/1000 {
			class = s.rare
		}
		copy(buf[i*s.Cols:], class.Row(int(row%int64(class.Rows))))
	}
	return buf[:n*s.Cols]
}

func sortedCase(samples int64, place float64) (sorted, Settings) {
	common, _ := plant(planted.Model{Dim: 32, Atoms: 8, Sparsity: 2, Samples: 2003, Noise: planted.NoiseAt(12), Seed: 1})
	rare, _ := plant(planted.Model{Dim: 32, Atoms: 4, Sparsity: 2, Samples: 2003, Noise: planted.NoiseAt(24), Seed: 2})
	return sorted{repeating{common, 0, samples}, times(rare, 10), int64(place * 0.999 * float64(samples))},
		Settings{Coding: Coding{Coder: "ormp", Sparsity: 2, Precision: "f64"}, Atoms: 14}
}

func relativeError(t *testing.T, D, Y Matrix, c Coding) float64 {
	return rmseOf(t, D, Y, c) * math.Sqrt(float64(len(Y.Data))) / floats.Norm(Y.Data, 2)
}

func TestARareStretchIsLearned(t *testing.T) {
	for seed, c := range []struct {
		samples int64
		place   float64
	}{{2_600_000, 0.3}, {20_000_000, 0}, {20_000_000, 0.62}, {5_000_000_000, 1}} {
		Y, s := sortedCase(c.samples, c.place)
		s.Seed = uint64(seed)
		got := run(t, Y, s, Site{Threads: 1})
		// The class's own noise leaves 0.06, and a dictionary without it 0.8.
		if left := relativeError(t, got.D, Y.rare, s.Coding); left > 0.12 || got.trainer.Stopped() != "converged" {
			t.Errorf("%+v: %q, with %.3f of the class unexplained", c, got.trainer.Stopped(), left)
		}
	}
}

func TestAStateFromAnotherWindowMustConvergeAgain(t *testing.T) {
	Y, s := sortedCase(20_000_000, 0.5)
	s.Tol = 0.1
	state := run(t, Y, s, Site{}).trainer.State()
	if stopped := must(NewTrainer(t.Context(), Y, s, Site{Resume: state})).Stopped(); stopped != "converged" {
		t.Errorf("its own state is %q", stopped)
	}
	delete(state, "peak")
	if more := len(run(t, Y, s, Site{Resume: state}).history); more < 24 {
		t.Errorf("an earlier release's state took %d more iterations", more)
	}
}
