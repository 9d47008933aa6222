package denoise

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/engine"
)

// scene has an edge, a disc, stripes and a ramp, in levels from about 40 to 220.
func scene(height, width, channels int) Image {
	img := Image{height, width, channels, make([]float32, height*width*channels)}
	for i := range img.Pix {
		y, x, c := float64(i/channels/width), float64(i/channels%width), float64(i%channels)
		v := 70 + 40*x/float64(width)
		switch {
		case math.Hypot(x-30, y-30) < 20:
			v = 200 - 50*c
		case x+y > 90:
			v += 40 + (45-10*c)*math.Sin(0.9*x+0.5*y)
		}
		img.Pix[i] = float32(v)
	}
	return img
}

func mapped(img Image, f func(v float64) float64) Image {
	img.Pix = slices.Clone(img.Pix)
	for i, v := range img.Pix {
		img.Pix[i] = float32(f(float64(v)))
	}
	return img
}

func withNoise(img Image, sigma float64) Image {
	random := rand.New(rand.NewPCG(1, 2))
	return mapped(img, func(v float64) float64 { return v + sigma*random.NormFloat64() })
}

func eightBit(img Image) Image {
	return mapped(img, func(v float64) float64 { return math.Round(min(max(v, 0), 255)) })
}

func cleaned(t *testing.T, img Image, o Options) Image {
	t.Helper()
	img.Pix = slices.Clone(img.Pix)
	if err := Clean(t.Context(), img, o); err != nil {
		t.Fatal(err)
	}
	return img
}

// distance is the RMSE over the pixels that pass the filter, or over all.
func distance(a, b Image, filter func(y, x int) bool) float64 {
	var squares, n float64
	for i := range a.Pix {
		if filter == nil || filter(i/a.Channels/a.Width, i/a.Channels%a.Width) {
			squares, n = squares+math.Pow(float64(a.Pix[i]-b.Pix[i]), 2), n+1
		}
	}
	return math.Sqrt(squares / n)
}

func TestEachStageLowersTheError(t *testing.T) {
	for _, channels := range []int{1, 3} {
		truth := scene(100, 110, channels)
		noisy := withNoise(truth, 20)
		fixed := cleaned(t, noisy, Options{Sigma: 20, Plain: true, Dictionary: engine.DCT(256, []int{8, 8}), PatchShape: [3]int{8, 8, 1}})
		learned, refined := cleaned(t, noisy, Options{Sigma: 20, Plain: true}), cleaned(t, noisy, Options{Sigma: 20})
		a, b, c := distance(fixed, truth, nil), distance(learned, truth, nil), distance(refined, truth, nil)
		if !(a < 10 && b < a && c < b) {
			t.Errorf("%d channels: errors of %.2f with the DCT, %.2f learned and %.2f refined", channels, a, b, c)
		}
		border := func(y, x int) bool { return y == 0 || x == 0 || y == truth.Height-1 || x == truth.Width-1 }
		if e := distance(refined, truth, border); !(e < 8) {
			t.Errorf("%d channels: an error of %.2f on the border", channels, e)
		}
	}
}

func TestEverySizeFromOnePatch(t *testing.T) {
	for _, size := range [][2]int{{8, 8}, {9, 8}, {8, 9}, {9, 9}, {8, 200}, {200, 8}, {39, 40}, {56, 67}} {
		truth := scene(size[0], size[1], 1)
		noisy := withNoise(truth, 20)
		if before, after := distance(noisy, truth, nil), distance(cleaned(t, noisy, Options{Sigma: 20}), truth, nil); !(after < before/2) {
			t.Errorf("%v: the error went from %.2f to %.2f", size, before, after)
		}
	}
}

func TestThreadsChangeNoBit(t *testing.T) {
	noisy := withNoise(scene(130, 150, 1), 15)
	if !slices.Equal(cleaned(t, noisy, Options{Sigma: 15, Threads: 1}).Pix, cleaned(t, noisy, Options{Sigma: 15, Threads: 5}).Pix) {
		t.Error("1 and 5 threads differ")
	}
}

func TestUnitsDoNotMatter(t *testing.T) {
	noisy := withNoise(scene(40, 40, 1), 20)
	want := cleaned(t, noisy, Options{Sigma: 20})
	for _, unit := range []float64{0x1p-60, 0x1p60} {
		got := cleaned(t, mapped(noisy, func(v float64) float64 { return v * unit }), Options{Sigma: 20 * unit})
		if e := distance(mapped(got, func(v float64) float64 { return v / unit }), want, nil); !(e < 1e-3) {
			t.Errorf("in units of %g the result is off by %g", unit, e)
		}
	}
}

func TestSlightNoiseLeavesTheImage(t *testing.T) {
	truth := scene(60, 60, 1)
	for _, sigma := range []float64{0, 1e-30, 1e-4, 0.01, 0.5} {
		if e := distance(cleaned(t, withNoise(truth, sigma), Options{Sigma: sigma}), truth, nil); !(e <= 1.1*sigma) {
			t.Errorf("σ = %g left an error of %g", sigma, e)
		}
	}
}

func TestGraySavedAsColour(t *testing.T) {
	gray := withNoise(scene(40, 40, 1), 20)
	colour := Image{40, 40, 3, nil}
	for _, v := range gray.Pix {
		colour.Pix = append(colour.Pix, v, v, v)
	}
	want := cleaned(t, gray, Options{Sigma: 20})
	for i, v := range cleaned(t, colour, Options{Sigma: 20}).Pix {
		if !(math.Abs(float64(v-want.Pix[i/3])) < 0.5) {
			t.Fatalf("value %d is %g, and %g in gray", i, v, want.Pix[i/3])
		}
	}
}

// A dictionary that holds the image's one pattern must keep it, whatever the patch's shape and the order of its values.
func TestGivenAtomsAreReadByRowColumnChannel(t *testing.T) {
	pattern := func(x, c int) float64 { return float64((c + 1) * (1 - 2*(x%2))) }
	truth, atom := Image{20, 30, 3, make([]float32, 20*30*3)}, make([]float64, 4*6*3)
	for i := range truth.Pix {
		truth.Pix[i] = float32(100 + 20*pattern(i/3%30, i%3))
	}
	for i := range atom {
		atom[i] = pattern(i/3%6, i%3)
	}
	o := Options{Sigma: 5, Plain: true, Dictionary: engine.Matrix{Rows: 1, Cols: len(atom), Data: atom}, PatchShape: [3]int{4, 6, 3}}
	if e := distance(cleaned(t, withNoise(truth, 5), o), truth, nil); !(e < 1.5) {
		t.Errorf("an error of %.2f", e)
	}
}

func TestClippedShadowsAreNotLifted(t *testing.T) {
	truth := mapped(scene(64, 64, 1), func(float64) float64 { return 8 })
	noisy := eightBit(withNoise(truth, 30))
	if before, after := mean(noisy.Pix), mean(cleaned(t, noisy, Options{Sigma: 30}).Pix); before < 15 || math.Abs(after-8) > 1.5 {
		t.Errorf("a level of 8 is %.2f with noise and %.2f without", before, after)
	}
}

func TestEstimateNoise(t *testing.T) {
	plain := scene(200, 200, 1)
	dark := mapped(plain, func(v float64) float64 { return v / 5 })
	for _, sigma := range []float64{5, 25, 50} {
		framed := eightBit(withNoise(plain, sigma))
		clear(framed.Pix[len(framed.Pix)/2:])
		for name, img := range map[string]Image{
			"unclipped": withNoise(plain, sigma), "colour": withNoise(scene(200, 200, 3), sigma),
			"8 bits": eightBit(withNoise(plain, sigma)), "dark": eightBit(withNoise(dark, sigma)), "with a black frame": framed,
		} {
			if got := EstimateNoise(img); !(math.Abs(got/sigma-1) < 0.04) {
				t.Errorf("%s: σ = %g estimated as %.2f", name, sigma, got)
			}
		}
	}
	if got := EstimateNoise(Image{9, 9, 1, make([]float32, 81)}); got != 0 {
		t.Errorf("a flat image has noise of %g", got)
	}
}

func TestRefusals(t *testing.T) {
	flat := engine.Matrix{Rows: 1, Cols: 12, Data: slices.Repeat([]float64{1}, 12)}
	for want, c := range map[string]struct {
		img Image
		o   Options
	}{
		"smaller than one patch": {scene(7, 50, 1), Options{Sigma: 1}},
		"sigma":                  {scene(8, 8, 1), Options{Sigma: math.NaN()}},
		"are no image":           {Image{8, 8, 2, make([]float32, 64)}, Options{Sigma: 1}},
		"the image is gray":      {scene(8, 8, 1), Options{Sigma: 1, Dictionary: flat, PatchShape: [3]int{2, 2, 3}}},
		"length 12":              {scene(8, 8, 1), Options{Sigma: 1, Dictionary: flat, PatchShape: [3]int{2, 2, 1}}},
		"is flat":                {scene(8, 8, 1), Options{Sigma: 1, Dictionary: flat, PatchShape: [3]int{3, 4, 1}}},
	} {
		if err := Clean(t.Context(), c.img, c.o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Clean(ctx, withNoise(scene(40, 40, 1), 9), Options{Sigma: 9}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
