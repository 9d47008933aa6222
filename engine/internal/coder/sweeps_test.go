package coder

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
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
		p.start(size, -lambda/2, marginFor[float32](lambda, 1, dim))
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

// sweptCoderOf has rough sweeps where they pay.
func sweptCoderOf[T blas.Float](D [][]float64, s Settings, threads int) testCoder[T] {
	d := New[T](s, len(D), len(D[0]))
	c := d.NewCoder().(*sweptCoder[T])
	_ = d.SetAtoms(slices.Concat(D...), threads, nil)
	return testCoder[T]{&c.intake, c.Code}
}

func roughSweepsAreOptimal[T blas.Float](t *testing.T, p precision) {
	for n, name := range slices.Sorted(maps.Keys(hardships)) {
		rng := seeded(uint64(n))
		Y, D := unitRows(rng, 14, 20+n), unitRows(rng, dearSweepAtoms+7*n, 20+n)
		hardships[name](rng, Y, D)
		D[5] = make([]float64, 20+n)
		for i, y := range Y {
			floats.Scale(math.Pow(1.3, float64(i)), y) // from empty codes to full ones
		}
		for _, s := range everyConstraint(0, 0.8, 0.01)[10:] {
			s.Errors, s.Masked = true, true
			Y, c := slices.Concat(Y, punch(rng, Y[:6], 0.2)), sweptCoderOf[T](D, s, 1)
			var all, one Codes[T]
			sweptCoderOf[T](D, s, 3).Code(flatten[T](Y), &all)
			for i, x := range codesBy(t, c, Y) {
				y, D := ownCells(Y[i], D)
				if err := optimal(y, D, x, s, slack(p, y, D, x)); err != nil {
					t.Errorf("%s, %s, row %d: %v", name, nameOf(s), i, err)
				}
				if c.Code(flatten[T](Y[i:i+1]), &one); !slices.Equal(rowBits(&one, 0), rowBits(&all, i)) {
					t.Errorf("%s, %s: row %d has other bits alone", name, nameOf(s), i)
				}
			}
		}
	}
}

func TestRoughSweepsEndAtTheMinimiserWithTheSameBitsAlone(t *testing.T) {
	roughSweepsAreOptimal[float32](t, precisions[0])
	roughSweepsAreOptimal[float64](t, precisions[1])
}

// The first atom leaves a residual with which a crowd of others correlates just below λ, and one just above. Bytes cannot tell which.
// A small crowd is left to the bound, and a large one to CBLAS.
func TestAnAtomThatBytesMissStillEnters(t *testing.T) {
	const dim, lambda = 200, 0.5
	for seed := range uint64(24) {
		rng, crowd := seeded(seed), []int{30, 300}[seed%2]
		D := unitRows(rng, dearSweepAtoms, dim)
		residual := unitRows(rng, 1, dim)[0]
		for k, atom := range D[:1+crowd] {
			cosine := lambda + []float64{0, 1e-6, -1e-6}[min(k, 2)]
			floats.AddScaled(atom, -floats.Dot(atom, residual), residual)
			floats.Scale(math.Sqrt(1-cosine*cosine)/norm(atom), atom)
			floats.AddScaled(atom, cosine, residual)
		}
		y, s := floats.AddScaledTo(make([]float64, dim), residual, 1, D[0]), Settings{Method: Lasso, Solver: Sweeps, Lambda: lambda}
		x := codesBy(t, sweptCoderOf[float64](D, s, 1), [][]float64{y})[0]
		if err := optimal(y, D, x, s, 1e-11); err != nil || x[1] == 0 {
			t.Errorf("seed %d: the atom has %g: %v", seed, x[1], err)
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

func TestCosinesWithNoGramMatrixFindEachAtomsNearestWhateverTheCut(t *testing.T) {
	D := scaledRows(unitRows(seeded(2), 2*sweptAtoms+61, 19), 3)
	d := New[float32](Settings{Method: Lasso, Solver: Sweeps}, len(D), 19)
	if err := d.SetAtoms(slices.Concat(D...), 1, nil); err != nil {
		t.Fatal(err)
	}
	whole, cut := make([]float32, len(D)), make([]float32, len(D))
	keepNearest := func(nearest []float32) func(k, first int, cosines []float32) float32 {
		return func(k, first int, cosines []float32) float32 {
			for j, cosine := range cosines {
				if first+j != k && abs(cosine) > abs(nearest[k]) {
					nearest[k] = cosine
				}
			}
			return nearest[k] * nearest[k]
		}
	}
	d.Cosines(0, len(D), 1, keepNearest(whole))
	for _, part := range [][2]int{{0, 7}, {7, 7}, {7, len(D)}} {
		d.Cosines(part[0], part[1], 3, keepNearest(cut))
	}
	for k := range D {
		want := 0.0
		for j := range D {
			if cosine := floats.Dot(D[k], D[j]) / 9; j != k && abs(cosine) > abs(want) {
				want = cosine
			}
		}
		if math.Abs(float64(whole[k])-want) > 1e-6 || whole[k] != cut[k] {
			t.Fatalf("atom %d has the cosine %g, or %g, for %g", k, whole[k], cut[k], want)
		}
	}
}
