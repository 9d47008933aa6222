package coder

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas/kernel"
	"gonum.org/v1/gonum/floats"
)

var seedsFlag = flag.Uint64("seeds", 12, "problems of each kind in the property tests")

// hardships turn random rows into those that break coders.
var hardships = map[string]func(rng *rand.Rand, Y, D [][]float64){
	"plain": func(*rand.Rand, [][]float64, [][]float64) {},
	"twins": func(rng *rand.Rand, _, D [][]float64) {
		for range len(D) / 2 {
			floats.ScaleTo(D[rng.IntN(len(D))], float64(1-2*rng.IntN(2)), D[rng.IntN(len(D))])
		}
	},
	"near twins": func(rng *rand.Rand, _, D [][]float64) {
		for k := 1; k < len(D); k += 2 {
			floats.AddScaledTo(D[k], D[k-1], math.Pow(10, -1-8*rng.Float64()), D[k])
		}
	},
	"averages": func(rng *rand.Rand, _, D [][]float64) {
		for k := 2; k < len(D); k += 2 {
			floats.AddTo(D[k], D[rng.IntN(k)], D[rng.IntN(k)])
			floats.Scale(0.5, D[k])
		}
	},
	"coherent": func(_ *rand.Rand, Y, D [][]float64) {
		for _, row := range slices.Concat(Y, D) {
			floats.Scale(0.1, row)
			floats.AddConst(1/math.Sqrt(float64(len(row))), row)
		}
	},
	"low rank": func(rng *rand.Rand, _, D [][]float64) {
		basis := unitRows(rng, 1+len(D[0])/2, len(D[0]))
		for k, atom := range D {
			D[k] = residualOf(make([]float64, len(atom)), basis, atom[:len(basis)])
		}
	},
	"ties": func(rng *rand.Rand, Y, D [][]float64) {
		for _, row := range slices.Concat(Y, D) {
			for i := range row {
				row[i] = float64(rng.IntN(3)-1) / 4
			}
			row[rng.IntN(len(row))] = 0.25
		}
	},
	"uneven norms": func(rng *rand.Rand, _, D [][]float64) {
		for _, atom := range D {
			floats.Scale(math.Pow(10, -3*rng.Float64()), atom)
		}
	},
}

// forHardProblems calls check on seeded problems of every kind and of many shapes.
func forHardProblems(t *testing.T, check func(p precision, rng *rand.Rand, Y, D [][]float64) error) {
	for name, harden := range hardships {
		t.Run(name, func(t *testing.T) {
			inEachPrecision(t, func(t *testing.T, p precision) {
				for seed := range *seedsFlag {
					rng := seeded(seed)
					dim := 1 + rng.IntN(40)
					Y, D := unitRows(rng, 9, dim), unitRows(rng, 1+rng.IntN(140), dim)
					harden(rng, Y, D)
					if err := check(p, rng, Y, D); err != nil {
						t.Errorf("seed %d, %d × %d: %v", seed, len(D), dim, err)
					}
				}
			})
		})
	}
}

// slack is how far a unit atom's correlation with the residual may be off: some
// rounding errors on the terms that make up the residual.
func slack(p precision, y []float64, D [][]float64, x []float64) float64 {
	size := norm(y)
	for k, v := range x {
		size += math.Abs(v) * norm(D[k])
	}
	return map[string]float64{"f32": 1e-5, "f64": 1e-11}[p.name] * size
}

func TestPursuitsLeaveAResidualOrthogonalToTheirAtoms(t *testing.T) {
	forHardProblems(t, func(p precision, rng *rand.Rand, Y, D [][]float64) error {
		for _, s := range everyConstraint(1+rng.IntN(len(Y[0])+3), 0, 0)[:4] {
			for i, x := range p.code(t, Y, D, s) {
				r := residualOf(Y[i], D, x)
				if norm(r) > norm(Y[i]) {
					return fmt.Errorf("%s, row %d: the residual grew to %g", nameOf(s), i, norm(r))
				}
				for k, v := range x {
					if c := floats.Dot(r, D[k]) / norm(D[k]); v != 0 && math.Abs(c) > slack(p, Y[i], D, x) {
						return fmt.Errorf("%s, row %d: atom %d has correlation %g", nameOf(s), i, k, c)
					}
				}
			}
		}
		return nil
	})
}

// optimal checks the conditions for x to minimise the lasso of s. Less the ridge's part, every
// correlation is at most Lambda, and is that, signed, where x is not zero.
func optimal(y []float64, D [][]float64, x []float64, s Settings, slack float64) error {
	r := residualOf(y, D, x)
	for k, v := range x {
		c := floats.Dot(r, D[k]) - s.Lambda2*v
		off := kernel.Strength(c, s.Positive) - s.Lambda
		if v != 0 {
			off = math.Abs(c - math.Copysign(s.Lambda, v))
		}
		if !(off <= slack*norm(D[k])) {
			return fmt.Errorf("atom %d at %g is off by %g, with lambda %g and %g", k, v, off, s.Lambda, s.Lambda2)
		}
	}
	return nil
}

func TestLassoSolversMeetTheOptimalityConditions(t *testing.T) {
	forHardProblems(t, func(p precision, rng *rand.Rand, Y, D [][]float64) error {
		for _, s := range everyConstraint(0, math.Pow(10, -4*rng.Float64()), math.Pow(10, 2-9*rng.Float64()))[6:] {
			for i, x := range p.code(t, Y, D, s) {
				if err := optimal(Y[i], D, x, s, slack(p, Y[i], D, x)); err != nil {
					return fmt.Errorf("%s, row %d: %w", nameOf(s), i, err)
				}
			}
		}
		return nil
	})
}

func TestLARSEndsOnTheLassoPath(t *testing.T) {
	forHardProblems(t, func(p precision, rng *rand.Rand, Y, D [][]float64) error {
		s := Settings{Method: LARS, Sparsity: 1 + rng.IntN(len(Y[0])+3), Positive: rng.IntN(2) == 0}
		for i, x := range p.code(t, Y, D, s) {
			r, lambda := residualOf(Y[i], D, x), 0.0
			for k, v := range x {
				if v != 0 || nonZeros(x) == 0 {
					lambda = max(lambda, kernel.Strength(floats.Dot(r, D[k]), s.Positive))
				}
			}
			// An atom too near the span to enter may pass the bound by that distance.
			near := map[string]float64{"f32": 2e-2, "f64": 1e-6}[p.name] * norm(Y[i])
			if err := optimal(Y[i], D, x, Settings{Lambda: lambda, Positive: s.Positive}, near+slack(p, Y[i], D, x)); err != nil {
				return fmt.Errorf("row %d: %w", i, err)
			}
		}
		return nil
	})
}

func TestMaxErrorIsMetWheneverTheAtomsCanMeetIt(t *testing.T) {
	rng := seeded(8)
	Y, D := unitRows(rng, 50, 14), unitRows(rng, 70, 14)
	inEachPrecision(t, func(t *testing.T, p precision) {
		for _, bound := range []float64{0.5, 1e-2, 1e-4} {
			for _, s := range everyConstraint(14, 0, 0) {
				s.MaxError = bound
				for i, x := range p.code(t, Y, D, s) {
					if left := norm(residualOf(Y[i], D, x)); left > bound*(1+p.tolerance) {
						t.Fatalf("%s, row %d: residual %g above %g", nameOf(s), i, left, bound)
					}
				}
			}
		}
	})
}
