package denoise

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.com/cksvd/engine/geometry"
)

// shapes has flat ground, a disc and a bar, in levels from 0 to about 200.
func shapes(_, y, x, c float64) float64 {
	switch {
	case math.Hypot(x-36, y-34) < 24:
		return 180 - 40*c + 20*math.Sin(x/5)
	case math.Abs(x+y/4-95) < 12:
		return 90 + 30*c
	}
	return 0
}

// blurredNoise has σ = 1. It is white noise, smoothed along each axis by a Gaussian of so many pixels.
func blurredNoise(like piece, seed uint64, blur [3]float64) piece {
	random := rand.New(rand.NewPCG(seed, 9))
	noise := like.mapped(func(int, float64) float64 { return random.NormFloat64() })
	for axis, width := range blur {
		if width == 0 {
			continue
		}
		before := noise.values
		noise = noise.mapped(func(i int, _ float64) (sum float64) {
			for d := -4; d <= 4; d++ {
				at := like.size.Place(i / like.channels)
				at[axis] = (at[axis] + d + like.size[axis]) % like.size[axis]
				sum += math.Exp(-float64(d*d)/(2*width*width)) * before[like.size.Index(at)*like.channels+i%like.channels]
			}
			return sum
		})
	}
	floats.Scale(1/stat.StdDev(noise.values, nil), noise.values)
	return noise
}

func (p piece) plus(sigma float64, noise piece) piece {
	return p.mapped(func(i int, v float64) float64 { return v + sigma*noise.values[i] })
}

func surveyed(t *testing.T, p piece, s Settings) *Plan {
	t.Helper()
	plan, _, err := survey(p.volume(), s, p.size.Cells())
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func told(sigma float64) Settings {
	return Settings{KnownNoise: KnownNoise{Sigma: &sigma, Hot: "keep"}}
}

func TestWhiteNoiseIsTakenForNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for seed := range uint64(40) {
		size := []geometry.Size{{1, 40 + random.IntN(90), 40 + random.IntN(90)}, {1, 1, 500 + random.IntN(9000)}, {20, 28, 28}}[max(int(seed%5)-2, 0)]
		sigma, level := 3*math.Pow(15, random.Float64()), []func(z, y, x, c float64) float64{body, shapes}[seed%2]
		truth := drawn(size, 1, level)
		plan := surveyed(t, truth.plus(sigma, blurredNoise(truth, seed, [3]float64{})), Settings{})
		if n := plan.Noise[0]; n.Correlated || n.Rician || n.Gain > 0 || plan.Varying || !(math.Abs(n.Sigma/sigma-1) < 0.15) {
			t.Errorf("seed %d, %v, σ = %.1f: found %+v, varying %v", seed, size, sigma, n, plan.Varying)
		}
	}
}

func TestCorrelatedNoiseIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for seed := range uint64(20) {
		sigma, blur, size := 4+20*random.Float64(), [3]float64{0, 0.6 + 0.6*random.Float64(), 0.6 + 0.6*random.Float64()}, geometry.Size{1, 128, 128}
		switch seed % 5 {
		case 0:
			size, blur[0] = geometry.Size{24, 48, 48}, 0.7
		case 1:
			blur[1+seed%2] = 0
		}
		truth := drawn(size, 1, func(z, y, x, c float64) float64 {
			return shapes(z, y+20*float64(size.Axes()-2), x-20*float64(size.Axes()-2), c)
		})
		plan := surveyed(t, truth.plus(sigma, blurredNoise(truth, seed, blur)), Settings{})
		if n := plan.Noise[0]; !n.Correlated || plan.Varying || !(math.Abs(n.Sigma/sigma-1) < 0.25) {
			t.Errorf("seed %d, σ = %.1f blurred by %.2f: found %+v, varying %v", seed, sigma, blur, n, plan.Varying)
		}
	}
}

func TestWhiteningMakesNoiseWhiteAndIsUndone(t *testing.T) {
	window := geometry.Size{1, 8, 8}
	noise := blurredNoise(drawn(geometry.Size{1, 256, 256}, 1, shapes), 1, [3]float64{0, 0.5, 0.7})
	plan := surveyed(t, noise, Settings{KnownNoise: KnownNoise{Noise: "correlated"}})
	given, w := plan.mixing.whitened(noise), newWhitening(plan.spectra, window, 0)
	patch, scratch, powers, dct := make([]float32, 64), make([]float32, 64), make([]float64, 64), newDCT(window)
	for b := range (geometry.Box{Size: noise.size}).Tiles(window) {
		given.cut(patch, window, noise.size.Index(b.At))
		before := slices.Clone(patch)
		w.apply(patch, scratch, false)
		for k, v := range dct.apply(patch) {
			powers[k] += float64(v*v) / 1024
		}
		if w.apply(patch, scratch, true); !slices.EqualFunc(patch, before, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }) {
			t.Fatalf("the patch at %v does not come back", b.At)
		}
	}
	if low, high := slices.Min(powers), slices.Max(powers); !(low > 0.65 && high < 1.5) {
		t.Errorf("whitened coefficients have variances from %.2f to %.2f", low, high)
	}
}

// Each kind of noise must be removed about as well as by hand, or better, to the same bits on any threads, and with no seam.
func TestEachKindOfNoiseIsRemoved(t *testing.T) {
	size := geometry.Size{1, 128, 128}
	gray, colour := drawn(size, 1, shapes), drawn(size, 3, shapes)
	white, other, blurred := blurredNoise(gray, 1, [3]float64{}), blurredNoise(gray, 2, [3]float64{}), blurredNoise(gray, 3, [3]float64{0, 0.7, 0.7})
	ramp := func(noise piece) piece {
		return gray.mapped(func(i int, v float64) float64 { return v + (4+float64(i/128)/5)*noise.values[i] })
	}
	shared := func(noise piece) piece {
		return colour.mapped(func(i int, v float64) float64 {
			return v + 10*noise.values[i/3] + 0.5*other.values[(i*7)%len(other.values)]
		})
	}
	hot := atRandom(0.003, 1)
	for name, c := range map[string]struct {
		truth, noisy piece
		sigma, most  float64 // by hand, and the share of that error
	}{
		"correlated":             {gray, gray.plus(15, blurred), 22, 0.9},
		"shared by the channels": {colour, shared(white), 10, 0.8},
		"shared and correlated":  {colour, shared(blurred), 20, 1},
		"varying":                {gray, ramp(white), 18, 0.8},
		"varying and correlated": {gray, ramp(blurred), 26, 0.9},
		"Rician":                 {gray, gray.mapped(func(i int, v float64) float64 { return math.Hypot(v+20*white.values[i], 20*other.values[i]) }), 20, 0.25},
		"hot and dead": {gray, gray.plus(10, white).mapped(func(i int, v float64) float64 {
			return v + map[bool]float64{true: float64(i%2*1000 - 300)}[hot(i)]
		}), 10, 0.15},
	} {
		plan := planned(t, c.noisy, Settings{Threads: 1})
		tile, half := restoredBox(t, plan, geometry.Box{Size: size}), geometry.Box{Size: geometry.Size{1, 128, 64}}
		if e, byHand := rmse(tile.Values, c.truth.values, nil), rmse(restored(t, c.noisy, told(c.sigma)), c.truth.values, nil); !(e < c.most*byHand) || tile.Removed.Odd() {
			t.Errorf("%s: an error of %.2f, and %.2f as white noise; removed %v", name, e, byHand, tile.Removed)
		}
		if !slices.Equal(tile.Values, restored(t, c.noisy, Settings{Threads: 3})) {
			t.Errorf("%s: 1 and 3 threads differ", name)
		}
		want, whole := c.truth.mapped(func(_ int, v float64) float64 { return v }).crop(half), piece{size, c.truth.channels, tile.Values}.crop(half)
		if a, b := rmse(restoredBox(t, plan, half).Values, want, nil), rmse(whole, want, nil); !(a < 1.1*b) {
			t.Errorf("%s: an error of %.2f in a tile, and of %.2f there in the whole", name, a, b)
		}
	}
}

func TestACameraIsToldByItsGrid(t *testing.T) {
	truth := drawn(geometry.Size{1, 128, 128}, 3, func(z, y, x, _ float64) float64 { return shapes(z, y, x, 0) })
	gray, own := blurredNoise(drawn(truth.size, 1, shapes), 1, [3]float64{0, 0.7, 0.7}), blurredNoise(truth, 2, [3]float64{0, 1.5, 1.5})
	for _, step := range []float64{0, 8} {
		noisy := truth.mapped(func(i int, v float64) float64 {
			block := (i/3/128+3)/8*20 + (i/3%128+5)/8
			return v + 8*gray.values[i/3] + 3*own.values[i] + step*gray.values[37*block]
		})
		if plan := surveyed(t, noisy, Settings{}); !plan.isCorrelated() || plan.fromCamera != (step > 0) {
			t.Errorf("with steps of %g between blocks: found %+v, from a camera %v", step, plan.Noise, plan.fromCamera)
		}
	}
}

func TestNoiseThatGrowsWithDepth(t *testing.T) {
	truth := drawn(geometry.Size{24, 32, 32}, 1, body)
	noise, page := blurredNoise(truth, 1, [3]float64{}), 32*32
	noisy := truth.mapped(func(i int, v float64) float64 { return v + (2+28*float64(i/page)/23)*noise.values[i] })
	clean := restored(t, noisy, Settings{})
	for z := 0; z < 24; z += 6 {
		slab := func(i int) bool { return i/page >= z && i/page < z+6 }
		if before, after := rmse(noisy.values, truth.values, slab), rmse(clean, truth.values, slab); !(after < 0.45*before) {
			t.Errorf("from depth %d the error went from %.2f to %.2f", z, before, after)
		}
	}
}

func TestFinePatternsStay(t *testing.T) {
	image, signal := geometry.Size{1, 96, 96}, geometry.Size{1, 1, 5000}
	patterns := map[string]piece{
		"a sweep": drawn(signal, 1, func(_, _, x, _ float64) float64 { return 60 * math.Sin(math.Pi*x*x/10000) }),
		"a mosaic": drawn(image, 1, func(z, y, x, _ float64) float64 {
			return (150 + 60*math.Sin(x/17+y/29)) * []float64{0.5, 1, 0.3}[int(y)%2+int(x)%2]
		}),
	}
	random := rand.New(rand.NewPCG(3, 3))
	for range 3 {
		period, angle := 2.05+random.Float64(), random.Float64()
		wave := func(along float64) float64 { return math.Cos(2 * math.Pi * along / period) }
		patterns[fmt.Sprintf("a tone of period %.2f", period)] = drawn(signal, 1, func(_, _, x, _ float64) float64 { return 60 * wave(x) })
		patterns[fmt.Sprintf("a lattice of period %.2f", period)] = drawn(image, 1, func(_, y, x, _ float64) float64 {
			sin, cos := math.Sincos(angle)
			return 60 * wave(x*cos+y*sin) * wave(y*cos-x*sin)
		})
	}
	for name, truth := range patterns {
		if e := rmse(restored(t, truth.noisy(10), Settings{}), truth.values, nil); !(e < 4.5) {
			t.Errorf("%s is left with an error of %.2f out of 10", name, e)
		}
	}
}

func TestStarsStayWhereHotPixelsGo(t *testing.T) {
	for _, width := range []float64{0.6, 1, 2} {
		truth := drawn(geometry.Size{1, 96, 96}, 1, func(_, y, x, _ float64) float64 {
			dy, dx := math.Remainder(y-8, 16.1), math.Remainder(x-8, 16.13)
			return 20 + (100+10*x)*math.Exp(-(dx*dx+dy*dy)/(2*width*width))
		})
		isHot := func(i int) bool { return i/96%16 == 0 && i%32 == 16 }
		noisy := truth.noisy(3).mapped(func(i int, v float64) float64 { return v + map[bool]float64{true: 400}[isHot(i)] })
		tile := restoredBox(t, planned(t, noisy, Settings{}), geometry.Box{Size: truth.size})
		if worst := floats.Distance(tile.Values, truth.values, math.Inf(1)); !(worst < 25) || tile.Hot < 18 || tile.Hot > 20 {
			t.Errorf("stars of width %g: %d of 18 hot pixels, and a pixel is off by %.0f", width, tile.Hot, worst)
		}
		if kept := restored(t, noisy, told(3)); !(kept[16*96+16] > 390) {
			t.Errorf("a hot pixel that is to be kept became %.0f", kept[16*96+16])
		}
	}
}

func TestSinglePixelsOfAPictureStay(t *testing.T) {
	const side = 96
	ink := func(isInk func(y, x int) bool, shade float64) piece {
		return drawn(geometry.Size{1, side, side}, 1, func(_, y, x, _ float64) float64 {
			return map[bool]float64{true: 0, false: 230 - shade*x}[isInk(int(y), int(x))]
		})
	}
	stipple := func(share, shade float64) piece {
		isDot := atRandom(share, 1)
		return ink(func(y, x int) bool { return isDot(y*side + x) }, shade)
	}
	stars := func(width float64) piece {
		return drawn(geometry.Size{1, side, side}, 1, func(_, y, x, _ float64) float64 {
			dy, dx := math.Remainder(y-7, 14.3), math.Remainder(x-7, 14.17)
			return 20 + (100+5*x)*math.Exp(-(dx*dx+dy*dy)/(2*width*width))
		})
	}
	for name, truth := range map[string]piece{
		"dotted lines":     ink(func(y, x int) bool { return y%24 == 8 && x%4 == 0 || x == 50 && y%7 == 0 }, 0),
		"a grid of dots":   ink(func(y, x int) bool { return y%15 == 3 && x%15 == 3 }, 0),
		"full stops":       ink(func(y, x int) bool { return x%23 == 4 && y%31 < 9 || x%23 == 8 && y%31 == 8 }, 0),
		"a sparse stipple": stipple(0.003, 0), "a stipple": stipple(0.03, 0), "a dense stipple": stipple(0.1, 0),
		"a stipple on shaded paper": stipple(0.004, 0.7), "white dots on a shaded ground": stipple(0.004, 0.5).mapped(func(_ int, v float64) float64 { return 255 - v }),
		"sharp stars": stars(0.45), "sharper stars": stars(0.3),
	} {
		for _, black := range []float64{-100, 0} { // at which half of the ink is clipped
			noisy := truth.noisy(5).mapped(func(_ int, v float64) float64 { return max(v, black) })
			tile := restoredBox(t, planned(t, noisy, Settings{}), geometry.Box{Size: truth.size})
			if e := rmse(tile.Values, truth.values, nil); tile.Hot > 0 || !(e < 5) {
				t.Errorf("%s, clipped at %g: %d pixels were filled, and the error is %.1f out of 5", name, black, tile.Hot, e)
			}
		}
	}
}

func TestFaultsAreToldFromThePicture(t *testing.T) {
	size, isFault := geometry.Size{1, 96, 96}, atRandom(0.003, 1)
	picture, blank := drawn(size, 1, shapes), drawn(size, 1, func(_, _, _, _ float64) float64 { return 100 })
	uneven := func(i int, v float64) float64 { return v + float64(150+i*37%800) }
	for name, c := range map[string]struct {
		truth piece
		fault func(i int, v float64) float64
		plain bool
	}{
		"stuck within the range": {picture, func(int, float64) float64 { return 190 }, true},
		"dead on a blank":        {blank, func(int, float64) float64 { return 0 }, true},
		"uneven":                 {picture, uneven, true},
		"uneven on a blank":      {blank, uneven, false},
	} {
		noisy := c.truth.noisy(5).mapped(func(i int, v float64) float64 { return map[bool]float64{true: c.fault(i, v), false: v}[isFault(i)] })
		for hot, filled := range map[string]bool{"auto": c.plain, "fill": true} {
			plan := planned(t, noisy, Settings{KnownNoise: KnownNoise{Noise: "gaussian", Hot: hot}})
			tile := restoredBox(t, plan, geometry.Box{Size: size})
			if e := rmse(tile.Values, c.truth.values, nil); e < 3.5 != filled || plan.Noise[0].Specked == filled {
				t.Errorf("%s, with %s: %d were filled, the error is %.1f, and %+v", name, hot, tile.Hot, e, plan.Noise[0])
			}
		}
	}
}

func TestATextureIsNotHarmed(t *testing.T) {
	flat := drawn(geometry.Size{1, 112, 112}, 1, func(_, _, _, _ float64) float64 { return 128 })
	for seed, blur := range [][3]float64{{0, 0.5, 0.5}, {0, 0.65, 0.65}, {0, 0.8, 0.8}, {0, 1.6, 1.6}, {0, 0.5, 2.4}} {
		truth := flat.plus(40, blurredNoise(flat, uint64(seed), blur))
		plan := planned(t, truth.noisy(4), Settings{})
		if e := rmse(restoredBox(t, plan, geometry.Box{Size: flat.size}).Values, truth.values, nil); !(e < 4.1) || !plan.Noise[0].Doubtful {
			t.Errorf("a texture of %g pixels: an error of %.2f out of 4, and found %+v", blur, e, plan.Noise[0])
		}
	}
}

func TestTheFinestDetailAloneIsNotTakenForNoise(t *testing.T) {
	size := geometry.Size{1, 32, 32}
	given, estimate := noisy{planes: newPlanes(size, 1)}, newPlanes(size, 1)
	plan := Plan{mixing: mixing{channels: []channel{{clip: noClipping.table(1)}}}}
	for fine, kept := range map[float32]float32{0: 0, 4: 0.6} {
		random := rand.New(rand.NewPCG(5, 5))
		for i := range given.pix {
			given.pix[i], estimate.pix[i] = float32(random.NormFloat64())+fine*float32(i%2*2-1), 0
		}
		if plan.check(given, estimate); estimate.pix[0] != kept*given.pix[0] {
			t.Errorf("with fine detail of %g, %g of %g was put back", fine, estimate.pix[0], given.pix[0])
		}
	}
}

// That of a CT slice rises with the frequency, and then falls.
func TestNoiseWithoutLowFrequenciesIsFound(t *testing.T) {
	truth := drawn(geometry.Size{1, 128, 128}, 1, shapes)
	for seed := range uint64(6) {
		noisy := truth.plus(12, blurredNoise(truth, seed, [3]float64{0, 0.45, 0.45})).plus(-4, blurredNoise(truth, seed, [3]float64{0, 1, 1}))
		if n := surveyed(t, noisy, Settings{}).Noise[0]; !n.Correlated {
			t.Errorf("seed %d: found %+v", seed, n)
		}
	}
}

func TestScatteredHolesHideNoSpectrum(t *testing.T) {
	truth, isHole := drawn(geometry.Size{1, 128, 128}, 1, shapes), atRandom(0.03, 1)
	noisy := truth.plus(10, blurredNoise(truth, 1, [3]float64{0, 0.8, 0.8})).mapped(func(i int, v float64) float64 {
		return v + map[bool]float64{true: math.NaN()}[isHole(i)]
	})
	if n := surveyed(t, noisy, Settings{}).Noise[0]; !n.Correlated || !(math.Abs(n.Sigma/10-1) < 0.2) {
		t.Errorf("found %+v for σ = 10", n)
	}
}

func TestCorrelatedMagnitudesLoseTheirBias(t *testing.T) {
	disc := drawn(geometry.Size{1, 128, 128}, 1, func(_, y, x, _ float64) float64 {
		return map[bool]float64{true: 100 + x/2}[math.Hypot(x-64, y-64) < 44]
	})
	for seed, blur := range []float64{0.7, 0.6, 0.8, 1} {
		along, across := blurredNoise(disc, uint64(seed), [3]float64{0, blur, blur}), blurredNoise(disc, uint64(seed+9), [3]float64{0, blur, blur})
		noisy := disc.mapped(func(i int, v float64) float64 { return math.Hypot(v+15*along.values[i], 15*across.values[i]) })
		if n := surveyed(t, noisy, Settings{}).Noise[0]; !n.Rician || !n.Correlated || !(math.Abs(n.Sigma/15-1) < 0.1) {
			t.Errorf("σ = 15 blurred by %g: found %+v", blur, n)
		} else if seed > 0 {
			continue
		}
		if e := rmse(restored(t, noisy, Settings{}), disc.values, nil); !(e < 5) {
			t.Errorf("blurred by %g: an error of %.2f, where the background is lifted by 19", blur, e)
		}
	}
}

func TestRiceMoments(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, level := range []float64{0, 0.5, 2, 6} {
		magnitudes := make([]float64, 40000)
		for i := range magnitudes {
			magnitudes[i] = math.Hypot(level+random.NormFloat64(), random.NormFloat64())
		}
		wantMean, wantVariance := stat.MeanVariance(magnitudes, nil)
		if mean, variance := riceMoments(level); !(math.Abs(mean-wantMean) < 0.02 && math.Abs(variance-wantVariance) < 0.03) {
			t.Errorf("at %g: %.3f and %.3f, against a draw's %.3f and %.3f", level, mean, variance, wantMean, wantVariance)
		}
	}
}

func TestCountsAreKept(t *testing.T) {
	for _, peak := range []float64{0.3, 1, 4} {
		noisy := photons(96, peak).counted(1, 0, 0)
		if before, after := floats.Sum(noisy.values), floats.Sum(restored(t, noisy, Settings{})); !(math.Abs(after/before-1) < 0.01) {
			t.Errorf("peak %g: %g counts became %.1f", peak, before, after)
		}
	}
}

func TestAWrongSigmaShowsInWhatWasRemoved(t *testing.T) {
	noisy := scene(96, 96, 1).noisy(15)
	for sigma, odd := range map[float64]bool{4: true, 15: false, 90: true} {
		if removed := restoredBox(t, planned(t, noisy, told(sigma)), geometry.Box{Size: noisy.size}).Removed; removed.Odd() != odd {
			t.Errorf("told σ = %g for 15, it removed %v", sigma, removed)
		}
	}
}

func TestHotPixelsHideNoSpectrum(t *testing.T) {
	truth := drawn(geometry.Size{1, 128, 128}, 1, shapes)
	noisy := truth.plus(12, blurredNoise(truth, 1, [3]float64{0, 0.8, 0.8}))
	without := rmse(restored(t, noisy, Settings{}), truth.values, nil)
	for _, share := range []float64{0.003, 0.01} {
		isHot := atRandom(share, 1)
		plan := planned(t, noisy.mapped(func(i int, v float64) float64 { return map[bool]float64{true: 1000, false: v}[isHot(i)] }), Settings{})
		e := rmse(restoredBox(t, plan, geometry.Box{Size: truth.size}).Values, truth.values, nil)
		if n := plan.Noise[0]; !(e < 1.1*without) || !n.Correlated || n.Unsure {
			t.Errorf("with %g hot: an error of %.2f, and %.2f without them; found %+v", share, e, without, n)
		}
	}
}
