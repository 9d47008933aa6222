package denoise

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/engine/geometry"
)

// drawn is a piece with the levels that a function gives.
func drawn(size geometry.Size, channels int, level func(z, y, x, c float64) float64) piece {
	p := piece{size, channels, make([]float64, size.Cells()*channels)}
	for i := range p.values {
		at := size.Place(i / channels)
		p.values[i] = level(float64(at[0]), float64(at[1]), float64(at[2]), float64(i%channels))
	}
	return p
}

// body has a ball, waves and a ramp, in levels from about 20 to 200.
func body(z, y, x, c float64) float64 {
	if math.Hypot(math.Hypot(x-24, y-20), z-6) < 13 {
		return 200 - 30*c
	}
	return 100 + 60*math.Sin(x/17+y/29) + 20*math.Sin(0.7*x+0.4*y+0.5*z+c)
}

func (p piece) mapped(f func(i int, v float64) float64) piece {
	p.values = slices.Clone(p.values)
	for i, v := range p.values {
		p.values[i] = f(i, v)
	}
	return p
}

func (p piece) noisy(sigma float64) piece {
	random := rand.New(rand.NewPCG(3, 4))
	return p.mapped(func(_ int, v float64) float64 { return v + sigma*random.NormFloat64() })
}

func (p piece) volume() Volume {
	return Volume{p.size, p.channels, func(b geometry.Box, values []float64) error {
		copy(values, piece{p.size, p.channels, slices.Clone(p.values)}.crop(b))
		return nil
	}}
}

func planned(t *testing.T, p piece, s Settings) *Plan {
	t.Helper()
	plan, err := NewPlan(t.Context(), p.volume(), s)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func restoredBox(t *testing.T, plan *Plan, b geometry.Box) Tile {
	t.Helper()
	tile, err := plan.Restore(t.Context(), b)
	if err != nil {
		t.Fatal(err)
	}
	return tile
}

func restored(t *testing.T, p piece, s Settings) []float64 {
	t.Helper()
	return restoredBox(t, planned(t, p, s), geometry.Box{Size: p.size}).Values
}

// rmse is over the values that pass the filter, or over all.
func rmse(a, b []float64, filter func(i int) bool) float64 {
	var squares, n float64
	for i := range a {
		if filter == nil || filter(i) {
			squares, n = squares+(a[i]-b[i])*(a[i]-b[i]), n+1
		}
	}
	return math.Sqrt(squares / n)
}

func TestPatchesOfEveryShape(t *testing.T) {
	for _, c := range []struct{ size, patch geometry.Size }{
		{geometry.Size{1, 1, 3000}, geometry.Size{}}, {geometry.Size{1, 1, 700}, geometry.Size{1, 1, 128}}, {geometry.Size{1, 5, 600}, geometry.Size{1, 1, 32}},
		{geometry.Size{1, 40, 50}, geometry.Size{1, 4, 16}}, {geometry.Size{1, 40, 50}, geometry.Size{1, 8, 1}}, {geometry.Size{1, 3, 200}, geometry.Size{1, 3, 3}},
		{geometry.Size{5, 30, 30}, geometry.Size{4, 6, 6}}, {geometry.Size{2, 30, 30}, geometry.Size{2, 2, 2}}, {geometry.Size{12, 20, 20}, geometry.Size{}},
	} {
		truth := drawn(c.size, 1, body)
		if e := rmse(restored(t, truth.noisy(10), Settings{Patch: c.patch}), truth.values, nil); !(e < 6) {
			t.Errorf("patches of %v in %v leave an error of %.2f out of 10", c.patch, c.size, e)
		}
	}
}

func TestBlocksBeatSlices(t *testing.T) {
	truth := drawn(geometry.Size{14, 36, 36}, 1, body)
	blocks, slices := restored(t, truth.noisy(20), Settings{}), restored(t, truth.noisy(20), Settings{Patch: geometry.Size{1, 8, 8}})
	if a, b := rmse(blocks, truth.values, nil), rmse(slices, truth.values, nil); !(a < 0.9*b) {
		t.Errorf("errors of %.2f with blocks and %.2f with slices", a, b)
	}
}

func TestNoSeamBetweenTiles(t *testing.T) {
	for _, size := range []geometry.Size{{1, 60, 120}, {12, 20, 60}} {
		truth := drawn(size, 1, body)
		plan, half := planned(t, truth.noisy(15), Settings{}), geometry.Box{Size: geometry.Size{size[0], size[1], size[2] / 2}}
		whole := piece{size, 1, restoredBox(t, plan, geometry.Box{Size: size}).Values}.crop(half)
		tile, want := restoredBox(t, plan, half).Values, truth.crop(half)
		atSeam := func(i int) bool { return i%half.Size[2] >= half.Size[2]-2 }
		if a, b := rmse(tile, want, atSeam), rmse(whole, want, atSeam); !(a < 1.1*b) {
			t.Errorf("%v: an error of %.2f at the seam, and %.2f there without one", size, a, b)
		}
	}
}

func TestTilesAndSamplesAreBounded(t *testing.T) {
	for _, size := range []geometry.Size{{1, 1, 1 << 26}, {1, 9, 1 << 22}, {1, 5000, 7001}, {3, 4000, 4000}, {700, 513, 1000}, {1, 10, 10}} {
		for _, channels := range []int{1, 200} {
			read, last := 0, 0
			v := Volume{size, channels, func(b geometry.Box, _ []float64) error {
				if read, last = read+b.Size.Cells(), max(last, b.At[2]+b.Size[2]); b.Grown(geometry.Size{}, size) != b {
					t.Errorf("%v reaches out of %v", b, size)
				}
				return nil
			}}
			if _, err := v.sample(v.tilePixels()/8, DefaultPatch(size).Within(size), 1); err != nil || read > v.tilePixels()/8 || last < size[2]/2 {
				t.Errorf("%v: the sample has %d pixels, and ends at %d (%v)", size, read, last, err)
			}
			pixels := 0
			for _, tile := range v.Tiles() {
				if pixels += tile.Size.Cells(); tile.Size.Cells()*channels > 3<<21 {
					t.Errorf("%v has a tile of %v × %d", size, tile.Size, channels)
				}
			}
			if pixels != size.Cells() {
				t.Errorf("the tiles of %v have %d pixels", size, pixels)
			}
		}
	}
}

func TestEachChannelHasItsOwnNoise(t *testing.T) {
	sigmas, random := []float64{20, 0, 3, 0, 10, 10}, rand.New(rand.NewPCG(5, 6))
	truth := drawn(geometry.Size{1, 64, 64}, 6, func(z, y, x, c float64) float64 {
		return map[bool]float64{true: body(z, y, x, c), false: 7 * (c - 1)}[sigmas[int(c)] > 0]
	})
	noisy := truth.mapped(func(i int, v float64) float64 { return v + sigmas[i%6]*random.NormFloat64() })
	plan := planned(t, noisy, Settings{})
	clean := restoredBox(t, plan, geometry.Box{Size: truth.size}).Values
	for c, sigma := range sigmas {
		found, e := plan.Noise[c].Sigma, rmse(clean, truth.values, func(i int) bool { return i%6 == c })
		if !(math.Abs(found-sigma) <= 0.1*sigma && e <= 0.55*sigma) {
			t.Errorf("channel %d: σ = %g is found as %.2f, and leaves an error of %.2f", c, sigma, found, e)
		}
	}
}

func TestMissingValuesStayAndSpoilNothing(t *testing.T) {
	truth := drawn(geometry.Size{1, 64, 64}, 1, body)
	missing := func(i int) bool { return i%64 > 50 || i%301 == 0 }
	clean := restored(t, truth.noisy(10).mapped(func(i int, v float64) float64 {
		return map[bool]float64{true: math.NaN(), false: v}[missing(i)]
	}), Settings{})
	for i, v := range clean {
		if math.IsNaN(v) != missing(i) {
			t.Fatalf("value %d is %g", i, v)
		}
	}
	if e := rmse(clean, truth.values, func(i int) bool { return !missing(i) }); !(e < 4.5) {
		t.Errorf("an error of %.2f", e)
	}
}

func TestWildValuesStayAndSpoilNothing(t *testing.T) {
	truth := drawn(geometry.Size{1, 48, 48}, 1, body)
	wild := func(i int) float64 {
		return map[bool]float64{true: -3e38}[i%48 > 40] + map[int]float64{500: 1e9, 900: math.Inf(1)}[i]
	}
	noisy := truth.noisy(10).mapped(func(i int, v float64) float64 { return cmp.Or(wild(i), v) })
	for _, clean := range [][]float64{restored(t, noisy, Settings{}), restored(t, noisy.without(func(i int) bool { return i%48 == 39 }), Settings{Inpaint: true})} {
		if e := rmse(clean, truth.values, func(i int) bool { return i%48 == 39 }); !(e < 9) || clean[500] != 1e9 || clean[47] != -3e38 {
			t.Errorf("an error of %.2f beside them, or they changed", e)
		}
	}
}

func TestLevelsOfAnySizeAndOffset(t *testing.T) {
	noisy := drawn(geometry.Size{1, 40, 40}, 1, body).noisy(10)
	want := restored(t, noisy, Settings{})
	for _, c := range [][2]float64{{1e-200, 0}, {1e200, 0}, {1, 1e10}, {-1, 0}} {
		got := piece{values: restored(t, noisy.mapped(func(_ int, v float64) float64 { return v*c[0] + c[1] }), Settings{})}
		if e := rmse(got.mapped(func(_ int, v float64) float64 { return (v - c[1]) / c[0] }).values, want, nil); !(e < 0.2) {
			t.Errorf("times %g plus %g, the result is off by %g", c[0], c[1], e)
		}
	}
}
