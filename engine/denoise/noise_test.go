package denoise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/cksvd/engine/geometry"
)

// counted takes the levels as the means of Poisson counts, seen through a camera.
func (p piece) counted(gain, offset, readNoise float64) piece {
	random := rand.New(rand.NewPCG(7, 8))
	return p.mapped(func(_ int, v float64) float64 {
		return offset + gain*distuv.Poisson{Lambda: v, Src: random}.Rand() + readNoise*random.NormFloat64()
	})
}

// photons is a scene with a peak of so many, and a fiftieth of that at its darkest.
func photons(side int, peak float64) piece {
	return drawn(geometry.Size{1, side, side}, 1, func(z, y, x, c float64) float64 { return peak * (body(z, y/2, x/2, c) - 16) / 184 })
}

func noiseOf(p piece, s Settings) Noise {
	pieces := []piece{p}
	found, _ := s.withDefaults(p.volume()).findNoise(measure(pieces, 0))
	return found
}

func TestMeanCountUndoesTheMeanOfAnscombe(t *testing.T) {
	for _, lambda := range []float64{1e-9, 0.05, 0.3, 1, 2, 5, 30, 200} {
		var mean float64
		for count := range 500 {
			mean += distuv.Poisson{Lambda: lambda}.Prob(float64(count)) * anscombe(float64(count))
		}
		if got := meanCount(mean); !(math.Abs(got-lambda) < 0.02) {
			t.Errorf("a mean of %g comes back as %g", lambda, got)
		}
	}
}

func TestGainAndOffsetAreFound(t *testing.T) {
	for _, c := range []struct{ peak, gain, offset, readNoise float64 }{
		{1, 1, 0, 0}, {5, 1, 0, 0}, {30, 1, 0, 0}, {1000, 1, 0, 0}, {5, 1.0 / 5, 0, 0}, {30, 8.5, 0, 0}, {30, 2.2, 100, 3}, {200, 0.46, -30, 1},
	} {
		noisy, want := photons(200, c.peak).counted(c.gain, c.offset, c.readNoise), c.offset-c.readNoise*c.readNoise/c.gain
		for _, s := range []Settings{{}, {KnownNoise: KnownNoise{Gain: c.gain}}, {KnownNoise: KnownNoise{Gain: c.gain, Offset: &c.offset}}} {
			if got := noiseOf(noisy, s); !(math.Abs(got.Gain/c.gain-1) < 0.07 && math.Abs(got.Offset-want) < 0.025*c.peak*c.gain) {
				t.Errorf("%+v, told a gain of %g: found %+v", c, s.Gain, got)
			}
		}
	}
}

func TestGaussianNoiseIsNotTakenForPoisson(t *testing.T) {
	for _, side := range []int{16, 50, 200} {
		for _, peak := range []float64{30, 255} {
			for _, sigma := range []float64{1, 10, 50} {
				noisy := photons(side, peak).noisy(sigma)
				for _, p := range []piece{noisy, noisy.mapped(func(_ int, v float64) float64 { return math.Round(min(max(v, 0), 255)) })} {
					if got := noiseOf(p, Settings{}); got.Gain != 0 || got.Sigma == 0 {
						t.Errorf("side %d, peak %g, σ = %g: found %+v", side, peak, sigma, got)
					}
				}
			}
		}
	}
}

func TestPoissonNoiseIsRemovedWithoutBias(t *testing.T) {
	for _, peak := range []float64{2, 30} {
		truth := photons(90, peak)
		noisy := truth.counted(1, 0, 0)
		clean, asGaussian := restored(t, noisy, Settings{}), restored(t, noisy, Settings{KnownNoise: KnownNoise{Noise: "gaussian"}})
		if a, b := rmse(clean, truth.values, nil), rmse(asGaussian, truth.values, nil); !(a < b && a < 0.3*rmse(noisy.values, truth.values, nil)) {
			t.Errorf("peak %g: an error of %.3f, and %.3f if taken as Gaussian", peak, a, b)
		}
		if bias := stat.Mean(clean, nil) - stat.Mean(noisy.values, nil); !(math.Abs(bias) < 0.04) {
			t.Errorf("peak %g: the mean moved by %.3f", peak, bias)
		}
	}
}

func TestSpeckleLeavesTheShadowsDark(t *testing.T) {
	truth := photons(120, 200)
	noise := truth.mapped(func(int, float64) float64 { return 0 }).noisy(0.1)
	noisy := truth.mapped(func(i int, v float64) float64 { return v * (1 + noise.values[i]) })
	dark := func(i int) bool { return truth.values[i] < 30 }
	if before, after := rmse(noisy.values, truth.values, dark), rmse(restored(t, noisy, Settings{}), truth.values, dark); !(after < before) {
		t.Errorf("the error in the shadows went from %.2f to %.2f", before, after)
	}
}

func TestDrawingsHaveNoNoise(t *testing.T) {
	step := func(is bool) float64 { return map[bool]float64{true: 255}[is] }
	for name, level := range map[string]func(z, y, x, c float64) float64{
		"rings":      func(_, y, x, _ float64) float64 { return 50 * math.Floor(math.Hypot(x-60, y-50)/12) },
		"soft discs": func(_, y, x, _ float64) float64 { return math.Round(255 * min(max(30-math.Hypot(x-60, y-50), 0), 1)) },
		"chessboard": func(_, y, x, _ float64) float64 { return step((int(x/5)+int(y/5))%2 == 0) },
		"grid":       func(_, y, x, _ float64) float64 { return step(int(x)%20 == 0 || int(y)%20 == 0) },
		"fine ring":  func(_, y, x, _ float64) float64 { return step(math.Abs(math.Hypot(x-60, y-50)-40) < 0.5) },
		"diagonals":  func(_, y, x, _ float64) float64 { return step(int(x+y)%30 == 0) },
		"dots":       func(_, y, x, _ float64) float64 { return step(atRandom(0.02, 1)(int(200*y + x))) },
		"ramp":       func(_, y, x, _ float64) float64 { return x + y/3 },
	} {
		truth := drawn(geometry.Size{1, 110, 120}, 1, level)
		if got := noiseOf(truth, Settings{}); got.Sigma > 1e-6 || !slices.Equal(restored(t, truth, Settings{}), truth.values) {
			t.Errorf("%s: found %+v, or changed it", name, got)
		}
		if got := noiseOf(truth.noisy(2), Settings{}); !(math.Abs(got.Sigma/2-1) < 0.1) && name != "chessboard" && name != "dots" {
			t.Errorf("%s with σ = 2: found %+v", name, got)
		}
	}
}

func TestNoiseWithinAMask(t *testing.T) {
	inside := func(i int) bool { return math.Hypot(float64(i%150-70), float64(i/150-70)) < 45 }
	masked := func(p piece) piece {
		return p.mapped(func(i int, v float64) float64 { return map[bool]float64{true: v}[inside(i)] })
	}
	if got := noiseOf(masked(photons(150, 255).noisy(8)), Settings{}); got.Gain != 0 || !(math.Abs(got.Sigma/8-1) < 0.06) {
		t.Errorf("σ = 8 is found as %+v", got)
	}
	camera := masked(photons(150, 50).counted(2, 100, 0))
	if e := rmse(restored(t, camera, Settings{}), camera.values, func(i int) bool { return !inside(i) }); !(e < 1) {
		t.Errorf("the frame around a camera's image moved by %g", e)
	}
}
