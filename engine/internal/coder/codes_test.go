package coder

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSortedCodesAreTheSameAndComeWithTheirErrors(t *testing.T) {
	rng := seeded(10)
	Y, D := scaledRows(unitRows(rng, 40, 20), 7), scaledRows(unitRows(rng, 45, 20), 2)
	clear(Y[0])
	floats.Scale(1e-3, Y[1])
	for i, y := range Y[2:20] { // ever nearer to an exact fit
		floats.AddScaledTo(y, D[i], math.Pow(2, -float64(i)/2), y)
	}
	for _, s := range slices.Concat(everyCoder(11, 0.3), everyCoder(0, 0.3)) {
		want := denseCodes[float32](t, Y, D, s)
		s.Sorted, s.Errors = true, true
		var out Codes[float32]
		coderOf(dictionaryOf[float32](D), s).Code(flatten[float32](Y), &out)
		for i, x := range denseCodes[float32](t, Y, D, s) {
			if index := out.Index[out.Start[i]:out.Start[i+1]]; !slices.IsSorted(index) || !slices.Equal(x, want[i]) {
				t.Fatalf("%s, row %d: atoms %d, code %g for %g", nameOf(s), i, index, x, want[i])
			}
			if r := residualOf(Y[i], D, x); math.Abs(out.Error[i]-floats.Dot(r, r)) > 1e-3*floats.Dot(r, r) {
				t.Fatalf("%s, row %d: error %g for %g", nameOf(s), i, out.Error[i], floats.Dot(r, r))
			}
		}
	}
}

func TestAnAtomThatEndsAtZeroIsDroppedAndHandsOnItsGain(t *testing.T) {
	c := coderOf(dictionaryOf[float64](identity(3)), Settings{Sparsity: 3})
	var out Codes[float64]
	out.reset(1, false)
	c.emit(&out, sample{scale: 1}, []int32{2, 0, 1}, []float64{0, 5, 6}, []float64{4, 2, 1})
	if !slices.Equal(out.Index, []int32{0, 1}) || !slices.Equal(out.Value, []float64{5, 6}) || !slices.Equal(out.Gain, []float64{6, 1}) || out.Start[1] != 2 {
		t.Errorf("got %+v", out)
	}
}
