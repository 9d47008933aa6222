package coder

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
)

func TestSmallCasesWithKnownCodes(t *testing.T) {
	I4, long := identity(4), [][]float64{{10, 0}, {0, 1}}
	greedy := func(s Settings) []Settings {
		other := s
		other.Method = ORMP
		return []Settings{s, other}
	}
	lasso := func(lambda float64) []Settings { return everyCoder(0, lambda)[3:] }
	cases := []struct {
		name     string
		D        [][]float64
		y        []float64
		settings []Settings
		want     []float64
	}{
		{"a zero sample", I4, []float64{0, 0, 0, 0}, everyCoder(2, 0.1), []float64{0, 0, 0, 0}},
		{"a sample outside every atom", I4[:2], []float64{0, 0, 1, 1}, everyCoder(2, 0.1), []float64{0, 0}},
		{"a long atom has no head start", long, []float64{1, 2}, greedy(Settings{Sparsity: 1}), []float64{0, 2}},
		{"codes fit the atoms as given", long, []float64{1, 2}, everyCoder(2, 0), []float64{0.1, 2}},
		{"a long atom is cheap for the lasso", long, []float64{1, 2}, lasso(3), []float64{0.07, 0}},
		{"a zero atom", [][]float64{{0, 0}, {0, 1}}, []float64{1, 2}, everyCoder(2, 0), []float64{0, 2}},
		{"error met by one atom", I4, []float64{3, 0, 2, 0}, greedy(Settings{Sparsity: 4, MaxError: 2.5}), []float64{3, 0, 0, 0}},
		{"error met exactly", I4, []float64{3, 0, 2, 0}, greedy(Settings{Sparsity: 4, MaxError: 2}), []float64{3, 0, 0, 0}},
		{"error met by no atom", I4, []float64{3, 0, 2, 0}, greedy(Settings{Sparsity: 4, MaxError: 5}), []float64{0, 0, 0, 0}},
		{"error far below the sample", I4, []float64{1e4, 3, 0.5, 2}, greedy(Settings{Sparsity: 4, MaxError: 1}), []float64{1e4, 3, 0, 2}},
		{"error on the path", I4, []float64{3, 0, 2, 0}, []Settings{
			{Method: LARS, Sparsity: 4, MaxError: 2.5}, {Method: Lasso, Solver: Sweeps, Lambda: 0.1, MaxError: 2.5},
		}, []float64{3 - 2.5/math.Sqrt2, 0, 2 - 2.5/math.Sqrt2, 0}},
		{"lasso ties", I4, []float64{2, 2, -2, 0}, lasso(0.5), []float64{1.5, 1.5, -1.5, 0}},
		{"lambda at the first breakpoint", I4, []float64{2, 2, -2, 0}, lasso(2), []float64{0, 0, 0, 0}},
		{"ties go to the first atoms", I4, []float64{2, 2, -2, 0}, greedy(Settings{Sparsity: 2}), []float64{2, 2, 0, 0}},
		{"ties with room for all", I4, []float64{2, 2, -2, 0}, everyCoder(3, 0), []float64{2, 2, -2, 0}},
		{"sparsity above dim", I4, []float64{1, 2, 3, 4}, everyCoder(9, 0), []float64{1, 2, 3, 4}},
		{"twins", [][]float64{{0, 1}, {1, 0}, {1, 0}, {-1, 0}}, []float64{3, 1}, everyCoder(4, 0), []float64{1, 3, 0, 0}},
	}
	inEachPrecision(t, func(t *testing.T, p precision) {
		for _, c := range cases {
			for _, s := range c.settings {
				x := p.code(t, [][]float64{c.y}, c.D, s)[0]
				if err := differ(x, c.want, p.tolerance/10); err != nil || nonZeros(x) != nonZeros(c.want) {
					t.Errorf("%s, %s: got %g, want %g", c.name, nameOf(s), x, c.want)
				}
			}
		}
	})
}

func TestADependentAtomEndsInAQuietStop(t *testing.T) {
	D, y := append(identity(4), []float64{0, 1 / math.Sqrt2, 1 / math.Sqrt2, 0}), []float64{0, 2, 1, 1}
	for _, s := range everyCoder(4, 0) {
		x := denseCodes[float64](t, [][]float64{y}, D, s)[0]
		if left := norm(residualOf(y, D, x)); left > 1e-12 || s.Method != Lasso && nonZeros(x) > 3 {
			t.Errorf("%s: code %g leaves %g", nameOf(s), x, left)
		}
	}
}

func TestExactlySparseSamplesGetNoExtraAtoms(t *testing.T) {
	rng := seeded(4)
	D, Y := unitRows(rng, 100, 64), make([][]float64, 50)
	for i := range Y {
		Y[i] = floats.AddScaledTo(make([]float64, 64), D[i], -0.4, D[50+i])
	}
	inEachPrecision(t, func(t *testing.T, p precision) {
		for _, s := range everyCoder(8, 0) {
			for i, x := range p.code(t, Y, D, s) {
				if nonZeros(x) != 2 {
					t.Fatalf("%s, row %d: %d atoms", nameOf(s), i, nonZeros(x))
				}
			}
		}
	})
}

func TestScalingTheDataOrTheAtomsScalesTheCodes(t *testing.T) {
	rng := seeded(5)
	Y, D := unitRows(rng, 20, 12), unitRows(rng, 30, 12)
	Y = append(Y, punch(rng, Y[:5], 0.2)...)
	scales := map[string][]float64{"f32": {255, 1e-25, 1e25, 1e-33, 1e37}, "f64": {255, 1e-25, 1e25, 1e-200, 1e200}}
	inEachPrecision(t, func(t *testing.T, p precision) {
		for _, s := range append(everyConstraint(4, 0.1, 0.2), Settings{Method: ORMP, Sparsity: 7, MaxError: 0.3}) {
			s.Masked = true
			want := p.code(t, Y, D, s)
			for _, scale := range scales[p.name] {
				forAtoms := s
				forAtoms.Lambda *= scale
				forData := forAtoms
				forData.MaxError *= scale
				if forAtoms.Lambda2 = s.Lambda2 * scale * scale; s.Lambda2 > 0 && math.Abs(math.Log10(scale)) > 100 {
					continue // beyond float64
				}
				byData := scaledRows(p.code(t, scaledRows(Y, scale), D, forData), 1/scale)
				byAtoms := scaledRows(p.code(t, Y, scaledRows(D, scale), forAtoms), scale)
				for i := range Y {
					for _, got := range [][]float64{byData[i], byAtoms[i]} {
						if err := differ(got, want[i], p.tolerance); err != nil {
							t.Fatalf("%s at %g, row %d: %v", nameOf(s), scale, i, err)
						}
					}
				}
			}
		}
	})
}

func TestErrorAndGainRulesMatchTheSlowPursuit(t *testing.T) {
	rng := seeded(6)
	Y, D := unitRows(rng, 30, 16), unitRows(rng, 40, 16)
	for _, y := range Y {
		floats.Scale(30*rng.Float64(), y)
	}
	inEachPrecision(t, func(t *testing.T, p precision) {
		for _, s := range []Settings{{Method: OMP, MaxError: 7}, {Method: ORMP, MaxError: 7}, {Method: OMP, MinGain: 20}, {Method: ORMP, MinGain: 20}} {
			s.Sparsity = 8
			for i, x := range p.code(t, Y, D, s) {
				if err := differ(x, slowPursuit(Y[i], D, s), p.tolerance); err != nil {
					t.Fatalf("%+v, row %d: %v", s, i, err)
				}
			}
		}
	})
}

func TestGainsAreTheFallsInSquaredError(t *testing.T) {
	rng := seeded(7)
	Y, D := scaledRows(unitRows(rng, 9, 10), 50), scaledRows(unitRows(rng, 25, 10), 3)
	for _, method := range []Method{OMP, ORMP} {
		var out Codes[float64]
		coderOf(dictionaryOf[float64](D), Settings{Method: method, Sparsity: 4, Gains: true}).Code(flatten[float64](Y), &out)
		for i, y := range Y {
			var atoms []int
			before := floats.Dot(y, y)
			for j := out.Start[i]; j < out.Start[i+1]; j++ {
				atoms = append(atoms, int(out.Index[j]))
				r := residualOf(y, D, leastSquares(y, D, atoms))
				if fall := before - floats.Dot(r, r); math.Abs(out.Gain[j]-fall) > 1e-9*fall {
					t.Fatalf("row %d: gain %g for a fall of %g", i, out.Gain[j], fall)
				}
				before = floats.Dot(r, r)
			}
			if len(atoms) != 4 {
				t.Fatalf("row %d has %d atoms", i, len(atoms))
			}
		}
	}
}

func TestRowsThatAreNotFiniteAreFlaggedAndPassedOver(t *testing.T) {
	t.Run("f32", flagsExtremes[float32])
	t.Run("f64", flagsExtremes[float64])
}

func flagsExtremes[T blas.Float](t *testing.T) {
	for _, s := range everyCoder(1, 0.1) {
		c := coderOf(dictionaryOf[T](identity(2)), s)
		var out Codes[T]
		for _, v := range []float64{math.NaN(), math.Copysign(math.NaN(), -1), math.Inf(1), math.Inf(-1), 3e30, 1e29, 1} {
			c.Code([]T{1, 0, 0, T(v), 0, 0, 0, 1}, &out)
			finite, atoms := v-v == 0, out.Start[2]-out.Start[1]
			if out.Extreme != (!finite || v > 1e30) || finite != (atoms == 1) || len(out.Index) != 2+int(atoms) {
				t.Errorf("%s, with %g: flagged %v, rows start at %d", nameOf(s), v, out.Extreme, out.Start)
			}
		}
	}
}
