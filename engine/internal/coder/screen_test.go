package coder

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
)

func TestOMPTakesTheMostCorrelatedAtomAtEveryStep(t *testing.T) {
	forHardProblems(t, func(p precision, _ *rand.Rand, Y, D [][]float64) error {
		before := p.code(t, Y, D, Settings{})
		for sparsity := 1; sparsity <= min(len(Y[0]), 7); sparsity++ {
			after := p.code(t, Y, D, Settings{Sparsity: sparsity})
			for i, x := range before {
				r, best, taken := residualOf(Y[i], D, x), 0.0, math.Inf(1)
				for k, atom := range D {
					c := math.Abs(floats.Dot(r, atom)) / max(norm(atom), 1e-300)
					if best = max(best, c); x[k] == 0 && after[i][k] != 0 && nonZeros(x) == sparsity-1 {
						taken = c
					}
				}
				if taken < best-slack(p, Y[i], D, x) {
					return fmt.Errorf("row %d, step %d: took a correlation of %g beside %g", i, sparsity, taken, best)
				}
			}
			before = after
		}
		return nil
	})
}

// Near twins leave several candidates, and samples that a few atoms nearly explain
// leave correlations too small for the first scale.
func TestALargeDictionaryIsScreenedAndFollowsItsAtoms(t *testing.T) {
	rng, s := seeded(10), Settings{Method: OMP, Sparsity: 12}
	Y, D := unitRows(rng, 41, 48), unitRows(rng, 1031, 48)
	for k := 1; k < len(D); k += 2 {
		floats.AddScaledTo(D[k], D[k-1], 1e-3, D[k])
	}
	for i := 0; i < len(Y); i += 2 {
		floats.AddScaledTo(Y[i], D[10*i], math.Pow(10, -5*rng.Float64()), Y[i])
	}
	if blas.Tier() != "avx2" {
		t.Skip("the portable tier does not screen")
	}
	d := dictionaryOf[float64](unitRows(rng, len(D), 48))
	c, atoms := newCoder(d, s), slices.Concat(D...)
	if d.set(atoms); d.coarse == nil {
		t.Fatal("not screened")
	}
	for i, x := range codesBy(t, testCoder[float64]{&c.intake, c.Code}, Y) {
		if err := differ(x, slowPursuit(Y[i], D, s), 1e-7); err != nil {
			t.Fatalf("row %d: %v", i, err)
		}
	}
	var out Codes[float64]
	samples := flatten[float64](Y)
	if n := testing.AllocsPerRun(2, func() { c.Code(samples, &out) }); n != 0 {
		t.Errorf("%g allocations", n)
	}
}
