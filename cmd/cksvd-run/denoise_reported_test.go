package main

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/raster"
)

// levelsOf reads a file of one frame.
func (f folder) levelsOf(name string) (raster.Info, []float64) {
	f.t.Helper()
	r, err := raster.Open(f.path(name), raster.Options{})
	f.check(err)
	defer r.Close()
	levels := make([]float64, r.Size.Cells()*r.Channels)
	f.check(r.Read(geometry.Box{Size: r.Size}, levels))
	return r.Info, levels
}

func reportedImages(t *testing.T) folder {
	f := newFolder(t)
	f.check(os.CopyFS(f.path("in"), os.DirFS("../../io/testdata/reported")))
	return f
}

func TestDenoiseWritesWhatCameIn(t *testing.T) {
	f := reportedImages(t)
	for name, want := range map[string]struct {
		kind raster.Type
		size []int64
		sum  float64
	}{
		"attenuation.npy": {"float32", []int64{128, 128}, 4.7589}, "hounsfield.npy": {"float32", []int64{128, 128}, -1321364},
		"blue_lut.tif": {"uint8", []int64{128, 128}, 1559304}, "inverted_lut.tif": {"uint8", []int64{128, 128}, 1559304},
		"rgb.tif": {"uint8", []int64{64, 64, 3}, 1166755}, "calibrated.tif": {"uint16", []int64{64, 64}, 4566197},
		"float32.tif": {"float32", []int64{64, 64}, 292.67}, "int16.tif": {"int16", []int64{64, 64}, 989781},
		"bigtiff.tif": {"uint16", []int64{64, 64}, 4564197}, "stack.tif": {"uint16", []int64{5, 64, 64}, 22815144},
		"description.tif": {"uint16", []int64{50, 70}, 7288787}, "rgbn.tif": {"uint16", []int64{50, 70, 4}, 29155148},
		"bands.tif": {"uint16", []int64{50, 70, 5}, 36443935},
	} {
		f.mustRun("denoise in/" + name + " --out o.tif --size 4") // small patches learn quickly
		in, noisy := f.levelsOf("in/" + name)
		out, clean := f.levelsOf("o.tif")
		if sum := floats.Sum(clean); out.Type != want.kind || !slices.Equal(out.Shape, want.size) || math.Abs(sum/want.sum-1) > 0.01 || slices.Equal(noisy, clean) {
			t.Errorf("%s came back as %v %s with a sum of %g, or unchanged", name, out.Shape, out.Type, sum)
		}
		if out.Alpha || out.Inverted != in.Inverted || !in.IsArray() && out.Spacing != in.Spacing || name == "calibrated.tif" && out.Spacing[2] != 0.125 {
			t.Errorf("%s was %+v, and is %+v", name, in, out)
		}
	}
}

func TestDenoiseLeavesACleanPhantom(t *testing.T) {
	f := reportedImages(t)
	var summary denoised
	f.mustRun("denoise in/phantom.png --out o.png --json", "found no noise", "--sigma").decode(t, &summary)
	_, want := f.levelsOf("in/phantom.png")
	if _, got := f.levelsOf("o.png"); summary.Sigma != 0 || !slices.Equal(got, want) {
		t.Errorf("σ is %g, or the picture changed", summary.Sigma)
	}
}

func TestDenoiseFindsPhotonNoise(t *testing.T) {
	f := reportedImages(t)
	var summary struct {
		Noise        string
		Gain, Offset float64
	}
	f.mustRun("denoise in/photons.tif --out o.npy --json").decode(t, &summary)
	var squares, bright float64
	clean := f.array("o.npy", "")
	for i, v := range f.array("in/truth/photons.npy", "") {
		if v > 100 {
			squares, bright = squares+(clean[i]-v)*(clean[i]-v), bright+1
		}
	}
	t.Log(math.Sqrt(squares / bright))
	if e := math.Sqrt(squares / bright); summary.Noise != "poisson" || summary.Gain != 1 || summary.Offset != 0 || !(e <= 5) {
		t.Errorf("found %+v, and left an error of %.2f in the cells", summary, e)
	}
}

func TestDenoiseTakesAPaletteAsGray(t *testing.T) {
	f := reportedImages(t)
	var summary denoised
	r := f.mustRun("denoise in/blue_lut.tif --out o.tif --reference in/truth/scene.npy --json")
	if r.decode(t, &summary); summary.PSNR < 37.8 || strings.Contains(r.stderr, "warning") {
		t.Errorf("%.2f dB:\n%s", summary.PSNR, r.stderr)
	}
}

func TestDenoiseTakesAnArrayAsAVolume(t *testing.T) {
	f := reportedImages(t)
	// All five slices show one scene, so their spread is the noise.
	spread := func(name string) float64 {
		info, levels := f.levelsOf(name)
		if !slices.Equal(info.Shape, []int64{5, 64, 64}) || math.Abs(floats.Sum(levels)/22815144-1) > 0.002 {
			t.Fatalf("%s has the shape %v and the sum %g", name, info.Shape, floats.Sum(levels))
		}
		return floats.Distance(levels[:4*4096], levels[4096:], 2)
	}
	f.mustRun("denoise in/volume.npy --out blocks.npy --size 4,6,6")
	f.mustRun("denoise in/volume.npy --out pages.npy --share-dict")
	if noisy, pages, blocks := spread("in/volume.npy"), spread("pages.npy"), spread("blocks.npy"); !(pages < noisy/2 && blocks < 0.8*pages) {
		t.Errorf("slices differ by %.0f, by %.0f after pages, and by %.0f after blocks", noisy, pages, blocks)
	}
}
