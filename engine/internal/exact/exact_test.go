package exact

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestSumsAreExactInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		terms := rapid.SliceOf(rapid.Float64Range(-1e300, 1e300)).Draw(t, "terms")
		var forth, shuffled Sum
		want, largest := new(big.Float).SetPrec(2200), 0.0
		for i, x := range rapid.Permutation(terms).Draw(t, "shuffled") {
			forth.Add(terms[i])
			shuffled.Add(x)
			want.Add(want, big.NewFloat(x))
			largest = max(largest, math.Abs(x))
		}
		if value, _ := want.Float64(); forth != shuffled || math.Abs(forth.Value()-value) > 1e-15*max(largest, math.Abs(value)) {
			t.Fatalf("got %g and %g, want %g", forth.Value(), shuffled.Value(), value)
		}
	})
}

func TestSmallTermsOutliveLargeOnes(t *testing.T) {
	var s Sum
	for _, x := range []float64{1e200, 5e-324, -1e200} {
		s.Add(x)
	}
	if s.Value() != 5e-324 {
		t.Errorf("got %g", s.Value())
	}
}
