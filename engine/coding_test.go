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
		{"fast", 4095, 64, "ormp"}, {"fast", 4096, 31, "ormp"}, {"fast", 4096, 32, "shortlist"},
		{"fast", 8192, 15, "ormp"}, {"fast", 8192, 16, "shortlist"}, {"fast", 16384, 1, "shortlist"},
		{"ksvd", 32768, 32, "omp"}, {"ksvd", 32769, 32, "shortlist"},
	} {
		s, err := engine.Settings{Preset: c.preset, Atoms: c.atoms, Coding: engine.Coding{Sparsity: c.sparsity}}.Resolve()
		if err != nil || s.Coder != c.want {
			t.Errorf("%+v: got %q, %v", c, s.Coder, err)
		}
	}
}

func TestCodesThatAreLongForTheirDimKeepORMPAsFarAsItGoes(t *testing.T) {
	for _, c := range []struct {
		atoms, dim int
		want       string
	}{{16384, 128, "shortlist"}, {16384, 127, "ormp"}, {32769, 16, "shortlist"}} {
		s, err := engine.Settings{Atoms: c.atoms, Coding: engine.Coding{Sparsity: 16}}.ResolveFor(c.dim)
		if err != nil || s.Coder != c.want {
			t.Errorf("%+v: got %q, %v", c, s.Coder, err)
		}
	}
}
