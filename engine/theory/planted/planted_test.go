package planted

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func draw(t *testing.T, m Model) (c *Corpus, Y, X []float64) {
	t.Helper()
	c, err := m.Plant()
	if err != nil {
		t.Fatal(err)
	}
	Y, X = make([]float64, int(m.Samples)*m.Dim), make([]float64, int(m.Samples)*m.Atoms)
	c.Rows(0, Y, X)
	return c, Y, X
}

func nonZeros(x []float64) int { return floats.Count(func(v float64) bool { return v != 0 }, x) }

var models = []Model{
	{Dim: 9, Atoms: 20, Samples: 5000, Sparsity: 3, Noise: NoiseAt(20), Seed: 1},
	{Dim: 9, Atoms: 20, Samples: 5000, Density: 0.1237, Noise: NoiseAt(20), Seed: 1},
}

func TestSamplesAreCodesTimesAtomsPlusTheStatedNoise(t *testing.T) {
	for _, m := range models {
		c, Y, X := draw(t, m)
		var clean mat.Dense
		clean.Mul(mat.NewDense(5000, m.Atoms, X), mat.NewDense(m.Atoms, m.Dim, c.D))
		if snr := 20 * math.Log10(clean.Norm(2)/floats.Distance(Y, clean.RawMatrix().Data, 2)); math.Abs(snr-20) > 0.2 {
			t.Errorf("%+v: %.2f dB, want 20", m, snr)
		}
	}
}

func TestAnyRangeGivesTheSameRows(t *testing.T) {
	for _, m := range models {
		c, Y, _ := draw(t, m)
		for _, r := range [][2]int{{0, 1}, {stratum - 1, 2}, {700, 3000}, {4999, 1}} {
			part := make([]float64, r[1]*m.Dim)
			c.Rows(int64(r[0]), part, nil)
			if !slices.Equal(part, Y[r[0]*m.Dim:][:len(part)]) {
				t.Errorf("%+v: %d rows from %d differ from the whole corpus's", m, r[1], r[0])
			}
		}
	}
}

func TestSupports(t *testing.T) {
	// Samples have the same count, or that of a binomial.
	for i, wantVariance := range []float64{0, 20 * 0.1237 * (1 - 0.1237)} {
		m := models[i]
		_, _, X := draw(t, m)
		total := nonZeros(X)
		if want := []int{15000, 12370}[i]; total != want {
			t.Errorf("%+v: %d non-zeros, want %d", m, total, want)
		}
		var counts []float64
		uses := make([]float64, m.Atoms)
		for x := range slices.Chunk(X, m.Atoms) {
			counts = append(counts, float64(nonZeros(x)))
			for k, weight := range x {
				uses[k] += float64(nonZeros([]float64{weight}))
			}
		}
		if variance := stat.Variance(counts, nil); math.Abs(variance-wantVariance) > 0.15 {
			t.Errorf("%+v: counts have variance %.2f, want %.2f", m, variance, wantVariance)
		}
		if even := slices.Repeat([]float64{float64(total) / 20}, 20); stat.ChiSquare(uses, even) > 45 {
			t.Errorf("%+v: atoms are used unevenly: %v", m, uses)
		}
	}
}

func TestMatchSeesThroughSignAndOrder(t *testing.T) {
	m := Model{Dim: 9, Atoms: 20, Samples: 50, Sparsity: 3}
	c, _, X := draw(t, m)
	learned, codes := make([]float64, len(c.D)), make([]float64, len(X))
	for k, j := range rand.New(rand.NewPCG(1, 1)).Perm(m.Atoms) {
		sign := float64(1 - k%2*2)
		floats.ScaleTo(learned[j*m.Dim:][:m.Dim], sign, c.atom(k))
		for row := 0; row < len(X); row += m.Atoms {
			codes[row+j] = sign * X[row+k]
		}
	}
	match := c.Match(learned)
	if match.Recovered() != 1 || match.DictionaryError() > 1e-15 || match.CodeError(X, codes) != 0 {
		t.Errorf("recovered %g, errors %g and %g", match.Recovered(), match.DictionaryError(), match.CodeError(X, codes))
	}
	if got, want := match.CodeError(X, make([]float64, len(X))), floats.Dot(X, X)/float64(len(X)); math.Abs(got-want) > 1e-12 {
		t.Errorf("empty codes have error %g, want %g", got, want)
	}
}

func TestAnAtomLearnedTwiceCountsOnce(t *testing.T) {
	c, _, _ := draw(t, Model{Dim: 9, Atoms: 20, Samples: 1, Sparsity: 3})
	learned := slices.Clone(c.D)
	copy(learned, c.atom(1))
	match := c.Match(learned)
	want := 2 * (1 - math.Abs(floats.Dot(c.atom(0), c.atom(1)))) / 20
	if match.Recovered() != 0.95 || math.Abs(match.DictionaryError()-want) > 1e-12 {
		t.Errorf("recovered %g with error %g, want 0.95 and %g", match.Recovered(), match.DictionaryError(), want)
	}
}
