package raster

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cksvd/io/array"
)

var (
	seed  = flag.Int("seed", 1, "of the drawn files")
	draws = flag.Int("draws", 8, "of each kind of file")
)

func TestDrawnFilesMeanWhatTheySay(t *testing.T) {
	dir := t.TempDir()
	python(t, "drawn.py", "make", dir, fmt.Sprint(*seed), fmt.Sprint(*draws))
	var cases []struct {
		Name, Axes, Refusal string
		Spacing             [3]float64 // in micrometres
	}
	text, err := os.ReadFile(filepath.Join(dir, "cases.json"))
	if err := cmp.Or(err, json.Unmarshal(text, &cases), os.Mkdir(filepath.Join(dir, "copy"), 0o777)); err != nil || len(cases) < *draws {
		t.Fatal(len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			path := filepath.Join(dir, c.Name)
			r, err := Open(path, Options{})
			if c.Refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.Refusal) || !strings.Contains(err.Error(), "--axes") {
					t.Fatalf("got %v, want a refusal of %s", err, c.Refusal)
				}
				r, err = Open(path, Options{Naming: Naming{Letters(c.Axes)}})
			}
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			if r.Named != c.Axes || r.Guessed {
				t.Errorf("the axes are %s (by a guess: %t), not %s", r.Named, r.Guessed, c.Axes)
			}
			shape, want := wanted(t, path+".want.npy")
			for _, ending := range []string{"", ".tif", ".ome.tif", ".h5"} {
				got := r
				if copied := filepath.Join(dir, "copy", c.Name+ending); ending != "" {
					copyTo(t, copied, r, Output{})
					got = mustOpen(t, copied)
				}
				expectValues(t, got, shape, want)
				for axis, size := range c.Spacing {
					if math.Abs(array.Convert(got.Spacing[axis], got.Unit, "µm")-size) > 1e-6 {
						t.Errorf("%s has pixels of %v %s", got.Path, got.Spacing, got.Unit)
					}
				}
			}
		})
	}
	if !t.Failed() {
		python(t, "drawn.py", "check", dir)
	}
}

func TestUnlikeImagesAreEachTheirOwn(t *testing.T) {
	dir := t.TempDir()
	python(t, "drawn.py", "unlike", dir)
	path := filepath.Join(dir, "unlike.ome.tif")
	if _, err := Open(path, Options{}); err == nil || !strings.Contains(err.Error(), "3 images") {
		t.Errorf("got %v", err)
	}
	for i, axes := range []string{"ZYX", "CYX", "TYXC"} {
		r, err := Open(path, Options{Dataset: fmt.Sprint(i + 1)})
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		copied := filepath.Join(dir, "copy.ome.tif")
		warnings := copyTo(t, copied, r, Output{})
		shape, want := wanted(t, filepath.Join(dir, fmt.Sprint(i, ".want.npy")))
		got := mustOpen(t, copied)
		if expectValues(t, got, shape, want); got.Named != axes || !strings.Contains(warnings, "OME's description") {
			t.Errorf("image %d came back as %s, with the warning %q", i+1, got.Named, warnings)
		}
	}
}
