package denoise

import (
	"math"
	"slices"
	"testing"

	"example.com/cksvd/engine/geometry"
)

// patchy is 1 on average, and changes smoothly by a factor of five, as a texture's strength does.
func patchy(pixel int) float64 {
	return math.Exp(0.8 * math.Sin(float64(pixel/128)/13) * math.Cos(float64(pixel%128)/17))
}

func TestATextureOnShadingIsKept(t *testing.T) {
	for name, shading := range map[string]func(_, y, x, _ float64) float64{
		"a ramp":   func(_, y, x, _ float64) float64 { return 40 + x + y/2 },
		"vignette": func(_, y, x, _ float64) float64 { return 200 - ((x-50)*(x-50)+(y-70)*(y-70))/60 },
	} {
		ground := drawn(geometry.Size{1, 128, 128}, 1, shading)
		truth := ground.plus(14, blurredNoise(ground, 1, [3]float64{0, 0.8, 0.8}))
		plan := planned(t, truth.noisy(3), Settings{})
		if e := rmse(restoredBox(t, plan, geometry.Box{Size: ground.size}).Values, truth.values, nil); !(e < 3.1) || !plan.Noise[0].Doubtful {
			t.Errorf("on %s: an error of %.2f out of 3, and found %+v", name, e, plan.Noise[0])
		}
	}
}

// A texture has the picture's colour, where a sensor has noise of its own in each channel. In gray one cannot tell.
func TestUnevenDetailIsJudgedByItsColour(t *testing.T) {
	size, blur := geometry.Size{1, 128, 128}, [3]float64{0, 1, 1}
	level := func(z, y, x, _ float64) float64 { return shapes(z, y, x, 0) }
	gray, colour := drawn(size, 1, level), drawn(size, 3, level)
	shared, own := blurredNoise(gray, 1, blur), blurredNoise(colour, 2, blur)
	detailed := func(ownShare float64) piece {
		return colour.mapped(func(i int, v float64) float64 {
			return v + 11*patchy(i/3)*(shared.values[i/3]+ownShare*own.values[i])
		})
	}
	tissue := detailed(0.05)
	plan := planned(t, tissue, Settings{})
	if e := rmse(restoredBox(t, plan, geometry.Box{Size: size}).Values, tissue.values, nil); !(e < 1.5) || !plan.Noise[0].Doubtful {
		t.Errorf("a texture of about 11 levels was changed by %.2f; found %+v", e, plan.Noise)
	}
	uneven := gray.mapped(func(i int, v float64) float64 { return v + 11*patchy(i)*shared.values[i] })
	for name, c := range map[string]struct {
		given  piece
		kind   string
		unsure bool
	}{
		"a sensor's noise":   {detailed(0.5), "auto", false},
		"a texture, if told": {tissue, "correlated", false},
		"gray":               {uneven, "auto", true},
		"gray, if told":      {uneven, "correlated", false},
		"gray and even":      {gray.plus(11, shared), "auto", false},
	} {
		found := surveyed(t, c.given, Settings{KnownNoise: KnownNoise{Noise: c.kind}}).Noise
		if slices.ContainsFunc(found, func(n Noise) bool { return !n.Correlated || n.Unsure != c.unsure }) {
			t.Errorf("%s: found %+v", name, found)
		}
	}
}

func TestGrainInACellOrTwoIsNoFieldOfNoise(t *testing.T) {
	for grainy, want := range map[int]bool{0: false, 2: false, 4: true} {
		sure := slices.Concat(slices.Repeat([]float32{1.1}, 4), slices.Repeat([]float32{1.7}, grainy))
		if got := varies(sure, slices.Repeat([]float32{1}, 64), false); got != want {
			t.Errorf("with %d strong cells of 64: varies is %v", grainy, got)
		}
	}
}
