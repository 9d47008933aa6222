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

// precision runs the coders in one arithmetic, on and to float64.
type precision struct {
	name      string
	tolerance float64 // relative, on well-conditioned problems
	code      func(t testing.TB, Y, D [][]float64, s Settings) [][]float64
}

var precisions = []precision{
	{"f32", 2e-4, denseCodes[float32]}, {"f64", 1e-10, denseCodes[float64]},
	{"f32", 2e-4, screenedCodes[float32]}, {"f64", 1e-10, screenedCodes[float64]},
}

func inEachPrecision(t *testing.T, test func(*testing.T, precision)) {
	for _, p := range precisions {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

// everyCoder lists each method and solver.
func everyCoder(sparsity int, lambda float64) []Settings {
	return []Settings{
		{Method: OMP, Sparsity: sparsity}, {Method: ORMP, Sparsity: sparsity}, {Method: LARS, Sparsity: sparsity},
		{Method: Lasso, Solver: Homotopy, Lambda: lambda}, {Method: Lasso, Solver: Sweeps, Lambda: lambda},
	}
}

// everyConstraint lists each coder plain, positive, and as an elastic net with and without that.
func everyConstraint(sparsity int, lambda, lambda2 float64) (all []Settings) {
	for _, s := range everyCoder(sparsity, lambda) {
		for _, s.Positive = range []bool{false, true} {
			if all = append(all, s); s.Method == Lasso {
				elastic := s
				elastic.Lambda2 = lambda2
				all = append(all, elastic)
			}
		}
	}
	return all
}

// punch returns a copy of Y in which each cell is NaN with the given chance.
func punch(rng *rand.Rand, Y [][]float64, chance float64) [][]float64 {
	holed := scaledRows(Y, 1)
	for _, y := range holed {
		for i := range y {
			if rng.Float64() < chance {
				y[i] = math.NaN()
			}
		}
	}
	return holed
}

func nameOf(s Settings) string {
	return []string{"omp", "ormp", "lars", "lasso"}[s.Method] + []string{"", "-sweeps", "-homotopy"}[s.Solver] +
		map[bool]string{true: "-positive"}[s.Positive] + map[bool]string{true: "-elastic"}[s.Lambda2 > 0] + map[bool]string{true: "-masked"}[s.Masked]
}

func flatten[T blas.Float](rows [][]float64) []T {
	var flat []T
	for _, v := range slices.Concat(rows...) {
		flat = append(flat, T(v))
	}
	return flat
}

func dictionaryOf[T blas.Float](D [][]float64) *gramDictionary[T] {
	d := New[T](Settings{}, len(D), len(D[0])).(*gramDictionary[T])
	d.set(slices.Concat(D...))
	return d
}

func (d *gramDictionary[T]) set(D []float64) { _ = d.SetAtoms(D, 1, nil) }

// A testCoder is a Coder whose settings can be read.
type testCoder[T blas.Float] struct {
	*intake[T]
	Code func(Y []T, out *Codes[T])
}

// coderOf is the Coder that New would give for those atoms and settings.
func coderOf[T blas.Float](d *gramDictionary[T], s Settings) testCoder[T] {
	if s.Sweeps(d.atoms) {
		c := newSweptCoder(&d.unitAtoms, s)
		return testCoder[T]{&c.intake, c.Code}
	}
	c := newCoder(d, s)
	return testCoder[T]{&c.intake, c.Code}
}

func denseCodes[T blas.Float](t testing.TB, Y, D [][]float64, s Settings) [][]float64 {
	t.Helper()
	return codesBy(t, coderOf(dictionaryOf[T](D), s), Y)
}

// screenedCodes screens OMP however small the dictionary.
func screenedCodes[T blas.Float](t testing.TB, Y, D [][]float64, s Settings) [][]float64 {
	t.Helper()
	if s.Method != OMP || s.Positive {
		return denseCodes[T](t, Y, D, s)
	}
	c := newCoder(dictionaryOf[T](D), s)
	c.makePursuits(min(s.Sparsity, c.dictionary.rank()), true)
	return codesBy(t, testCoder[T]{&c.intake, c.Code}, Y)
}

// codesBy also checks what Codes promises of every result.
func codesBy[T blas.Float](t testing.TB, c testCoder[T], Y [][]float64) [][]float64 {
	t.Helper()
	var out Codes[T]
	s := c.settings
	c.Code(flatten[T](Y), &out)
	if len(out.Start) != len(Y)+1 || int(out.Start[len(Y)]) != len(out.Index) || len(out.Value) != len(out.Index) {
		t.Fatalf("%s: malformed codes %+v", nameOf(s), out)
	}
	X := make([][]float64, len(Y))
	for i := range X {
		X[i] = make([]float64, c.atoms.atoms)
		for j := out.Start[i]; j < out.Start[i+1]; j++ {
			k, v := out.Index[j], float64(out.Value[j])
			if X[i][k] != 0 || v == 0 || math.IsNaN(v) || math.IsInf(v, 0) || s.Positive && v < 0 {
				t.Fatalf("%s: row %d has atom %d twice, or with value %g", nameOf(s), i, k, v)
			}
			X[i][k] = v
		}
		if s.Method != Lasso && nonZeros(X[i]) > s.Sparsity {
			t.Fatalf("%s: row %d has %d atoms, above %d", nameOf(s), i, nonZeros(X[i]), s.Sparsity)
		}
	}
	return X
}

func nonZeros(x []float64) int { return floats.Count(func(v float64) bool { return v != 0 }, x) }

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// unitRows returns random directions.
func unitRows(rng *rand.Rand, count, dim int) [][]float64 {
	rows := make([][]float64, count)
	for i := range rows {
		rows[i] = make([]float64, dim)
		for j := range rows[i] {
			rows[i][j] = rng.NormFloat64()
		}
		floats.Scale(1/norm(rows[i]), rows[i])
	}
	return rows
}

func scaledRows(rows [][]float64, scale float64) [][]float64 {
	scaled := make([][]float64, len(rows))
	for i, row := range rows {
		scaled[i] = floats.ScaleTo(make([]float64, len(row)), scale, row)
	}
	return scaled
}

func identity(n int) [][]float64 {
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = make([]float64, n)
		rows[i][i] = 1
	}
	return rows
}

// differ describes how two codes differ by more than tolerance, relative to the
// larger of want and 1, or returns nil.
func differ(got, want []float64, tolerance float64) error {
	if gap := floats.Distance(got, want, 2); !(gap <= tolerance*max(norm(want), 1)) {
		return fmt.Errorf("off by %g:\n got %.6g\nwant %.6g", gap, got, want)
	}
	return nil
}
