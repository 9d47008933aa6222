package engine_test

import (
	"testing"

	"example.com/cksvd/engine"
)

func TestTheDefaultCoderGoesByAtomsAndSparsity(t *testing.T) {
	for _, c := range []struct {
		preset          string
		atoms, sparsity int
		want            string
	}{
		{"fast", 8191, 64, "ormp"}, {"fast", 8192, 15, "ormp"}, {"fast", 8192, 16, "shortlist"}, {"fast", 16384, 1, "shortlist"},
		{"ksvd", 32768, 32, "omp"}, {"ksvd", 32769, 32, "shortlist"},
	} {
		s, err := engine.Settings{Preset: c.preset, Atoms: c.atoms, Coding: engine.Coding{Sparsity: c.sparsity}}.Resolve()
		if err != nil || s.Coder != c.want {
			t.Errorf("%+v: got %q, %v", c, s.Coder, err)
		}
	}
}
