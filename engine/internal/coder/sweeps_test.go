package coder

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The correlations lie closer together than a product's rounding, or tie, so without the margin the set would change.
func TestAWorkingSetIsTheBestAtomsHoweverTheProductRounds(t *testing.T) {
	const atoms, dim, lambda = 900, 500, 0.25
	const rounding = dim * 0x1p-23 // between two orders of one sum
	for seed := range uint64(60) {
		rng, size, positive := seeded(seed), 1+int(seed)*5, seed%2 == 0
		centre := []float32{0.3, lambda / 2, 0.2}[seed%3]
		exact, rounded, penalty := make([]float32, atoms), make([]float32, atoms), make([]float32, atoms)
		var want []candidate[float32]
		for k := range exact {
			exact[k], penalty[k] = (centre+float32(rng.IntN(200)-190)*rounding/20)*float32(1-2*rng.IntN(2)), float32(1+rng.IntN(4)/3)
			rounded[k] = exact[k] + rounding*(2*rng.Float32()-1)
			if c := newCandidate(int32(k), exact[k], lambda*penalty[k], positive); c.excess > -lambda/2 {
				want = append(want, c)
			}
		}
		slices.SortStableFunc(want, func(a, b candidate[float32]) int { return cmp.Compare(b.excess, a.excess) })
		want = want[:min(size, len(want))]
		slices.SortFunc(want, func(a, b candidate[float32]) int { return cmp.Compare(a.atom, b.atom) })

		var p proposal[float32]
		var r ranking[float32]
		p.start(size, lambda, 1, dim)
		p.offer(rounded[:300], penalty, 0, lambda, positive, &r)
		p.offer(rounded[300:], penalty, 300, lambda, positive, &r)
		p.narrow(&r)
		for j, c := range p.candidates {
			p.candidates[j] = newCandidate(c.atom, exact[c.atom], lambda*penalty[c.atom], positive)
		}
		if got, _ := r.best(nil, p.candidates, size, p.floor); !slices.Equal(got, want) || len(p.candidates) > atoms/2 {
			t.Fatalf("seed %d, of %d proposed:\n got %v\nwant %v", seed, len(p.candidates), got, want)
		}
	}
}

// Short codes lie between long ones, which outgrow a working set and which Auto hands over. The atoms take several products.
func TestSweepsReachTheHomotopysMinimiserWithTheSameBitsAlone(t *testing.T) {
	rng := seeded(9)
	Y, D := unitRows(rng, 5, 96), unitRows(rng, 2051, 96)
	Y[1], Y[4] = scaledRows(Y, 0.1)[1], scaledRows(Y, 0.1)[4]
	copy(Y[3:], punch(rng, Y[3:], 0.1))
	d := dictionaryOf[float64](D)
	for _, s := range everyConstraint(0, 0.02, 0.01)[6:10] {
		s.Masked, s.Errors = true, true
		want := codesBy(t, coderOf(d, s), Y)
		for _, s.Solver = range []Solver{Auto, Sweeps} {
			c := coderOf(d, s)
			var all, one Codes[float64]
			c.Code(flatten[float64](Y), &all)
			for i, x := range codesBy(t, c, Y) {
				if err := differ(x, want[i], 1e-10); err != nil || (nonZeros(x) > d.longPath()) == (i%3 == 1) {
					t.Errorf("%s, row %d, with %d atoms: %v", nameOf(s), i, nonZeros(x), err)
				}
				if c.Code(Y[i], &one); !slices.Equal(rowBits(&one, 0), rowBits(&all, i)) {
					t.Errorf("%s: row %d has other bits alone", nameOf(s), i)
				}
			}
		}
	}
}

func TestTheLassoTakesAtomsWhoseGramMatrixWouldNotFit(t *testing.T) {
	rng, s := seeded(1), Settings{Method: Lasso, Lambda: 0.05, Errors: true}
	Y, D := unitRows(rng, 3, 12), unitRows(rng, 1<<18, 12)
	d := New[float32](s, len(D), 12)
	if d.Bytes(1) > 100<<20 {
		t.Fatalf("it would take %d bytes", d.Bytes(1))
	}
	if err := d.SetAtoms(slices.Concat(D...), 2, nil); err != nil {
		t.Fatal(err)
	}
	c := d.NewCoder().(*sweptCoder[float32])
	for i, x := range codesBy(t, testCoder[float32]{&c.intake, c.Code}, Y) {
		if err := optimal(Y[i], D, x, s, slack(precisions[0], Y[i], D, x)); err != nil {
			t.Errorf("row %d: %v", i, err)
		}
	}
}

func TestCosinesWithNoGramMatrixIgnoreTheCut(t *testing.T) {
	D := scaledRows(unitRows(seeded(2), 61, 19), 3)
	d := New[float32](Settings{Method: Lasso, Solver: Sweeps}, len(D), 19)
	if err := d.SetAtoms(slices.Concat(D...), 1, nil); err != nil {
		t.Fatal(err)
	}
	whole, cut := make([][]float32, len(D)), make([][]float32, len(D))
	d.Cosines(0, len(D), 1, func(k, _ int, cosines []float32) float32 { whole[k] = slices.Clone(cosines); return 0 })
	for _, part := range [][2]int{{0, 7}, {7, 7}, {7, len(D)}} {
		d.Cosines(part[0], part[1], 3, func(k, _ int, cosines []float32) float32 { cut[k] = slices.Clone(cosines); return 0 })
	}
	for k := range D {
		near := func(got float32, atom []float64) bool { return math.Abs(float64(got)-floats.Dot(D[k], atom)/9) < 1e-6 }
		if !slices.EqualFunc(whole[k], D, near) || !slices.Equal(whole[k], cut[k]) {
			t.Fatalf("atom %d has the cosines %g, or %g", k, whole[k], cut[k])
		}
	}
}
