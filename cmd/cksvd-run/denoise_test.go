package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/io/array/arraytest"
)

type denoised struct{ PSNR, Sigma float64 }

func mustDenoise(t *testing.T, noisy, out, reference string, flags ...string) (summary denoised) {
	t.Helper()
	mustRun(t, append([]string{"denoise", noisy, "--out", out, "--reference", reference, "--json"}, flags...)...).decode(t, &summary)
	return summary
}

// opacities gives those of a PNG file's pixels, in levels of 8 bits.
func (f folder) opacities(name string) (alpha []float64) {
	f.t.Helper()
	picture, err := png.Decode(bytes.NewReader(f.bytesOf(name)))
	f.check(err)
	for i := range picture.Bounds().Dx() * picture.Bounds().Dy() {
		_, _, _, a := picture.At(i%picture.Bounds().Dx(), i/picture.Bounds().Dx()).RGBA()
		alpha = append(alpha, float64(a>>8))
	}
	return alpha
}

func saveArray(t *testing.T, path string, values []float64, shape ...int) string {
	t.Helper()
	if err := arraytest.Write(path, shape, values); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDenoiseGivesOneResultInEveryEncoding(t *testing.T) {
	f := newFolder(t)
	dir, in := f.dir, f.path
	clean, noisy := waves(60, 50, 0), waves(60, 50, 10)
	truth := savePNG(t, dir, "truth.png", clean)
	want := mustDenoise(t, savePNG(t, dir, "8.png", noisy), in("out8.png"), truth, "--sigma", "10").PSNR
	var squares float64
	_, written := f.levelsOf("out8.png")
	for i, v := range written {
		squares += math.Pow((v-float64(clean.Pix[i]))/255, 2)
	}
	if measured := 10 * math.Log10(3000/squares); want < 34 || math.Abs(want-measured) > 1e-3 {
		t.Fatalf("PSNR is printed as %g and measures %g", want, measured)
	}

	deep, translucent := image.NewGray16(noisy.Rect), image.NewNRGBA(noisy.Rect)
	var levels, fractions []float64
	for i, v := range noisy.Pix {
		deep.Set(i%60, i/60, color.Gray{v})
		translucent.Set(i%60, i/60, color.NRGBA{v, v, v, uint8(i) | 1})
		levels, fractions = append(levels, float64(v)), append(fractions, float64(v)/255)
	}
	for _, c := range []struct {
		noisy, out string
		sigma      float64
	}{
		{savePNG(t, dir, "16.png", deep), "out16.png", 2570},
		{savePNG(t, dir, "alpha.png", translucent), "outalpha.png", 10},
		{saveArray(t, in("levels.npy"), levels, 50, 60), "outlevels.tif", 10},
		{saveArray(t, in("fractions.h5"), fractions, 1, 50, 60), "outfractions.npy", 10.0 / 255},
		{in("8.png"), "out8.h5", 10},
	} {
		if got := mustDenoise(t, c.noisy, in(c.out), truth, "--sigma", fmt.Sprint(c.sigma)).PSNR; math.Abs(got-want) > 0.25 {
			t.Errorf("%s: %.2f dB, against %.2f in 8 bits", c.out, got, want)
		}
	}
	if deep, _ := f.levelsOf("out16.png"); deep.Type != "uint16" || f.opacities("outalpha.png")[7] != 7 {
		t.Error("the depth or the transparency is lost")
	}
	if shape, _, err := arraytest.Read(in("outfractions.npy"), ""); !slices.Equal(shape, []int{1, 50, 60}) {
		t.Errorf("the shape is %v (%v)", shape, err)
	}
	if got := mustDenoise(t, in("16.png"), in("blind.png"), truth); math.Abs(got.Sigma/2570-1) > 0.1 {
		t.Errorf("σ = 2570 estimated as %g", got.Sigma)
	}
	if r := mustRun(t, "denoise", truth, "--out", in("same.png"), "--sigma", "0", "--reference", truth); !strings.HasPrefix(r.stdout, "PSNR +Inf dB") {
		t.Errorf("with σ = 0: %s", r.stdout)
	}
}

func TestDenoiseWithATrainedDictionary(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	truth, noisy := savePNG(t, dir, "truth.png", waves(60, 50, 0)), savePNG(t, dir, "noisy.png", waves(60, 50, 20))
	mustRun(t, "patches", truth, "--out", in("shards"), "--size", "10")
	mustRun(t, "train", in("shards"), "--out", in("model.h5"), "--atoms", "32", "--sparsity", "2", "--iters", "10")
	own := mustDenoise(t, noisy, in("a.png"), truth, "--sigma", "20", "--plain")
	if given := mustDenoise(t, noisy, in("b.png"), truth, "--sigma", "20", "--plain", "--dict", in("model.h5")); given.PSNR < own.PSNR+1 {
		t.Errorf("atoms of the clean image give %.2f dB, and those of the noisy one %.2f", given.PSNR, own.PSNR)
	}
}

func TestDenoiseRefusals(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	noisy, small := savePNG(t, dir, "noisy.png", waves(20, 20, 5)), savePNG(t, dir, "small.png", waves(20, 7, 5))
	for word, args := range map[string][]string{
		"also an input":          {noisy, "--out", noisy},
		".png":                   {noisy, "--out", in("out.gif")},
		"smaller than one patch": {small, "--out", in("out.png")},
		"20 × 7":                 {noisy, "--out", in("out.png"), "--reference", small},
		"--sigma":                {noisy, "--out", in("out.png"), "--sigma", "NaN"},
		"[2 9 10]":               {saveArray(t, in("stack.npy"), make([]float64, 180), 2, 9, 10), "--out", in("out.png")},
		"must be a folder":       {noisy, small, "--out", in("out.png")},
		"needs a gain":           {noisy, "--out", in("out.png"), "--offset", "100"},
		"read noise":             {noisy, "--out", in("out.png"), "--noise", "poisson", "--sigma", "2"},
		"not Gaussian":           {noisy, "--out", in("out.png"), "--noise", "gaussian", "--gain", "2"},
		"patch of 6 × 6 × 6":     {noisy, "--out", in("out.png"), "--size", "6,6,6"},
		"1024 pixels":            {noisy, "--out", in("out.png"), "--size", "40"},
		"write elsewhere":        {dir, "--out", dir},
		"not square":             {noisy, "--out", in("out.png"), "--dict", saveArray(t, in("d.npy"), slices.Repeat([]float64{1}, 20), 1, 20)},
	} {
		mustRefuse(t, append([]string{"denoise"}, args...), word)
	}
	if _, err := os.Stat(in("out.png")); err == nil {
		t.Error("a refused run left an output")
	}
}

// The figures are those of Elad and Aharon's method on SPAMS, at σ = 25.
func TestDenoiseOnStandardPhotographs(t *testing.T) {
	for name, least := range map[string]float64{"02.png": 32.14, "03.png": 29.68} {
		truth := filepath.Join("../../../shared/inputs/real/set12", name)
		if _, err := os.Stat(truth); err != nil {
			t.Skip(err)
		}
		img, values := folder{t: t}.levelsOf(truth)
		clipped, random, dir := image.NewGray(image.Rect(0, 0, img.Size[2], img.Size[1])), rand.New(rand.NewPCG(1, 1)), t.TempDir()
		for i := range values {
			values[i] += 25 * random.NormFloat64()
			clipped.Pix[i] = uint8(min(max(values[i], 0), 255) + 0.5)
		}
		out, photo := filepath.Join(dir, "out.png"), savePNG(t, dir, "noisy.png", clipped)
		if got := mustDenoise(t, saveArray(t, filepath.Join(dir, "noisy.npy"), values, img.Size[1], img.Size[2]), out, truth, "--sigma", "25"); got.PSNR < least {
			t.Errorf("%s: %.2f dB, want %.2f", name, got.PSNR, least)
		}
		if told, blind := mustDenoise(t, photo, out, truth, "--sigma", "25"), mustDenoise(t, photo, out, truth); blind.PSNR < told.PSNR-0.15 {
			t.Errorf("%s: %+v when told σ, and %+v when not", name, told, blind)
		}
	}
}
