package coder

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// ownCells cuts a sample and the atoms down to the cells that the sample has.
func ownCells(y []float64, D [][]float64) (cells []float64, atoms [][]float64) {
	atoms = make([][]float64, len(D))
	for i, v := range y {
		if !math.IsNaN(v) {
			cells = append(cells, v)
			for k := range D {
				atoms[k] = append(atoms[k], D[k][i])
			}
		}
	}
	return cells, atoms
}

func TestMaskedCodesAreThoseOfEachSamplesOwnCells(t *testing.T) {
	for seed := range uint64(6) {
		rng := seeded(seed)
		dim := 24 + rng.IntN(30)
		Y, D := unitRows(rng, 3, dim), unitRows(rng, 5+rng.IntN(90), dim)
		for _, atom := range D {
			floats.Scale(0.3+2*rng.Float64(), atom)
		}
		Y = slices.Concat(punch(rng, Y, 0.05), Y[:1], punch(rng, Y, 0.5))
		for _, s := range everyConstraint(5, 0.1, 0.3) {
			if s.Lambda2 == 0 {
				s.MaxError = 0.5 * float64(seed%2)
			}
			masked := s
			masked.Masked = true
			var want [][]float64
			for _, y := range Y {
				cells, atoms := ownCells(y, D)
				want = append(want, denseCodes[float64](t, [][]float64{cells}, atoms, s)[0])
			}
			for _, p := range precisions {
				for i, x := range p.code(t, Y, D, masked) {
					if err := differ(x, want[i], p.tolerance); err != nil {
						t.Fatalf("seed %d, %s in %s, row %d: %v", seed, nameOf(masked), p.name, i, err)
					}
				}
			}
		}
	}
}

func TestMaskedCodesAreOptimalOnHardProblems(t *testing.T) {
	forHardProblems(t, func(p precision, rng *rand.Rand, Y, D [][]float64) error {
		Y = punch(rng, Y, rng.Float64())
		all := everyConstraint(1+rng.IntN(len(Y[0])), math.Pow(10, -3*rng.Float64()), math.Pow(10, -4*rng.Float64()))
		for _, s := range []Settings{all[rng.IntN(4)], all[6+rng.IntN(8)]} {
			s.Masked = true
			for i, x := range p.code(t, Y, D, s) {
				y, atoms := ownCells(Y[i], D)
				if s.Method != Lasso { // the fit is the best on its own atoms
					for k := range atoms {
						if x[k] == 0 {
							clear(atoms[k])
						}
					}
				}
				if err := optimal(y, atoms, x, s, slack(p, y, atoms, x)); err != nil {
					return fmt.Errorf("%s, row %d: %w", nameOf(s), i, err)
				}
			}
		}
		return nil
	})
}

func TestMaskedErrorsCountOnlyTheCellsPresent(t *testing.T) {
	rng := seeded(4)
	Y, D := unitRows(rng, 6, 20), unitRows(rng, 30, 20)
	Y = slices.Concat(Y[:2], punch(rng, Y[:1], 1), punch(rng, Y[2:], 0.4))
	for _, s := range everyConstraint(4, 0.1, 0.1) {
		var complete, out Codes[float64]
		s.Errors = true
		coderOf(dictionaryOf[float64](D), s).Code(flatten[float64](Y[:2]), &complete)
		s.Masked = true
		c := coderOf(dictionaryOf[float64](D), s)
		c.Code(flatten[float64](Y), &out)
		if out.Extreme || out.Start[2] != out.Start[3] || !slices.Equal(rowBits(&out, 1), rowBits(&complete, 1)) {
			t.Errorf("%s: a complete sample changed, or one with no cell has a code: %+v", nameOf(s), out)
		}
		for i, x := range codesBy(t, c, Y) {
			y, atoms := ownCells(Y[i], D)
			if want := norm(residualOf(y, atoms, x)); math.Abs(out.Error[i]-want*want) > 1e-12 {
				t.Errorf("%s, row %d: error %g, want %g", nameOf(s), i, out.Error[i], want*want)
			}
		}
		if c.Code(append(slices.Repeat([]float64{math.NaN()}, 19), math.Inf(1)), &out); !out.Extreme {
			t.Errorf("%s: Inf passed for a missing cell", nameOf(s))
		}
	}
}

func TestAnUnlimitedPositivePursuitIsNonNegativeLeastSquares(t *testing.T) {
	rng := seeded(5)
	Y, D := unitRows(rng, 50, 30), unitRows(rng, 20, 30)
	hardships["coherent"](rng, Y, D)
	for _, method := range []Method{OMP, ORMP} {
		s := Settings{Method: method, Sparsity: len(D), Positive: true}
		for i, x := range denseCodes[float64](t, Y, D, s) {
			if err := optimal(Y[i], D, x, s, 1e-10); err != nil {
				t.Fatalf("%s, row %d: %v", nameOf(s), i, err)
			}
		}
	}
}

func TestPositiveGainsForetellWhereMinGainStops(t *testing.T) {
	rng := seeded(6)
	Y, D := unitRows(rng, 200, 16), unitRows(rng, 60, 16)
	hardships["coherent"](rng, Y, D)
	const threshold = 3e-4
	c := coderOf(dictionaryOf[float64](D), Settings{Method: ORMP, Sparsity: 16, Positive: true, Gains: true})
	var probe, out Codes[float64]
	c.Code(flatten[float64](Y), &probe)
	foretold := 0
	for i := range Y {
		foretold += slices.IndexFunc(append(slices.Clone(probe.Gain[probe.Start[i]:probe.Start[i+1]]), 0), func(g float64) bool { return g < threshold })
	}
	c.settings.MinGain = threshold
	if c.Code(flatten[float64](Y), &out); math.Abs(float64(foretold)/float64(len(out.Index))-1) > 0.01 || 10*foretold > 9*len(probe.Index) {
		t.Errorf("%d atoms of %d were foretold, and %d taken", foretold, len(probe.Index), len(out.Index))
	}
}

func TestAnElasticNetMayUseMoreAtomsThanDim(t *testing.T) {
	rng := seeded(7)
	Y, D := unitRows(rng, 5, 4), unitRows(rng, 90, 4)
	inEachPrecision(t, func(t *testing.T, p precision) {
		for _, s := range everyConstraint(0, 0.01, 2)[6:] {
			for i, x := range p.code(t, Y, D, s) {
				if err := optimal(Y[i], D, x, s, 1e-6); s.Lambda2 > 0 && (err != nil || nonZeros(x) < 30) {
					t.Errorf("%s, row %d: %d atoms, %v", nameOf(s), i, nonZeros(x), err)
				}
			}
		}
	})
}
