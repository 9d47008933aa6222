package main

import (
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/array/arraytest"
)

// waves is a gray picture of crossing stripes, with noise.
func waves(width, height int, sigma float64) *image.Gray {
	m, random := image.NewGray(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(uint64(width), 1))
	for i := range m.Pix {
		x, y := float64(i%width), float64(i/width)
		m.Pix[i] = uint8(min(max(128.5+50*math.Sin(x/2+y/5)+40*math.Cos(y/3)+sigma*random.NormFloat64(), 0), 255))
	}
	return m
}

func savePNG(t *testing.T, dir, name string, m image.Image) string {
	t.Helper()
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := png.Encode(file, m); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

// patchesIn returns the values of all shards in a folder, which must hold nothing else.
func patchesIn(t *testing.T, dir string, shards int) (values []float64) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	if len(entries) != shards {
		t.Fatalf("%s holds %v", dir, entries)
	}
	for _, entry := range entries {
		_, more, err := arraytest.Read(filepath.Join(dir, entry.Name()), "Y")
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, more...)
	}
	return values
}

func TestPatchesOfTinyAndBrokenImages(t *testing.T) {
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "new", "shards")
	savePNG(t, dir, "eight.png", waves(8, 8, 0))
	savePNG(t, dir, "nine.PNG", waves(9, 9, 0))
	savePNG(t, dir, "one.png", waves(1, 1, 0))
	if err := os.Truncate(savePNG(t, dir, "cut.png", waves(50, 50, 9)), 200); err != nil {
		t.Fatal(err)
	}
	var summary struct {
		Patches, Images int
		PassedOver      int `json:"passed_over"`
	}
	run(t, "patches", dir, "--out", out, "--size", "8", "--count", "50", "--json").expect(t, exitInput, "one.png", "cut.png", "only 5 of the 50").decode(t, &summary)
	if values := patchesIn(t, out, 1); len(values) != 5*64 || summary.Patches != 5 || summary.Images != 2 || summary.PassedOver != 2 {
		t.Errorf("%d values, and the summary %+v", len(values), summary)
	}
}

func TestPatchesDependOnNoLayout(t *testing.T) {
	dir := t.TempDir()
	for i, name := range []string{"a.png", "b.png", "c.png", "d.png"} {
		savePNG(t, dir, name, waves(30+i, 40, 5))
	}
	var want []float64
	for shards, flags := range map[int][]string{
		1: {"--threads", "1"},
		2: {"--shards", "2", "--ranks", "5", "--compression", "zstd"},
		3: {"--ranks", "3"},
		7: {"--shards", "7", "--ranks", "2", "--compression", "gzip"},
	} {
		out := t.TempDir()
		mustRun(t, append([]string{"patches", dir, "--out", out, "--count", "1000"}, flags...)...)
		got := patchesIn(t, out, shards)
		if len(got) != 1000*64 || want != nil && !slices.Equal(got, want) {
			t.Errorf("%v gives another corpus, of %d values", flags, len(got))
		}
		want = got
	}
}

func TestTheModelInheritsThePatchShape(t *testing.T) {
	dir := t.TempDir()
	shards, path := filepath.Join(dir, "shards"), filepath.Join(dir, "model.h5")
	mustRun(t, "patches", savePNG(t, dir, "a.png", waves(40, 40, 3)), "--out", shards, "--size", "5", "--stride", "2", "--color", "--min-std", "0.01")
	mustRun(t, "train", shards, "--out", path, "--atoms", "9", "--sparsity", "2", "--iters", "2")
	model, err := ckio.ReadModel(path)
	if want := (ckio.PatchInfo{Shape: []int{5, 5, 3}, MeanRemoved: true, Stride: 2, MinStd: 0.01}); err != nil || !reflect.DeepEqual(model.Patch, want) {
		t.Errorf("got %+v, %v", model, err)
	}
}

func TestPatchesRefusals(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	photo := savePNG(t, dir, "a.png", waves(20, 20, 0))
	mustRun(t, "patches", photo, "--out", out, "--shards", "2")
	before := patchesIn(t, out, 2)
	for word, args := range map[string][]string{
		"shard-0001.h5":      {photo},
		"missing.png":        {photo, filepath.Join(dir, "missing.png"), "--shards", "2"},
		"no PNG":             {t.TempDir(), "--ranks", "2"},
		"smaller than 21":    {photo, "--size", "21", "--shards", "2"},
		"standard deviation": {photo, "--min-std", "0.5", "--ranks", "2"},
		"limit of 256":       {photo, "--size", "100000"},
		"--min-std":          {photo, "--min-std", "NaN"},
	} {
		mustRefuse(t, append([]string{"patches", "--out", out}, args...), word)
	}
	if !slices.Equal(patchesIn(t, out, 2), before) {
		t.Error("a refused run changed the shards")
	}
}
