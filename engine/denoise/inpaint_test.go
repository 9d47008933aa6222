package denoise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/engine/geometry"
)

func (p piece) without(missing func(i int) bool) piece {
	return p.mapped(func(i int, v float64) float64 { return map[bool]float64{true: math.NaN(), false: v}[missing(i)] })
}

// atRandom picks a share of the numbers, in runs of a length.
func atRandom(share float64, run int) func(i int) bool {
	return func(i int) bool { return rand.New(rand.NewPCG(uint64(i/run), 9)).Float64() < share }
}

func TestEachStageOfInpaintingLowersTheError(t *testing.T) {
	waves := func(z, y, x, c float64) float64 {
		return 100 + 30*c + 40*math.Sin(0.9*x+0.5*y+z) + 30*math.Cos(0.3*x-0.8*y+c)
	}
	for name, c := range map[string]struct {
		size     geometry.Size
		channels int
		missing  func(i int) bool
	}{
		"signal": {geometry.Size{1, 1, 800}, 1, atRandom(0.5, 1)}, "image": {geometry.Size{1, 40, 40}, 1, atRandom(0.7, 1)},
		"colour": {geometry.Size{1, 24, 24}, 3, atRandom(0.5, 3)}, "each channel's own holes": {geometry.Size{1, 24, 24}, 2, atRandom(0.5, 1)},
		"volume": {geometry.Size{8, 16, 16}, 1, atRandom(0.5, 1)},
	} {
		truth := drawn(c.size, c.channels, waves)
		given := truth.without(c.missing)
		plan := planned(t, given, Settings{Inpaint: true, Threads: 3})
		smooth, filled := plan.mixing.whitened(given), given.mapped(func(_ int, v float64) float64 { return v })
		smooth.fillSmoothly()
		plan.overwrite(filled, smooth, nil)
		refined := restoredBox(t, plan, geometry.Box{Size: c.size}).Values
		a, b := rmse(filled.values, truth.values, nil), rmse(restored(t, given, Settings{Inpaint: true, Plain: true}), truth.values, nil)
		if e := rmse(refined, truth.values, nil); !(b < a && e < b/2) {
			t.Errorf("%s: errors of %.2f when smooth, %.2f coded and %.2f refined", name, a, b, e)
		}
		if rmse(refined, truth.values, func(i int) bool { return !c.missing(i) }) != 0 {
			t.Errorf("%s: a known value changed", name)
		}
		if !slices.Equal(refined, restored(t, given, Settings{Inpaint: true})) {
			t.Errorf("%s: 1 and 3 threads differ", name)
		}
	}
}

func TestHolesAreCounted(t *testing.T) {
	truth := drawn(geometry.Size{1, 30, 40}, 2, func(_, y, x, _ float64) float64 { return x + y })
	tile := restoredBox(t, planned(t, truth.without(func(i int) bool {
		y, x := i/2/40, i/2%40
		return i%2 == 1 || y >= 10 && y < 22 && x >= 10 && x < 24
	}), Settings{Inpaint: true}), geometry.Box{Size: truth.size})
	if want := (Holes{Filled: 12 * 14, Remote: 4 * 6, Left: 30 * 40}); tile.Holes != want {
		t.Errorf("got %+v, want %+v", tile.Holes, want)
	}
	if e := rmse(tile.Values, truth.values, func(i int) bool { return i%2 == 0 }); !(e < 0.3) {
		t.Errorf("a wide hole in a ramp leaves an error of %.2f", e)
	}
}
