package main

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/images/raster"
)

// levelsOf reads all frames of a file.
func levelsOf(t *testing.T, path string) (info raster.Info, levels []float64) {
	t.Helper()
	r, err := raster.Open(path, raster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for frame := range r.Frames {
		more := make([]float64, r.Size.Cells()*r.Channels)
		if err := r.Read(geometry.Box{Frame: frame, Size: r.Size}, more); err != nil {
			t.Fatal(err)
		}
		levels = append(levels, more...)
	}
	return r.Info, levels
}

// copyReported puts a file of the reported inputs in the folder.
func (f folder) copyReported(name, as string) {
	content, err := os.ReadFile(filepath.Join("../../io/testdata/reported", name))
	f.check(cmp.Or(err, os.MkdirAll(filepath.Dir(f.path(as)), 0o777), os.WriteFile(f.path(as), content, 0o666)))
}

// writeIdentity writes a dictionary in which a code with dim entries is exact.
func (f folder) writeIdentity(name string, dim int) {
	D := make([]float64, dim*dim)
	for k := range dim {
		D[k*dim+k] = 1
	}
	f.check(arraytest.Write(f.path(name), []int{dim, dim}, D))
}

func TestOrderedPatchesGiveTheImagesBack(t *testing.T) {
	for _, c := range []struct {
		files               string
		dim                 int
		cut, encode, decode string
	}{
		{"stride.png", 64, "--stride 5", "", ""},
		{"stride.png calibrated.tif int16.tif inverted_lut.tif bands.tif stack.tif attenuation.npy", 12, "--size 3,4 --stride 9 --ranks 3 --compression zstd", "--ranks 2 --center", "--ranks 3"},
		{"rgb.tif blue_lut.tif", 12, "--size 2 --stride 2 --color --keep-mean --shards 3", "--checkpoint saved --ranks 2", ""},
		{"rgbn.tif", 16, "--size 2 --color", "--precision f64", "--threads 3"},
		{"volume.npy", 24, "--size 2,3,4 --stride 2,2,3 --shards 2", "", "--ranks 2"},
		{"slice.npy", 10, "--size 10, --stride 7", "", ""},
	} {
		t.Run(c.files, func(t *testing.T) {
			f := newFolder(t)
			for _, name := range strings.Fields(c.files) {
				f.copyReported(name, "in/day 1/"+name)
			}
			f.writeIdentity("identity.npy", c.dim)
			f.mustRun("patches in --out p --ordered " + c.cut)
			f.mustRun(fmt.Sprintf("encode p --dict identity.npy --out codes.h5 --coder omp --sparsity %d %s", c.dim, c.encode))
			f.mustRun("decode codes.h5 --dict identity.npy --out back "+c.decode, "wrote "+words.Counted(len(strings.Fields(c.files)), "image"))
			for _, name := range strings.Fields(c.files) {
				given, want := levelsOf(t, f.path("in/day 1/"+name))
				info, got := levelsOf(t, f.path("back/day 1/"+name))
				if fmt.Sprint(info, info.Shape, info.Spacing, info.Inverted, info.Palette) != fmt.Sprint(given, given.Shape, given.Spacing, given.Inverted, given.Palette) {
					t.Errorf("%s: %v came back as %v", name, given, info)
				}
				f.expectClose(name, got, want, 1e-8)
			}
		})
	}
}

func TestCodesSayWhereEachPatchIsFrom(t *testing.T) {
	f := newFolder(t)
	a, b := waves(5, 4, 9), waves(3, 3, 9)
	savePNG(t, f.dir, "a.png", a)
	savePNG(t, f.dir, "c.png", b)
	f.check(os.Truncate(savePNG(t, f.dir, "b.png", waves(50, 50, 9)), 200))
	f.writeIdentity("identity.npy", 9)
	f.run("patches a.png b.png c.png --out p --size 3 --stride 2 --ordered --ranks 2").expect(t, exitInput, "passing over b.png", "wrote 5 patches of dim 9 from 2 images")
	f.mustRun("encode p --dict identity.npy --out codes-{rank}.h5 --sparsity 9 --coder omp --ranks 3")
	f.mustRun("encode p --dict identity.npy --out codes.h5 --sparsity 9 --coder omp")
	f.expectClose("images", f.array("codes.h5", "patch/image"), []float64{0, 0, 0, 0, 1}, 0)
	places := f.array("codes.h5", "patch/place")
	f.expectClose("places", places, []float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 0}, 0)
	var want, means []float64
	for i, m := range []*image.Gray{a, a, a, a, b} {
		var sum float64
		for cell := range 9 {
			level := float64(m.GrayAt(int(places[5*i+4])+cell%3, int(places[5*i+3])+cell/3).Y) / 255
			want, sum = append(want, level), sum+level
		}
		means = append(means, sum/9)
	}
	f.expectClose("means", f.array("codes.h5", "patch/mean"), means, 1e-6)
	for _, out := range []string{"rows.npy", "rows.h5"} {
		f.mustRun("decode codes-{rank}.h5 --dict identity.npy --ranks 2 --out " + out)
		f.expectClose(out, f.array(out, ""), want, 1e-6)
	}

	f.mustRun("encode p/shard-0001.h5 p/shard-0000.h5 --dict identity.npy --out swapped.h5 --sparsity 9 --coder omp")
	f.mustRun("decode swapped.h5 --dict identity.npy --out back")
	_, got := levelsOf(t, f.path("back/a.png"))
	_, want = levelsOf(t, f.path("a.png"))
	f.expectClose("a.png from shards out of order", got, want, 0)
	f.run("decode codes-1.h5 codes-2.h5 --dict identity.npy --out only.tif").expect(t, exitInput, "a.png, of which the codes have 3 of 4 patches", "codes-0.h5 is missing")
	_, got = levelsOf(t, f.path("only.tif"))
	_, want = levelsOf(t, f.path("c.png"))
	f.expectClose("the image that is whole", got, want, 0)

	original, _ := os.ReadFile(f.path("a.png"))
	f.writeIdentity("small.npy", 4)
	f.check(arraytest.Write(f.path("other.npy"), []int{9, 9}, gaussian(81, 1)))
	for line, word := range map[string]string{
		"decode codes.h5 --dict identity.npy --out .":             "a.png holds the data",
		"decode codes.h5 --dict identity.npy --out codes.h5":      "also an input",
		"decode codes.h5 --dict identity.npy --out one.png":       "2 images",
		"decode codes.h5 codes.h5 --dict identity.npy --out back": "twice",
		"decode codes-0.h5 --dict identity.npy --out back":        "no whole image",
		"decode codes.h5 --dict small.npy --out back":             "9 atoms",
		"decode codes.h5 --dict other.npy --out back":             "other atoms",
		"decode p/shard-0000.h5 --dict identity.npy --out back":   "not codes",
		"patches a.png --out q --size 3 --ordered --count 2":      "--count",
	} {
		f.mustRefuse(line, word)
	}
	if now, _ := os.ReadFile(f.path("a.png")); !bytes.Equal(now, original) {
		t.Error("the original has changed")
	}
}

func TestDecodeAddsEveryMean(t *testing.T) {
	f := newFolder(t)
	const rows, dim = 400, 12
	weights, whole := gaussian(2*rows, 1), make([]float64, rows*dim)
	for i := range whole { // one pattern, a level of each sample's own, and a profile that all share
		j := float64(i % dim)
		whole[i] = weights[i/dim]*math.Sin(j) + weights[rows+i/dim] + 10 + j*j/10
	}
	f.writeShard("whole.h5", dim, whole)
	f.mustRun("train whole.h5 --out m.h5 --atoms 1 --sparsity 1 --iters 10 --center --center-features --normalize --precision f64")
	f.mustRun("encode whole.h5 --dict m.h5 --out codes.h5")
	f.mustRun("decode codes.h5 --dict m.h5 --out rows-{rank}.h5 --ranks 2")
	f.expectClose("rows", append(f.array("rows-0.h5", "Y"), f.array("rows-1.h5", "Y")...), whole, 1e-4)
	f.mustRefuse("decode codes.h5 --dict m.h5 --out folder", "--ordered")

	f.mustRun("train whole.h5 --out m2.h5 --atoms 2 --sparsity 2 --iters 20 --center-features --precision f64")
	f.mustRun("train whole.h5 --out m1.h5 --atoms 1 --sparsity 1 --iters 5 --center-features")
	f.expectReportAsScore("m1.h5 m2.h5", "whole.h5 --dict m1.h5")
}

func TestDecodeFillsHoles(t *testing.T) {
	f := newFolder(t)
	whole := make([]float64, 30*40)
	for i := range whole { // every patch is a mix of two waves and a level
		whole[i] = 100 + 20*math.Sin(float64(i%40)/2+float64(i/40)/3)
	}
	holed := slices.Clone(whole)
	for i := 3; i < len(holed); i += 7 {
		holed[i] = math.NaN()
	}
	atoms := make([]float64, 3*25)
	for i := range 25 {
		phase := float64(i%5)/2 + float64(i/5)/3
		atoms[i], atoms[25+i], atoms[50+i] = 1, math.Sin(phase), math.Cos(phase)
	}
	f.check(cmp.Or(arraytest.Write(f.path("d.npy"), []int{3, 25}, atoms), arraytest.Write(f.path("holed.npy"), []int{30, 40}, holed)))
	f.mustRun("patches holed.npy --out p --size 5 --stride 3 --ordered")
	f.mustRun("encode p --dict d.npy --sparsity 3 --out codes.h5 --missing mask")
	f.mustRun("decode codes.h5 --dict d.npy --out back")
	f.expectClose("the filled image", f.array("back/holed.npy", ""), whole, 1e-3)

	f.mustRun("train p --out masked.h5 --atoms 3 --sparsity 3 --iters 3 --missing mask")
	if r := f.mustRun("report masked.h5 --out page.html"); strings.Contains(r.stderr, "no examples") {
		t.Error(r.stderr)
	}
}

func TestBlocksKeepTheirShape(t *testing.T) {
	f := newFolder(t)
	volume, sizes := make([]float64, 4*64*64), gaussian(16, 1)
	for i := range volume { // every block is one cosine in depth, which is no atom of the DCT of 8 × 8
		volume[i] = sizes[i%64/4] * math.Cos(math.Pi/4*float64(i/(64*64)))
	}
	f.check(arraytest.Write(f.path("volume.npy"), []int{4, 64, 64}, volume))
	f.mustRun("patches volume.npy --out p --size 4,4,4 --stride 4", "wrote 256 patches of dim 64 from 1 image")
	f.mustRun("train p --out m.h5 --atoms 64 --sparsity 1 --iters 1 --init dct --picture atoms.png")
	if first := f.model("m.h5").History.RMSE[0]; first > 1e-5 {
		t.Errorf("the starting atoms leave an error of %g", first)
	}
	for _, file := range []string{"p/shard-0000.h5", "m.h5"} {
		if described := f.mustRun("inspect --json " + file).stdout; !regexp.MustCompile(`"format_version": ?2`).MatchString(described) {
			t.Errorf("readers of version 1 would take a block for a square: %s", described)
		}
	}
	if shape := f.model("m.h5").Patch.Shape; !slices.Equal(shape, []int{4, 4, 4, 1}) {
		t.Errorf("the model has the shape %v", shape)
	}
}

// The samples hold a volume of 3 × 4 × 5 that counts up from 0, as blocks of 2 × 2 × 2.
func TestOrderedBlocksOfVersion2StillOpen(t *testing.T) {
	f := newFolder(t)
	f.check(os.CopyFS(f.path("old"), os.DirFS("../../io/testdata/version2")))
	f.mustRun("encode old/blocks.h5 --dict old/blocks-model.h5 --out codes.h5")
	want := make([]float64, 60)
	for i := range want {
		want[i] = float64(i)
	}
	for _, codes := range []string{"old/blocks-codes.h5", "codes.h5"} {
		f.mustRun("decode " + codes + " --dict old/blocks-model.h5 --out back")
		f.expectClose(codes, f.array("back/count.npy", ""), want, 0)
	}
}

// The samples hold a picture of 4 × 6 that counts up from 0 in 12 bits, as patches of 2 × 2.
func TestFilesOfVersion3StillOpen(t *testing.T) {
	f := newFolder(t)
	f.check(os.CopyFS(f.path("old"), os.DirFS("../../io/testdata/version3")))
	f.writeIdentity("atoms.npy", 4)
	f.mustRun("encode old/bits12.h5 --dict atoms.npy --sparsity 4 --out codes.h5")
	want := make([]float64, 24)
	for i := range want {
		want[i] = float64(i)
	}
	for _, codes := range []string{"old/bits12-codes.h5", "codes.h5"} {
		f.mustRun("decode " + codes + " --dict atoms.npy --out back")
		_, got := f.levelsOf("back/count.tif")
		f.expectClose(codes, got, want, 0)
	}
	f.expectClose("the features", f.array("old/features.h5", "/F"), []float64{3.5 / 4095, 2.5 / 4095, 2.5 / 4095, 3.5 / 4095}, 1e-9)
	f.mustRefuse("decode old/features.h5 --dict atoms.npy --out rows.npy", "pooled features")
}

func TestWhatAnEarlierReleaseWouldMisreadHasVersion3(t *testing.T) {
	f := meaningFolder(t)
	f.writeBytes("v", 8, 8, 4)
	f.writeIdentity("atoms.npy", 16)
	const cut, coding = " --size 4 --stride 4 ", " --dict atoms.npy --sparsity 1 --missing skip "
	expect := func(line, out string, want int64) {
		f.mustRun(line)
		if found, err := ckio.Inspect(t.Context(), f.path(out), ckio.Options{Threads: 1, KeepMissing: true}); err != nil || found.FormatVersion != want {
			t.Errorf("%s: not version %d, but %+v, %v", line, want, found, err)
		}
	}
	for name, version := range map[string]int64{
		"bits12.tif": 3, "internal_mask.tif": 3, "ilastik_txyzc.h5": 3, "v.zarr": 3, "v.npy": 1, "profile.png": 1, "channels.tif": 1, "geo_rgb.tif": 1, "spaced.h5": 1,
	} {
		expect("patches "+name+cut+"--ordered --out p", "p/shard-0000.h5", version)
		expect("encode p"+coding+"--out c.h5", "c.h5", version)
	}
	expect("patches bits12.tif"+cut+"--out p", "p/shard-0000.h5", 1)
	expect("encode scratched.png bits12.tif"+cut+coding+"--ranks 2 --out c.h5", "c.h5", 3)
	expect("encode scratched.png"+cut+coding+"--pool max --out c.h5", "c.h5", 3)
}

func TestReportedInputsOfPatches(t *testing.T) {
	f := newFolder(t)
	for name, want := range map[string]float64{
		"blue_lut.tif": 1559304.0 / 255, "inverted_lut.tif": 1559304.0 / 255, "slice.npy": 4564197.0 / 65535, "bigtiff.tif": 4564197.0 / 65535,
		"float32.tif": 292.66740227, "int16.tif": 989781, "stack.tif": 22815144.0 / 65535, "description.tif": 7288787.0 / 65535,
		"rgbn.tif": 29155148.0 / 65535, "bands.tif": 36443935.0 / 65535, "hounsfield.npy": -1321364.24581,
	} {
		f.copyReported(name, name)
		f.mustRun("patches " + name + " --out p --size 2 --stride 2 --keep-mean")
		var sum float64
		for _, v := range f.array("p/shard-0000.h5", "Y") {
			sum += v
		}
		if math.Abs(sum/want-1) > 1e-6 {
			t.Errorf("the patches of %s sum to %g, not %g", name, sum, want)
		}
	}
	f.mustRun("patches slice.npy --out p --stride 8", "wrote 64 patches")
}
