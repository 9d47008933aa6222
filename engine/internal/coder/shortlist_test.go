package coder

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel/bytedot"
)

func coded[T blas.Float](Y, D [][]float64, s Settings) *Codes[T] {
	d, out := New[T](s, len(D), len(D[0])), &Codes[T]{}
	_ = d.SetAtoms(slices.Concat(D...), 2, nil)
	d.NewCoder().Code(flatten[T](Y), out)
	return out
}

func denseRow[T blas.Float](out *Codes[T], i, atoms int) []float64 {
	x := make([]float64, atoms)
	for j := out.Start[i]; j < out.Start[i+1]; j++ {
		x[out.Index[j]] = float64(out.Value[j])
	}
	return x
}

func drawShortlist(rng *rand.Rand, dim int) Settings {
	return Settings{
		Method: Shortlist, Sparsity: 1 + rng.IntN(dim+3), Errors: true, Sorted: true, Rough: rng.IntN(2) == 0, Positive: rng.IntN(3) == 0, Masked: rng.IntN(3) == 0,
		MaxError: []float64{0, 0, 0.3, 1e-3}[rng.IntN(4)], MinGain: []float64{0, 0, 1e-3}[rng.IntN(3)],
	}
}

func checkShortlist[T blas.Float](p precision, Y, D [][]float64, s Settings) error {
	out := coded[T](Y, D, s)
	for i := range Y {
		y, atoms := ownCells(Y[i], D)
		x, index := denseRow(out, i, len(D)), out.Index[out.Start[i]:out.Start[i+1]]
		if nonZeros(x) != len(index) || len(index) > min(s.Sparsity, len(y)) || !slices.IsSorted(index) || s.Positive && slices.Min(x) < 0 {
			return fmt.Errorf("row %d has the code %v on %v", i, x, index)
		}
		r, within := residualOf(y, atoms, x), slack(p, y, atoms, x)
		if !(norm(r) <= norm(y)) || !(math.Abs(math.Sqrt(out.Error[i])-norm(r)) <= 10*within) {
			return fmt.Errorf("row %d has the residual %g, and reports %g", i, norm(r), math.Sqrt(out.Error[i]))
		}
		if s.Rough && !s.adaptive() { // it may be left as the rounded atoms proposed it
			within += 0.05 * norm(r)
		}
		for _, k := range index {
			if c := floats.Dot(r, atoms[k]) / norm(atoms[k]); math.Abs(c) > within {
				return fmt.Errorf("row %d: atom %d has correlation %g", i, k, c)
			}
		}
	}
	return nil
}

func TestShortlistCodesAreLeastSquaresOnTheirAtoms(t *testing.T) {
	forHardProblems(t, func(p precision, rng *rand.Rand, Y, D [][]float64) error {
		s, check := drawShortlist(rng, len(Y[0])), checkShortlist[float64]
		if s.Masked {
			Y = punch(rng, Y, 0.3)
		}
		if p.name == "f32" {
			check = checkShortlist[float32]
		}
		if err := check(p, Y, D, s); err != nil {
			return fmt.Errorf("%+v: %w", s, err)
		}
		return nil
	})
}

// colouredRows are unit rows whose energy falls with the cell, as that of patches does with the frequency.
func colouredRows(rng *rand.Rand, count, dim int) [][]float64 {
	rows := unitRows(rng, count, dim)
	for _, row := range rows {
		for j := range row {
			row[j] /= math.Sqrt(float64(4 + j))
		}
		floats.Scale(1/norm(row), row)
	}
	return rows
}

func TestShortlistFitsAboutAsWellAsORMP(t *testing.T) {
	rng := seeded(1)
	Y, D := colouredRows(rng, 60, 96), colouredRows(rng, 1500, 96)
	for _, s := range []Settings{
		{Sparsity: 1}, {Sparsity: 3}, {Sparsity: 16}, {Sparsity: 16, Positive: true}, {Sparsity: 16, Masked: true},
		{Sparsity: 96, MaxError: 0.4}, {Sparsity: 96, MaxError: 0.1}, {Sparsity: 96, MaxError: 0.3, Positive: true, Masked: true},
	} {
		Y := Y
		if s.Errors = true; s.Masked {
			Y = punch(rng, Y, 0.3)
		}
		s.Method = ORMP
		exact := coded[float32](Y, D, s)
		s.Method = Shortlist
		for rough, within := range map[bool]float64{false: 1.05, true: 1.25} {
			s.Rough = rough
			out := coded[float32](Y, D, s)
			worse := math.Sqrt(floats.Sum(out.Error) / floats.Sum(exact.Error))
			if s.MaxError > 0 {
				worse = float64(len(out.Index)) / float64(len(exact.Index))
			}
			if worse > within || s.MaxError > 0 && slices.Max(out.Error) > s.MaxError*s.MaxError*1.001 {
				t.Errorf("%+v: %g times ORMP's error or atoms, and a largest error of %g", s, worse, math.Sqrt(slices.Max(out.Error)))
			}
		}
	}
}

func TestShortlistSeesPastALargeEntryInEveryAtom(t *testing.T) {
	rng := seeded(6)
	Y, D := unitRows(rng, 30, 96), unitRows(rng, 800, 96)
	for _, row := range slices.Concat(Y, D) {
		row[70] += 15 + 3*rng.Float64()
	}
	for _, masked := range []bool{false, true} {
		if masked {
			Y = punch(rng, Y, 0.1)
		}
		exact := coded[float32](Y, D, Settings{Method: ORMP, Sparsity: 16, Errors: true, Masked: masked})
		out := coded[float32](Y, D, Settings{Method: Shortlist, Sparsity: 16, Errors: true, Masked: masked})
		if worse := math.Sqrt(floats.Sum(out.Error) / floats.Sum(exact.Error)); worse > 1.2 {
			t.Errorf("masked %v: %g times ORMP's error", masked, worse)
		}
		out = coded[float32](Y, D, Settings{Method: Shortlist, Sparsity: 96, MaxError: 0.4, Errors: true, Masked: masked})
		if largest := math.Sqrt(slices.Max(out.Error)); largest > 0.401 {
			t.Errorf("masked %v: an error of %g, where 0.4 is allowed", masked, largest)
		}
	}
}

func TestShortlistFindsVeryLongAtomsOfSigns(t *testing.T) {
	D := unitRows(seeded(7), 8, 40000)
	for _, atom := range D {
		for j, v := range atom {
			atom[j] = math.Copysign(1, v)
		}
	}
	out := coded[float32](scaledRows(D[5:6], 3), D, Settings{Method: Shortlist, Sparsity: 1})
	if !slices.Equal(out.Index, []int32{5}) || math.Abs(float64(out.Value[0])-3) > 1e-2 {
		t.Errorf("the code is %v on %v", out.Value, out.Index)
	}
}

func TestShortlistFindsPlantedAtomsAmongTheMost(t *testing.T) {
	rng := seeded(2)
	D := unitRows(rng, MostAtoms, 24)
	D[5] = floats.ScaleTo(D[5], 1e-25, D[5])
	planted := [][]int32{{0, MostAtoms - 1}, {5, 70000}, {MostAtoms - 2}}
	var Y [][]float64
	for _, atoms := range planted {
		y := make([]float64, 24)
		for j, k := range atoms {
			floats.AddScaled(y, math.Pow(-0.1, float64(j))/norm(D[k]), D[k])
		}
		Y = append(Y, y)
	}
	out := coded[float32](Y, D, Settings{Method: Shortlist, Sparsity: 4, Sorted: true})
	for i, atoms := range planted {
		if got := out.Index[out.Start[i]:out.Start[i+1]]; !slices.Equal(got, atoms) || norm(residualOf(Y[i], D, denseRow(out, i, len(D)))) > 1e-5 {
			t.Errorf("row %d has the atoms %v, not %v, or the wrong values: %v", i, got, atoms, out.Value)
		}
	}
}

func TestShortlistGainsForetellWhereMinGainStops(t *testing.T) {
	rng := seeded(3)
	Y, D := colouredRows(rng, 30, 60), colouredRows(rng, 400, 60)
	for n := range 4 {
		s := Settings{Method: Shortlist, Sparsity: 60, MinGain: 1e-6, Gains: true, Rough: n%2 == 0, Positive: n >= 2}
		all := coded[float64](Y, D, s)
		for _, s.MinGain = range []float64{0.3, 0.03, 1e-3, 1e-5} {
			s.Gains = false
			out, short := coded[float64](Y, D, s), 0
			for i := range Y {
				gains := append(slices.Clone(all.Gain[all.Start[i]:all.Start[i+1]]), 0)
				if got, want := int(out.Start[i+1]-out.Start[i]), slices.IndexFunc(gains, func(g float64) bool { return g < s.MinGain }); got > want {
					t.Errorf("%+v: row %d has %d atoms, not %d", s, i, got, want)
				} else {
					short += want - got
				}
			}
			// A sample keeps the code of the round before if that fits better.
			if short > len(out.Index)/100 {
				t.Errorf("%+v: the codes have %d atoms, which is %d too few", s, len(out.Index), short)
			}
		}
	}
}

func TestAShortlistCodeHasTheSameBitsInAnyBlock(t *testing.T) {
	for seed := range uint64(12) {
		rng := seeded(seed)
		dim := 5 + rng.IntN(30)
		s, Y, D := drawShortlist(rng, 12), unitRows(rng, BlockRows+9, dim), unitRows(rng, []int{50, 700, manyAtoms + 77}[seed%3], dim)
		if clear(Y[3]); s.Masked {
			Y = punch(rng, Y, 0.02)
		}
		order := rng.Perm(len(Y))[:1+rng.IntN(20)]
		var block [][]float64
		for _, row := range order {
			block = append(block, Y[row])
		}
		all, some := coded[float32](Y, D, s), coded[float32](block, D, s)
		for i, row := range order {
			if !slices.Equal(rowBits(some, i), rowBits(all, row)) {
				t.Fatalf("%+v: row %d changed at place %d of %d", s, row, i, len(order))
			}
		}
	}
}

func TestShortlistCosinesAreExactForTwins(t *testing.T) {
	rng := seeded(4)
	D := unitRows(rng, 301, 50)
	hardships["near twins"](rng, nil, D)
	d, seen := New[float64](Settings{Method: Shortlist}, len(D), 50), make([]int, len(D))
	_ = d.SetAtoms(slices.Concat(D...), 1, nil)
	d.Cosines(7, 290, 2, func(k, first int, cosines []float64) float64 {
		seen[k] += len(cosines)
		for j, got := range cosines {
			j += first
			want := floats.Dot(D[k], D[j]) / norm(D[k]) / norm(D[j])
			if math.Abs(got-want) > map[bool]float64{true: 1e-14, false: 0.03}[want > 0.97] {
				t.Errorf("atoms %d and %d have the cosine %g, not %g", k, j, want, got)
			}
		}
		return 0
	})
	if slices.Min(seen[7:290]) != len(D) || seen[6]+seen[290] != 0 {
		t.Errorf("it showed %v", seen)
	}
}

func TestShortlistCosinesPassOverNoneThatIsWanted(t *testing.T) {
	rng := seeded(5)
	D := unitRows(rng, 1100, 12)
	d := New[float32](Settings{Method: Shortlist}, len(D), 12)
	_ = d.SetAtoms(slices.Concat(D...), 1, nil)
	nearest := func(heed float32) []float32 {
		squares := make([]float32, len(D))
		d.Cosines(0, len(D), 2, func(k, first int, cosines []float32) float32 {
			for j, cosine := range cosines {
				if first+j != k {
					squares[k] = max(squares[k], cosine*cosine)
				}
			}
			return heed * squares[k]
		})
		return squares
	}
	if got, want := nearest(1), nearest(0); !slices.Equal(got, want) || slices.Min(want) == 0 {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func TestShortlistFindsAnAtomThatLiesNearlyAllInAHole(t *testing.T) {
	y, D := []float64{math.NaN(), 1, 2, 0}, [][]float64{{1, 0.001, 0.002, 0}, {0, 0, 0, 1}}
	for _, positive := range []bool{false, true} {
		out := coded[float64]([][]float64{y}, D, Settings{Method: Shortlist, Sparsity: 2, Masked: true, Positive: positive})
		if !slices.Equal(out.Index, []int32{0}) || math.Abs(out.Value[0]-1000) > 1e-6 {
			t.Errorf("positive %v: the code is %v on %v", positive, out.Value, out.Index)
		}
	}
}

func TestACodeThatEndsWithOneAtomHasTheBest(t *testing.T) {
	rng := seeded(9)
	Y, D := unitRows(rng, 2000, 3), unitRows(rng, 19, 3)
	for _, s := range []Settings{{MinGain: 0.05}, {MinGain: 0.05, Positive: true}, {MaxError: 0.3}, {MaxError: 0.3, Positive: true}} {
		s.Method, s.Sparsity, s.Errors = Shortlist, 3, true
		out := coded[float64](Y, D, s)
		singles := 0
		for i, best := range coded[float64](Y, D, Settings{Method: ORMP, Sparsity: 1, Positive: s.Positive, Errors: true}).Error {
			size := out.Start[i+1] - out.Start[i]
			if size == 1 {
				singles++
			}
			if size > 0 && out.Error[i] > best+1e-9 || size > 1 && best < s.MaxError*s.MaxError {
				t.Fatalf("%+v: row %d leaves %g with %d atoms, and %g with the best one", s, i, out.Error[i], size, best)
			}
		}
		if singles < len(Y)/10 {
			t.Errorf("%+v: only %d codes have one atom", s, singles)
		}
	}
}

// The first proposals among such atoms are often worse than the best single one, and must not end the code.
func TestMaskedCodesInNearlyParallelAtomsMeetTheirBound(t *testing.T) {
	const dim, spread, bound = 32, 0.003, 0.001
	rng := seeded(11)
	Y, D := unitRows(rng, 300, dim), unitRows(rng, 200, dim)
	for i, row := range slices.Concat(Y, D) {
		for j := range row {
			if row[j] = 1 + spread*rng.NormFloat64(); i < len(Y) && rng.Float64() < 0.3 {
				row[j] = math.NaN()
			}
		}
	}
	out := coded[float64](Y, D, Settings{Method: Shortlist, Sparsity: dim, MaxError: bound, Masked: true, Errors: true})
	for i, left := range out.Error {
		if left > bound*bound {
			t.Errorf("row %d leaves %g with %d atoms", i, math.Sqrt(left), out.Start[i+1]-out.Start[i])
		}
	}
}

func TestPruningLeavesNoCodeWorseThanItsBestAtom(t *testing.T) {
	rng := seeded(8)
	Y, D := unitRows(rng, 3000, 4), unitRows(rng, 19, 4)
	single := coded[float64](Y, D, Settings{Method: ORMP, Sparsity: 1, Errors: true})
	for _, bound := range []float64{0, 0.05} {
		for i, left := range coded[float64](Y, D, Settings{Method: Shortlist, Sparsity: 2, MaxError: bound, Errors: true}).Error {
			if left > 1.05*single.Error[i] && left > bound*bound {
				t.Errorf("within %g, row %d leaves %g with two atoms, and %g with one", bound, i, left, single.Error[i])
			}
		}
	}
}

func TestTheCosinesKeptBetweenRoundsAreThoseOfTheList(t *testing.T) {
	rng := seeded(10)
	Y, D := colouredRows(rng, 20, 60), colouredRows(rng, 400, 60)
	for _, s := range []Settings{{}, {MaxError: 1e-3}, {MinGain: 1e-6, Positive: true}} {
		s.Method, s.Sparsity = Shortlist, 32
		d := New[float64](s, len(D), len(D[0]))
		_ = d.SetAtoms(slices.Concat(D...), 1, nil)
		c, out, compared := d.NewCoder().(*shortlistCoder[float64]), &Codes[float64]{}, 0
		c.Code(flatten[float64](Y), out) // which plans the rounds
		for i, y := range Y {
			c.begin(&c.block[i], y, i, out)
		}
		for n := 0; len(c.active) > 0; n++ {
			c.runRound(n)
			for _, p := range c.active {
				kept := p.cosines
				for first := 0; first < p.known; first += bytedot.Panel {
					for _, a := range p.list[:first+bytedot.Panel] {
						for _, b := range p.list[first:][:bytedot.Panel] {
							if want := floats.Dot(D[a], D[b]) / norm(D[a]) / norm(D[b]); math.Abs(float64(kept[0])-want) > 0.03 {
								t.Fatalf("%+v, round %d: atoms %d and %d have the cosine %g, not %g", s, n, a, b, want, kept[0])
							}
							kept, compared = kept[1:], compared+1
						}
					}
				}
			}
		}
		if compared == 0 {
			t.Errorf("%+v: no cosine was kept", s)
		}
	}
}
