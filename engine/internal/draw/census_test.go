package draw

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestNoRowIsMoreThanItsShareOfTheEnergy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var census Census
		for range rapid.IntRange(1, 6).Draw(t, "classes") {
			census[rapid.IntRange(1, Levels-1).Draw(t, "level")] += 1 << rapid.IntRange(0, 12).Draw(t, "count")
		}
		atoms := int64(rapid.IntRange(1, 200).Draw(t, "atoms"))
		energy, ceiling := census.Energy(1 / float64(atoms))
		want := 0.0
		for level, count := range census {
			want += float64(count) * min(squareOf[level], ceiling)
		}
		if !(math.Abs(energy/want-1) < 1e-9) || census.From(1) > atoms && !(math.Abs(ceiling*float64(atoms)/energy-1) < 1e-9) {
			t.Fatalf("the energy is %g under the ceiling %g, and the rows have %g", energy, ceiling, want)
		}
	})
}
