package main

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/array/arraytest"
)

// writePhotos writes three pictures, and a model of their patches.
func (f folder) writePhotos() {
	f.check(os.MkdirAll(f.path("photos/more"), 0o777))
	for i, name := range []string{"a.png", "c.png", "more/e.png"} {
		savePNG(f.t, f.path("photos"), name, waves(41+30*i, 37+i, 9))
	}
	f.mustRun("train photos --size 4 --atoms 20 --sparsity 2 --iters 3 --out m.h5")
}

// breakPhoto adds a picture whose header is sound.
func (f folder) breakPhoto(name string) {
	f.check(os.Truncate(savePNG(f.t, f.path("photos"), name, waves(50, 50, 9)), 900))
}

// withoutCorner makes a square at the top left transparent.
func withoutCorner(m image.Image, side int) image.Image {
	cut := image.NewNRGBA(m.Bounds())
	draw.Draw(cut, cut.Rect, m, image.Point{}, draw.Src)
	draw.Draw(cut, image.Rect(0, 0, side, side), image.Transparent, image.Point{}, draw.Src)
	return cut
}

func (f folder) expectSame(name, reference string, datasets ...string) {
	f.t.Helper()
	for _, dataset := range datasets {
		got, want := f.array(name, dataset), f.array(reference, dataset)
		if len(want) == 0 || !slices.EqualFunc(got, want, func(a, b float64) bool { return a == b || a != a && b != b }) {
			f.t.Errorf("%s of %s differs from that of %s", dataset, name, reference)
		}
	}
}

func (f folder) expectSameFile(name, reference string) {
	f.t.Helper()
	got, err := os.ReadFile(f.path(name))
	f.check(err)
	want, err := os.ReadFile(f.path(reference))
	if f.check(err); !bytes.Equal(got, want) {
		f.t.Errorf("%s differs from %s", name, reference)
	}
}

var codesOfPatches = []string{"/X/indptr", "/X/indices", "/X/data", "/error", "/usage", "/patch/image", "/patch/place", "/patch/mean"}

func TestTrainOnImagesIsTrainOnTheirShards(t *testing.T) {
	f := newFolder(t)
	f.writePhotos()
	const train = " --atoms 20 --sparsity 2 --iters 3 --seed 5 "
	for i, cut := range []string{"--size 4", "--size 3,5 --count 1001 --min-std 0.1 --color", "--size 4 --stride 2 --keep-mean --count 5000"} {
		f.mustRun(fmt.Sprintf("patches photos --seed 5 --out shards%d %s", i, cut))
		f.mustRun(fmt.Sprint("train shards", i, train, "--out want.h5"))
		f.mustRun(fmt.Sprint("train photos ", cut, train, "--out got.h5 --ranks ", 1+i))
		f.expectSameBits("got.h5", "want.h5")
		if got, want := f.model("got.h5").Patch, f.model("want.h5").Patch; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("the model's patches are %v, not %v", got, want)
		}
	}
	resumable := "train photos --size 4 --atoms 20 --sparsity 2 --checkpoint ckpt --out resumed.h5 --iters "
	f.mustRun(resumable + "1 --ranks 2")
	f.mustRefuse(resumable+"3 --count 500", "--count was")
	f.mustRun(resumable+"3", "resuming")
	f.mustRun("train photos/a.png --holdout photos/more --size 4 --atoms 20 --sparsity 2 --iters 3 --out held.h5", "holding out patches")
	f.mustRun("report m.h5 --out report.html").expectNo(t, "no examples")
	f.mustRun("report m.h5 --out more.html --samples photos/more")
	f.mustRun("report m.h5 --out e.html --samples photos/more/e.png")
	if f.expectSameFile("more.html", "e.html"); bytes.Equal(f.bytesOf("more.html"), f.bytesOf("report.html")) {
		t.Error("the examples are not from --samples")
	}
	f.mustRefuse("report m.h5 --out more.html --samples shards1/shard-0000.h5", "dim 45")

	f.breakPhoto("b.png")
	f.run("train photos --size 4 --atoms 20 --sparsity 2 --iters 1 --out short.h5").expect(t, exitInput, "b.png", "1 image could not be used")
	if f.model("short.h5").Atoms != 20 {
		t.Error("the other images gave no model")
	}
}

func TestCodesOfImagesAreThoseOfOrderedShards(t *testing.T) {
	f := newFolder(t)
	f.writePhotos()
	f.breakPhoto("b.png")
	f.breakPhoto("z.png")
	f.run("patches photos --size 4 --stride 3 --ordered --out shards").expect(t, exitInput)
	for _, coding := range []string{"--threads 3", "--ranks 3 --center", "--mean-sparsity 1.5 --ranks 2", "--checkpoint ckpt --checkpoint-every 1ns --ranks 2"} {
		var got, want job.EncodeSummary
		f.mustRun("encode shards --dict m.h5 --out want.h5 --json "+coding).decode(t, &want)
		f.run("encode photos --stride 3 --dict m.h5 --out got.h5 --json "+coding).expect(t, exitInput, "b.png", "z.png", "2 images could not be used").decode(t, &got)
		f.expectSame("got.h5", "want.h5", codesOfPatches...)
		f.expectClose("the summary", []float64{got.RMSE, float64(got.Samples), float64(got.Images)}, []float64{want.RMSE, float64(want.Samples), 3}, 1e-12)
	}
	f.mustRun("decode want.h5 --dict m.h5 --out want")
	f.mustRun("decode got.h5 --dict m.h5 --out got")
	f.expectSameFile("got/more/e.png", "want/more/e.png")
	f.mustRefuse("decode got.h5 --dict m.h5 --out photos", "a.png")

	var got, want job.ScoreSummary
	f.mustRun("score shards --dict m.h5 --json").decode(t, &want)
	f.run("score photos --stride 3 --dict m.h5 --json --ranks 2").expect(t, exitInput).decode(t, &got)
	f.expectClose("the score", []float64{got.RMSE, got.RelativeError, float64(got.Samples)}, []float64{want.RMSE, want.RelativeError, float64(want.Samples)}, 1e-12)
}

func TestFeaturesAndMapsFollowFromTheCodes(t *testing.T) {
	f := newFolder(t)
	f.writePhotos()
	f.breakPhoto("b.png")
	const encode, atoms, side = "encode photos --stride 3 --dict m.h5 --precision f64 ", 20, 4
	f.run(encode+"--out codes.h5 --error-maps photos/maps --ranks 4").expect(t, exitInput)
	image, place, errors := f.array("codes.h5", "/patch/image"), f.array("codes.h5", "/patch/place"), f.array("codes.h5", "/error")
	start, index, value := f.array("codes.h5", "/X/indptr"), f.array("codes.h5", "/X/indices"), f.array("codes.h5", "/X/data")
	largest, sums, counts := make([]float64, 3*6*atoms), make([]float64, 3*6*atoms), make([]float64, 3*6)
	for i, name := range []string{"a.tif", "c.tif", "more/e.tif"} {
		info, levels := levelsOf(t, f.path("photos/maps/"+name))
		width, height := 41+30*i, 37+i
		want, covers := make([]float64, width*height), make([]float64, width*height)
		for sample := range image {
			if int(image[sample]) != i {
				continue
			}
			row, column := int(place[5*sample+3]), int(place[5*sample+4])
			for pixel := range side * side {
				at := (row+pixel/side)*width + column + pixel%side
				covers[at]++
				want[at] += (errors[sample]/side - want[at]) / covers[at]
			}
			cell := 6*i + 3*((row+side/2)*2/height) + (column+side/2)*3/width
			counts[cell]++
			for entry := int(start[sample]); entry < int(start[sample+1]); entry++ {
				at := cell*atoms + int(index[entry])
				largest[at], sums[at] = max(largest[at], math.Abs(value[entry])), sums[at]+math.Abs(value[entry])
			}
		}
		if f.expectClose(name, levels, want, 1e-7); info.Type != "float32" {
			t.Errorf("%s is %v", name, info)
		}
	}
	for at := range sums {
		sums[at] /= counts[at/atoms]
	}
	if left := slices.Concat(f.glob("photos/maps/b*"), f.glob("photos/maps/.cksvd/*/*")); left != nil {
		t.Error("left:", left)
	}
	for pool, want := range map[string][]float64{"max": largest, "mean": sums} {
		// The maps among the images are no inputs.
		pooled := encode + "--error-maps photos/maps --grid 2,3 --pool " + pool
		f.run(pooled+" --out one.h5").expect(t, exitInput, "1 image could not")
		f.expectClose(pool, f.array("one.h5", "/F"), want, 1e-14)
		f.run(pooled+" --out five.h5 --ranks 5").expect(t, exitInput)
		f.expectSame("five.h5", "one.h5", "/F")
		f.run(pooled+" --out part{rank}.h5 --ranks 2").expect(t, exitInput)
		f.expectClose("the parts", append(f.array("part0.h5", "/F"), f.array("part1.h5", "/F")...), f.array("one.h5", "/F"), 0)
	}
	f.mustRefuse("decode one.h5 --dict m.h5 --out x.npy", "pooled features")
	f.check(os.Mkdir(f.path("shards"), 0o777))
	f.writeShard("shards/y.h5", 6*atoms, gaussian(6*atoms, 1))
	f.check(os.Rename(f.path("one.h5"), f.path("shards/features.h5")))
	if described := f.mustRun("inspect shards").stdout; strings.Contains(described, "features.h5") {
		t.Error("features joined the shards of their folder:", described)
	}
	f.mustRun("train shards/features.h5 --atoms 2 --sparsity 1 --iters 1 --out of-features.h5")
}

func TestPatchesThatTouchTransparencyAreSkippedByDefault(t *testing.T) {
	f := newFolder(t)
	f.writePhotos()
	savePNG(t, f.path("photos"), "sticker.png", withoutCorner(waves(20, 20, 9), 5))
	const flags, counted = " photos --stride 4 --dict m.h5 ", "missing cells are in 4 of"
	f.mustRun("encode" + flags + "--pool mean --out want.h5 --missing skip")
	f.mustRun("encode"+flags+"--pool mean --out got.h5 --ranks 2", counted, "--missing mask")
	f.expectSame("got.h5", "want.h5", "/F")
	f.mustRun("score"+flags, counted)
	f.mustRefuse("score"+flags+"--missing refuse", "sticker.png")

	f.mustRun("train photos --size 4 --atoms 20 --sparsity 2 --iters 1 --missing mask --out m.h5")
	f.mustRun("score"+flags, "per cell present")
}

func TestAVolumeResumesOnOtherRanks(t *testing.T) {
	f := newFolder(t)
	shape, values := []int{30, 50, 60}, gaussian(30*50*60, 3)
	f.check(arraytest.Write(f.path("v.h5"), shape, values))
	f.mustRun("train v.h5 --size 2,2,3 --atoms 16 --sparsity 2 --iters 1 --count 900 --out m.h5 --ranks 2")
	for name, datasets := range map[string][]string{"": codesOfPatches, "--pool mean --grid 2,2,2": {"/F"}} {
		plain := "encode v.h5 --stride 1 --dict m.h5 --threads 1 " + name
		resumable := plain + " --checkpoint ckpt --checkpoint-every 1ns --out got.h5 --error-maps got "
		f.mustRun(plain + " --out want.h5 --error-maps want")
		f.interruptEncode(resumable+"--ranks 3", syscall.SIGUSR1).expectError(t, exitPaused, "ckpt")
		f.interruptEncode(resumable, syscall.SIGKILL)
		f.mustRefuse(strings.Replace(resumable, "--stride 1", "--stride 2", 1), "--stride was")
		values[7]++
		f.check(arraytest.Write(f.path("v.h5"), shape, values))
		f.mustRefuse(resumable, "the data was changed")
		values[7] = gaussian(8, 3)[7]
		f.check(arraytest.Write(f.path("v.h5"), shape, values))
		f.check(os.Remove(slices.MinFunc(f.glob("got/.cksvd/*/*.json"), strings.Compare)))
		f.mustRun(resumable+"--ranks 2 --checkpoint-every 1h", "resuming with", "lacks the errors").expectNo(t, "resuming with 0 ")
		f.expectSame("got.h5", "want.h5", datasets...)
		f.expectSame("got/v.h5", "want/v.h5", "/Y")
	}
}

func TestALargeImageKeepsItsSoundParts(t *testing.T) {
	f := newFolder(t)
	f.writeBytes("large", 4160, 4096, 128)
	f.mustRun("train large.npy --size 16 --count 100 --atoms 4 --sparsity 1 --iters 1 --out m.h5")
	f.writeText("large.zarr/5.0", "damaged")
	const flags, chunk = " --stride 16 --dict m.h5 --out ", 128 / 16 * 4096 / 16
	f.mustRun("encode large.npy" + flags + "whole.h5")
	f.run("encode large.zarr --ranks 2 --threads 2 --error-maps maps"+flags+"rest.h5").expect(t, exitInput, "a part of large.zarr")
	f.expectClose("the errors", f.array("rest.h5", "/error"), slices.Delete(f.array("whole.h5", "/error"), 5*chunk, 6*chunk), 0)
	f.mustRefuse("decode rest.h5 --dict m.h5 --out rebuilt", "no whole image")
	if f.glob("maps/large*") != nil {
		t.Error("it has a map")
	}
}

func TestRanksDrawOneMapSideBySide(t *testing.T) {
	f := newFolder(t)
	f.writeBytes("v", 2100, 1100, 128)
	f.mustRun("train v.npy --size 8 --count 100 --atoms 4 --sparsity 1 --iters 1 --out m.h5")
	f.mustRun("encode v.npy --stride 7 --dict m.h5 --out c.h5 --error-maps maps")
	for range 2 { // the second replaces the first
		f.mustRun("encode v.zarr --stride 7 --dict m.h5 --out c.h5 --error-maps maps --ranks 3")
	}
	_, got := levelsOf(t, f.path("maps/v.zarr"))
	_, want := levelsOf(t, f.path("maps/v.npy"))
	f.expectClose("the map", got, want, 0)
}

func TestTheImagesOfAPlateAreNamedByTheirWells(t *testing.T) {
	f := newFolder(t)
	f.writeIdentity("atoms.npy", 16)
	f.check(os.MkdirAll(f.path("plate.zarr/A"), 0o777))
	f.check(os.MkdirAll(f.path("plate.zarr/B"), 0o777))
	for _, group := range []string{"", "A", "B"} {
		f.writeText("plate.zarr/"+group+"/.zgroup", `{"zarr_format": 2}`)
		if group != "" {
			f.writeBytes(group, 8, 8, 4)
			f.check(os.Rename(f.path(group+".zarr"), f.path("plate.zarr/"+group+"/0")))
		}
	}
	f.mustRun("encode plate.zarr/*/* --size 4 --stride 4 --dict atoms.npy --sparsity 16 --out c.h5 --error-maps maps").expectNo(t, "warning")
	f.mustRun("decode c.h5 --dict atoms.npy --out back")
	for _, well := range []string{"A", "B"} {
		f.expectClose(well, f.array("back/plate/"+well+"/0.zarr", ""), f.array(well+".npy", ""), 0)
		f.expectClose("its map", f.array("maps/plate/"+well+"/0.zarr", ""), make([]float64, 64), 1e-4)
	}
}

func TestEachRankCutsItsOwnImages(t *testing.T) {
	f := newFolder(t)
	f.writePhotos()
	f.check(os.Rename(f.path("photos/more"), f.path("1")))
	f.check(os.Rename(f.path("photos"), f.path("0")))
	f.mustRun("train {rank} --size 4 --atoms 20 --sparsity 2 --iters 1 --out own.h5 --ranks 2")
	f.mustRun("encode 0 1 --stride 2 --dict m.h5 --out want.h5 --error-maps want")
	f.mustRun("encode {rank} --stride 2 --dict m.h5 --out got.h5 --error-maps got{rank} --ranks 2 --checkpoint ckpt")
	f.expectSame("got.h5", "want.h5", codesOfPatches...)
	f.expectSameFile("got1/e.tif", "want/e.tif")
}

func TestRefusalsOfJobsOnImages(t *testing.T) {
	f := newFolder(t)
	f.writePhotos()
	f.writeIdentity("bare.npy", 16)
	f.check(os.Mkdir(f.path("theirs"), 0o777))
	f.writeText("theirs/a.tif", "not ours")
	const encode = "encode photos --dict m.h5 --out c.h5 "
	for line, word := range map[string]string{
		"train photos --atoms 8 --sparsity 1 --out x.h5":                      "add --size",
		"train y.h5 --color --atoms 8 --sparsity 1 --out x.h5":                "--color is for images",
		"train photos --size 4 --atoms 8 --sparsity 1 --out photos/a.png":     "also an input",
		"encode y.h5 --dict m.h5 --out c.h5 --pool max":                       "--stride says",
		"encode photos --dict bare.npy --sparsity 1 --out c.h5 --stride 1":    "give --size",
		"encode photos --dict m.h5 --stride 1 --out c.h5 --size 2,8":          "2 x 8",
		"train photos --size 400 --atoms 8 --sparsity 1 --out x.h5":           "limit",
		"train photos --size 200 --atoms 8 --sparsity 1 --out x.h5 --iters 1": "gave no patch",
		encode:                                        "add --stride",
		encode + "--stride 1 --count 9":               "every patch",
		encode + "--stride 1 --grid 2":                "needs --pool",
		encode + "--stride 1 --pool max --grid 9999":  "limit",
		encode + "--stride 1 --error-maps theirs":     "nothing shows that cksvd wrote it",
		encode + "--stride 1 --error-maps maps{rank}": "or in neither",
	} {
		f.run(line).expect(t, exitInput, word)
	}
	if left := f.glob("[cx].h5"); left != nil {
		t.Error("a refused job wrote", left)
	}
}
