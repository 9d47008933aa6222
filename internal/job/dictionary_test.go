package job

import (
	"testing"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// Python's transform and save name the preset, and must come to the coder that fit took.
func TestAPresetCodesWithTheCoderThatItTrainsWith(t *testing.T) {
	for _, c := range []struct {
		atoms, dim, sparsity int
		want                 string
	}{{4096, 256, 32, "shortlist"}, {4096, 256, 8, "ormp"}, {16384, 64, 8, "shortlist"}, {16384, 64, 32, "ormp"}} {
		o := Overrides{Preset: "fast", Coding: engine.Coding{Sparsity: c.sparsity}}
		d, err := readDictionary("", &ckio.Model{Atoms: c.atoms, Dim: c.dim}, o)
		if err != nil {
			t.Fatal(err)
		}
		if d.Coder != c.want {
			t.Errorf("%+v: got %q", c, d.Coder)
		}
	}
}
