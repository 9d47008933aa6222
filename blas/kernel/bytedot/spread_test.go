package bytedot

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas"
)

func TestSpreadKeepsCosinesAndLeavesNoLargeEntry(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	for _, dim := range []int{1, 2, 7, 128, 255, 768} {
		vectors, _ := drawn(rng, Panel, dim)
		var before []float64
		for i, v := range vectors {
			spread, norm := slices.Clone(v), math.Sqrt(blas.SumSquares(v))
			if Spread(spread, spread); math.Abs(math.Sqrt(blas.SumSquares(spread))-norm) > 1e-13*norm || Largest(spread) > 5*norm/math.Sqrt(float64(dim)) {
				t.Errorf("dim %d: vector %d of norm %g became %v", dim, i, norm, spread)
			}
			if i > 0 && math.Abs(cosine(spread, before)-cosine(v, vectors[i-1])) > 1e-13 {
				t.Errorf("dim %d: the cosine of vectors %d and %d changed", dim, i-1, i)
			}
			before = spread
		}
	}
}

func TestSpreadPaysOnlyForLargeEntries(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 1))
	for _, dim := range []int{16, 64, 768} {
		rows := make([]float64, 300*dim)
		for j := range rows {
			rows[j] = 1e200 * rng.NormFloat64()
		}
		plain := SpreadPays(rows, dim)
		for j := 5; j < len(rows); j += dim {
			rows[j] = 1e200 * 30
		}
		if plain || !SpreadPays(rows, dim) {
			t.Errorf("dim %d: %v for normal rows, and %v with a large entry", dim, plain, SpreadPays(rows, dim))
		}
	}
}
