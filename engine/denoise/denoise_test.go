package denoise

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
)

// scene has an edge, a disc, stripes and a ramp, in levels from about 40 to 220.
func scene(height, width, channels int) piece {
	return drawn(geometry.Size{1, height, width}, channels, func(_, y, x, c float64) float64 {
		switch ramp := 70 + 40*x/float64(width); {
		case math.Hypot(x-30, y-30) < 20:
			return 200 - 50*c
		case x+y > 90:
			return ramp + 40 + (45-10*c)*math.Sin(0.9*x+0.5*y)
		default:
			return ramp
		}
	})
}

func mapped(img piece, f func(v float64) float64) piece {
	return img.mapped(func(_ int, v float64) float64 { return float64(float32(f(v))) })
}

func withNoise(img piece, sigma float64) piece {
	random := rand.New(rand.NewPCG(1, 2))
	return mapped(img, func(v float64) float64 { return v + sigma*random.NormFloat64() })
}

func eightBit(img piece) piece {
	return mapped(img, func(v float64) float64 { return math.Round(min(max(v, 0), 255)) })
}

func cleaned(t *testing.T, img piece, s Settings) piece {
	t.Helper()
	img.values = restored(t, img, s)
	return img
}

// estimatedNoise is the mean over the channels.
func estimatedNoise(t *testing.T, img piece) (sigma float64) {
	t.Helper()
	plan, _, err := survey(img.volume(), Settings{KnownNoise: KnownNoise{Noise: "gaussian"}}, img.size.Cells())
	if err != nil {
		t.Fatal(err)
	}
	for _, noise := range plan.Noise {
		sigma += noise.Sigma / float64(img.channels)
	}
	return sigma
}

// distance is the RMSE over the pixels that pass the filter, or over all.
func distance(a, b piece, filter func(y, x int) bool) float64 {
	var squares, n float64
	for i := range a.values {
		if filter == nil || filter(i/a.channels/a.size[2], i/a.channels%a.size[2]) {
			squares, n = squares+(a.values[i]-b.values[i])*(a.values[i]-b.values[i]), n+1
		}
	}
	return math.Sqrt(squares / n)
}

func TestEachStageLowersTheError(t *testing.T) {
	for _, channels := range []int{1, 3} {
		truth := scene(100, 110, channels)
		noisy := withNoise(truth, 20)
		fixed := cleaned(t, noisy, Settings{KnownNoise: KnownNoise{Sigma: new(20.0)}, Plain: true, Dictionary: engine.DCT(256, []int{8, 8}), Patch: geometry.Size{1, 8, 8}})
		learned, refined := cleaned(t, noisy, Settings{KnownNoise: KnownNoise{Sigma: new(20.0)}, Plain: true}), cleaned(t, noisy, Settings{KnownNoise: KnownNoise{Sigma: new(20.0)}})
		a, b, c := distance(fixed, truth, nil), distance(learned, truth, nil), distance(refined, truth, nil)
		if !(a < 10 && b < a && c < b) {
			t.Errorf("%d channels: errors of %.2f with the DCT, %.2f learned and %.2f refined", channels, a, b, c)
		}
		border := func(y, x int) bool { return y == 0 || x == 0 || y == truth.size[1]-1 || x == truth.size[2]-1 }
		if e := distance(refined, truth, border); !(e < 8) {
			t.Errorf("%d channels: an error of %.2f on the border", channels, e)
		}
	}
}

func TestEverySizeFromOnePatch(t *testing.T) {
	for _, size := range [][2]int{{8, 8}, {9, 8}, {8, 9}, {9, 9}, {8, 200}, {200, 8}, {39, 40}, {56, 67}} {
		truth := scene(size[0], size[1], 1)
		noisy := withNoise(truth, 20)
		if before, after := distance(noisy, truth, nil), distance(cleaned(t, noisy, Settings{KnownNoise: KnownNoise{Sigma: new(20.0)}}), truth, nil); !(after < before/2) {
			t.Errorf("%v: the error went from %.2f to %.2f", size, before, after)
		}
	}
}

func TestThreadsChangeNoBit(t *testing.T) {
	noisy := withNoise(scene(130, 150, 1), 15)
	if !slices.Equal(cleaned(t, noisy, Settings{KnownNoise: KnownNoise{Sigma: new(15.0)}, Threads: 1}).values, cleaned(t, noisy, Settings{KnownNoise: KnownNoise{Sigma: new(15.0)}, Threads: 5}).values) {
		t.Error("1 and 5 threads differ")
	}
}

func TestUnitsDoNotMatter(t *testing.T) {
	noisy := withNoise(scene(40, 40, 1), 20)
	want := cleaned(t, noisy, Settings{KnownNoise: KnownNoise{Sigma: new(20.0)}})
	for _, unit := range []float64{0x1p-60, 0x1p60} {
		got := cleaned(t, mapped(noisy, func(v float64) float64 { return v * unit }), Settings{KnownNoise: KnownNoise{Sigma: new(20 * unit)}})
		if e := distance(mapped(got, func(v float64) float64 { return v / unit }), want, nil); !(e < 1e-3) {
			t.Errorf("in units of %g the result is off by %g", unit, e)
		}
	}
}

func TestSlightNoiseLeavesTheImage(t *testing.T) {
	truth := scene(60, 60, 1)
	for _, sigma := range []float64{0, 1e-30, 1e-4, 0.01, 0.5} {
		if e := distance(cleaned(t, withNoise(truth, sigma), Settings{KnownNoise: KnownNoise{Sigma: new(sigma)}}), withNoise(truth, 0), nil); !(e <= 1.1*sigma) {
			t.Errorf("σ = %g left an error of %g", sigma, e)
		}
	}
}

func TestGraySavedAsColour(t *testing.T) {
	gray := withNoise(scene(40, 40, 1), 20)
	colour := piece{geometry.Size{1, 40, 40}, 3, nil}
	for _, v := range gray.values {
		colour.values = append(colour.values, v, v, v)
	}
	want := cleaned(t, gray, Settings{KnownNoise: KnownNoise{Sigma: new(20.0)}})
	for i, v := range cleaned(t, colour, Settings{KnownNoise: KnownNoise{Sigma: new(20.0)}}).values {
		if !(math.Abs(v-want.values[i/3]) < 0.5) {
			t.Fatalf("value %d is %g, and %g in gray", i, v, want.values[i/3])
		}
	}
}

// A dictionary that holds the image's one pattern must keep it, whatever the patch's shape and the order of its values.
func TestGivenAtomsAreReadByRowColumnChannel(t *testing.T) {
	pattern := func(x, c int) float64 { return float64((c + 1) * (1 - 2*(x%2))) }
	truth, atom := piece{geometry.Size{1, 20, 30}, 3, make([]float64, 20*30*3)}, make([]float64, 4*6*3)
	for i := range truth.values {
		truth.values[i] = 100 + 20*pattern(i/3%30, i%3)
	}
	for i := range atom {
		atom[i] = pattern(i/3%6, i%3)
	}
	o := Settings{KnownNoise: KnownNoise{Sigma: new(5.0)}, Plain: true, Dictionary: engine.Matrix{Rows: 1, Cols: len(atom), Data: atom}, Patch: geometry.Size{1, 4, 6}}
	if e := distance(cleaned(t, withNoise(truth, 5), o), truth, nil); !(e < 1.5) {
		t.Errorf("an error of %.2f", e)
	}
}

func TestClippedShadowsAreNotLifted(t *testing.T) {
	truth := mapped(scene(64, 64, 1), func(float64) float64 { return 8 })
	noisy := eightBit(withNoise(truth, 30))
	if before, after := stat.Mean(noisy.values, nil), stat.Mean(cleaned(t, noisy, Settings{KnownNoise: KnownNoise{Sigma: new(30.0)}}).values, nil); before < 15 || math.Abs(after-8) > 1.5 {
		t.Errorf("a level of 8 is %.2f with noise and %.2f without", before, after)
	}
}

func TestEstimateNoise(t *testing.T) {
	plain := scene(200, 200, 1)
	dark := mapped(plain, func(v float64) float64 { return v / 5 })
	for _, sigma := range []float64{5, 25, 50} {
		framed := eightBit(withNoise(plain, sigma))
		clear(framed.values[len(framed.values)/2:])
		for name, img := range map[string]piece{
			"unclipped": withNoise(plain, sigma), "colour": withNoise(scene(200, 200, 3), sigma),
			"8 bits": eightBit(withNoise(plain, sigma)), "dark": eightBit(withNoise(dark, sigma)), "with a black frame": framed,
		} {
			if got := estimatedNoise(t, img); !(math.Abs(got/sigma-1) < 0.04) {
				t.Errorf("%s: σ = %g estimated as %.2f", name, sigma, got)
			}
		}
	}
	if got := estimatedNoise(t, piece{geometry.Size{1, 9, 9}, 1, make([]float64, 81)}); got != 0 {
		t.Errorf("a flat image has noise of %g", got)
	}
}

func TestRefusals(t *testing.T) {
	flat := engine.Matrix{Rows: 1, Cols: 12, Data: slices.Repeat([]float64{1}, 12)}
	for want, c := range map[string]struct {
		img piece
		o   Settings
	}{
		"smaller than one patch": {scene(7, 50, 1), Settings{KnownNoise: KnownNoise{Sigma: new(1.0)}}},
		"sigma":                  {scene(8, 8, 1), Settings{KnownNoise: KnownNoise{Sigma: new(math.NaN())}}},
		"the image is gray":      {scene(8, 8, 1), Settings{KnownNoise: KnownNoise{Sigma: new(1.0)}, Dictionary: flat, Patch: geometry.Size{1, 2, 2}}},
		"length 12":              {scene(8, 8, 1), Settings{KnownNoise: KnownNoise{Sigma: new(1.0)}, Dictionary: flat, Patch: geometry.Size{1, 5, 1}}},
		"is flat":                {scene(8, 8, 1), Settings{KnownNoise: KnownNoise{Sigma: new(1.0)}, Dictionary: flat, Patch: geometry.Size{1, 3, 4}}},
	} {
		if _, err := NewPlan(t.Context(), c.img.volume(), c.o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	img := withNoise(scene(40, 40, 1), 9)
	if _, err := planned(t, img, Settings{}).Restore(ctx, geometry.Box{Size: img.size}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
