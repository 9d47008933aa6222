package raster

import (
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/store/storetest"
)

func python(t *testing.T, script string, args ...string) {
	t.Helper()
	output, err := exec.Command(cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3"), append([]string{"-B", "testdata/" + script}, args...)...).CombinedOutput()
	lacks := strings.Contains(string(output), "ModuleNotFoundError") || strings.Contains(string(output), "directory: 'tiffcp'") || len(output) == 0
	if err != nil && lacks && os.Getenv("CI") == "" {
		t.Skipf("%v\n%s", err, output)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func mustOpen(t *testing.T, path string) *Raster {
	t.Helper()
	r, err := Open(path, Options{Patch: geometry.Size{1, 8, 8}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func mustRead(t *testing.T, r *Raster, b geometry.Box) []float64 {
	t.Helper()
	values := make([]float64, b.Size.Cells()*r.Channels)
	if err := r.Read(b, values); err != nil {
		t.Fatal(err)
	}
	return values
}

func same(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) })
}

// tiling cuts every frame into boxes of one random size, in random order.
func tiling(i Info, random *rand.Rand) (boxes []geometry.Box) {
	step := geometry.Size{1 + random.IntN(i.Size[0]), 1 + random.IntN(i.Size[1]), 1 + random.IntN(i.Size[2])}
	for frame := range i.Frames {
		for z := 0; z < i.Size[0]; z += step[0] {
			for y := 0; y < i.Size[1]; y += step[1] {
				for x := 0; x < i.Size[2]; x += step[2] {
					boxes = append(boxes, geometry.Box{Frame: frame, At: [3]int{z, y, x}, Size: geometry.Size{min(step[0], i.Size[0]-z), min(step[1], i.Size[1]-y), min(step[2], i.Size[2]-x)}})
				}
			}
		}
	}
	random.Shuffle(len(boxes), func(a, b int) { boxes[a], boxes[b] = boxes[b], boxes[a] })
	return boxes
}

// copyTo goes through JSON, as the description in ordered shards does.
func copyTo(t *testing.T, path string, r *Raster, o Output) (warnings string) {
	t.Helper()
	var like Info
	if text, err := json.Marshal(r.Info); err != nil || json.Unmarshal(text, &like) != nil {
		t.Fatal(string(text), err)
	}
	o.Source, o.Warn = r, func(loss error) { warnings += loss.Error() + "\n" }
	w, err := Create(storetest.At(path), like, o)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Abort()
	for _, b := range tiling(r.Info, rand.New(rand.NewPCG(uint64(len(filepath.Base(path))), 2))) {
		err = cmp.Or(err, w.Write(b, mustRead(t, r, b)))
	}
	if err := cmp.Or(err, w.Commit()); err != nil {
		t.Fatal(err)
	}
	return warnings
}

// expectValues compares boxes with the plain indexing of frames × depth × rows × columns × channels.
func expectValues(t *testing.T, r *Raster, shape []int, want []float64) {
	t.Helper()
	if got := slices.Concat([]int{r.Frames}, r.Size[:], []int{r.Channels}); !slices.Equal(got, shape) {
		t.Fatalf("%s is %v, not %v", r.Path, got, shape)
	}
	for _, b := range tiling(r.Info, rand.New(rand.NewPCG(uint64(len(want)), 1))) {
		var part []float64
		for z := range b.Size[0] {
			for y := range b.Size[1] {
				pixel := ((b.Frame*shape[1]+b.At[0]+z)*shape[2]+b.At[1]+y)*shape[3] + b.At[2]
				part = append(part, want[pixel*shape[4]:][:b.Size[2]*shape[4]]...)
			}
		}
		if !same(mustRead(t, r, b), part) {
			t.Fatalf("%s: the box %v has other values", r.Path, b)
		}
	}
}

// wanted reads the array of frames × depth × rows × columns × channels that a file should be.
func wanted(t *testing.T, path string) ([]int, []float64) {
	truth := mustOpen(t, path)
	var shape []int
	for _, side := range truth.Shape {
		shape = append(shape, int(side))
	}
	whole, err := truth.Array.NewReader("")
	if err != nil {
		t.Fatal(err)
	}
	defer whole.Close()
	want := make([]float64, truth.cells())
	if err := whole.Read(array.Whole(truth.Shape), want, array.Strides(truth.Shape)); err != nil {
		t.Fatal(err)
	}
	return shape, want
}

func TestEveryKindIsReadAndWrittenBack(t *testing.T) {
	dir := t.TempDir()
	python(t, "kinds.py", "make", dir)
	wants, _ := filepath.Glob(filepath.Join(dir, "*.want.npy"))
	if err := os.Mkdir(filepath.Join(dir, "copy"), 0o777); err != nil || len(wants) < 70 {
		t.Fatal(len(wants), err)
	}
	for _, path := range wants {
		name := strings.TrimSuffix(filepath.Base(path), ".want.npy")
		t.Run(name, func(t *testing.T) {
			shape, want := wanted(t, path)
			r, copied := mustOpen(t, filepath.Join(dir, name)), filepath.Join(dir, "copy", name)
			expectValues(t, r, shape, want)
			if warnings := copyTo(t, copied, r, Output{}); (warnings != "") != (name == "twelve.tif" || name == "appended.tif") {
				t.Error(warnings)
			}
			again := mustOpen(t, copied)
			if expectValues(t, again, shape, want); again.Spacing != r.Spacing || again.Unit != r.Unit {
				t.Errorf("the pixel size %v %s became %v %s", r.Spacing, r.Unit, again.Spacing, again.Unit)
			}
			if other := map[bool]string{true: "other.tif", false: "other.h5"}[r.IsArray()]; !r.Guessed || r.Channels == 1 {
				other = filepath.Join(t.TempDir(), other)
				copyTo(t, other, r, Output{})
				expectValues(t, mustOpen(t, other), shape, want)
			}
		})
	}
	python(t, "kinds.py", "check", dir)
	for name, want := range map[string][3]float64{"imagej.tif": {0.5, 0.125, 0.125}, "z.ome.tif": {0.5, 0.1, 0.1}, "chunks.h5": {2, 0.25, 0.25}} {
		if r := mustOpen(t, filepath.Join(dir, name)); r.Spacing != want || array.Metres(r.Unit) != 1e-6 {
			t.Errorf("%s has pixels of %v %s", name, r.Spacing, r.Unit)
		}
	}
}
