package coder

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// spiked adds to each row so many times each of a few directions, and that mean to the first.
func spiked(rng *rand.Rand, mean float64, sizes []float64, rows ...[]float64) {
	directions := unitRows(rng, len(sizes), len(rows[0]))
	for _, row := range rows {
		floats.AddScaled(row, mean, directions[0])
		for i, size := range sizes {
			floats.AddScaled(row, size*rng.NormFloat64(), directions[i])
		}
	}
}

func TestWhiteningKeepsInnerProductsAndLeavesNoStrongDirection(t *testing.T) {
	const dim = 40
	rng := seeded(1)
	rows := unitRows(rng, 200, dim)
	spiked(rng, 5, []float64{300, 20, 3}, rows...)
	var w whitening[float64]
	whitened := slices.Concat(rows...)
	w.find(whitened, dim, 6)
	if energy := floats.Dot(whitened, whitened) / float64(len(rows)); energy > 1.2 || energy < 0.8 {
		t.Errorf("a whitened row has the energy %g, where its even part has 1", energy)
	}
	split := func(v []float64) ([]float64, []float32) {
		white, lead := make([]float64, dim), make([]float32, w.width())
		w.apply(white, lead, v, 1, make([]float64, dim))
		return white, lead
	}
	for i, a := range rows[1:] {
		b := rows[i]
		whiteA, leadA := split(a)
		whiteB, leadB := split(b)
		sum := floats.Dot(whiteA, whiteB)
		for j, v := range leadA {
			sum += float64(v) * float64(leadB[j])
		}
		w.restore(whiteA, leadA, 1, make([]float64, dim))
		if want, within := floats.Dot(a, b), 1e-6*norm(a)*norm(b); math.Abs(sum-want) > within || math.Abs(floats.Dot(whiteA, whiteB)-want) > within {
			t.Fatalf("rows %d and %d have the product %g, not %g or %g", i, i+1, want, sum, floats.Dot(whiteA, whiteB))
		}
	}
}

func TestWhiteningOfManyRowsIsThatOfEach(t *testing.T) {
	rng := seeded(5)
	for _, dim := range []int{1, 7, 40, 300} {
		for _, most := range []int{0, 3, 20} {
			rows := unitRows(rng, 100, dim)
			spiked(rng, 2, slices.Repeat([]float64{3}, 12), rows...)
			var w whitening[float64]
			w.find(slices.Concat(rows...), dim, most)
			factors := []float64{1, 0.5, 0, 3, 2}
			leads := slices.Repeat([]float32{9}, len(factors)*w.width())
			all := w.applyAll(nil, leads, slices.Concat(rows[:len(factors)]...), factors)
			for k, factor := range factors {
				white, lead := make([]float64, dim), make([]float32, w.width())
				w.apply(white, lead, rows[k], factor, make([]float64, dim))
				near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }
				if !floats.EqualApprox(all[k*len(all)/len(factors):][:dim], white, 1e-12) || !slices.EqualFunc(leads[k*len(lead):][:len(lead)], lead, near) {
					t.Errorf("dim %d, %d directions: row %d differs", dim, len(w.led), k)
				}
			}
		}
	}
}

func TestShortlistKeepsUpWhereAFewDirectionsHoldNearlyAll(t *testing.T) {
	for _, c := range []struct {
		mean  float64
		sizes []float64
	}{{0, []float64{0}}, {0, []float64{20, 10, 5, 5, 3}}, {30, []float64{0}}, {0, slices.Repeat([]float64{4}, 12)}, {300, []float64{100, 100}}} {
		rng := seeded(2)
		Y, D := unitRows(rng, 30, 96), unitRows(rng, 1200, 96)
		spiked(rng, c.mean, c.sizes, slices.Concat(Y, D)...)
		for _, s := range []Settings{{Sparsity: 1}, {Sparsity: 8}, {Sparsity: 24}, {Sparsity: 96, MaxError: 0.5}, {Sparsity: 96, MaxError: 0.01}} {
			s.Errors, s.Method = true, ORMP
			exact := coded[float64](Y, D, s)
			s.Method = Shortlist
			out := coded[float64](Y, D, s)
			worse := math.Sqrt(floats.Sum(out.Error) / floats.Sum(exact.Error))
			if s.MaxError > 0 {
				worse = float64(len(out.Index)) / float64(len(exact.Index))
			}
			// The smallest error takes most of the dim, where ORMP needs fewer atoms.
			if worse > map[bool]float64{false: 1.05, true: 1.35}[s.MaxError == 0.01] || s.MaxError > 0 && slices.Max(out.Error) > s.MaxError*s.MaxError*1.001 {
				t.Errorf("%v, %+v: %g times ORMP's error or atoms, and a largest error of %g", c, s, worse, math.Sqrt(slices.Max(out.Error)))
			}
		}
	}
}

func TestShortlistFindsWhatWhiteningHides(t *testing.T) {
	// The atoms span two cells, and the sample is mostly in a third.
	D := make([][]float64, 64)
	for k := range D {
		D[k] = make([]float64, 16)
		D[k][k%2] = 1
	}
	y := make([]float64, 16)
	y[0], y[1], y[9] = 1, 2, 3
	for _, rough := range []bool{false, true} {
		if out := coded[float32]([][]float64{y}, D, Settings{Method: Shortlist, Sparsity: 4, Errors: true, Rough: rough}); math.Abs(out.Error[0]-9) > 1e-4 {
			t.Errorf("rough %v: the code %v leaves %g, not 9", rough, out.Value, out.Error[0])
		}
	}
}

func TestShortlistSpendsGainsAsWellAsORMP(t *testing.T) {
	rng := seeded(3)
	Y, D := colouredRows(rng, 100, 96), colouredRows(rng, 1500, 96)
	for _, gain := range []float64{0.03, 0.005} {
		cost := func(method Method) float64 {
			out := coded[float32](Y, D, Settings{Method: method, Sparsity: 96, MinGain: gain, Errors: true})
			return floats.Sum(out.Error) + gain*float64(len(out.Index))
		}
		if worse := cost(Shortlist) / cost(ORMP); worse > 1.02 {
			t.Errorf("at the gain %g, error and atoms cost %g times ORMP's", gain, worse)
		}
	}
}

// The dim promises more room than the samples have, as with images that were enlarged. The planned rounds alone leave twice ORMP's error.
func TestShortlistTakesMoreRoundsOnSamplesOfLowRank(t *testing.T) {
	for _, dim := range []int{256, 400} {
		rng := seeded(4)
		Y, D := unitRows(rng, 40, dim), unitRows(rng, 2048, dim)
		for _, row := range slices.Concat(Y, D) {
			floats.Scale(1e-3, row[64:])
		}
		s := Settings{Method: ORMP, Sparsity: 32, Errors: true}
		exact := coded[float32](Y, D, s)
		s.Method = Shortlist
		out := coded[float32](Y, D, s)
		if worse := math.Sqrt(floats.Sum(out.Error) / floats.Sum(exact.Error)); worse > 1.45 || len(out.Index) != 32*len(Y) {
			t.Errorf("dim %d: %d atoms leave %g times ORMP's error", dim, len(out.Index), worse)
		}
	}
}
