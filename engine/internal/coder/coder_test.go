package coder

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func slowCode(y []float64, D [][]float64, s Settings) []float64 {
	if s.Method == OMP || s.Method == ORMP {
		return slowPursuit(y, D, s)
	}
	return slowPath(y, D, s)
}

// The atom counts straddle the kernels' vectors and strips.
func TestCodersMatchTheirSlowTwins(t *testing.T) {
	for _, shape := range []struct{ dim, atoms, sparsity int }{
		{1, 1, 1}, {3, 2, 2}, {5, 7, 3}, {12, 20, 3}, {9, 31, 6}, {17, 33, 9}, {20, 63, 5}, {13, 65, 4}, {24, 129, 17}, {33, 257, 3},
	} {
		for _, unit := range []bool{true, false} {
			rng := seeded(uint64(shape.atoms))
			Y, D := unitRows(rng, 7, shape.dim), unitRows(rng, shape.atoms, shape.dim)
			for _, atom := range D {
				if !unit {
					floats.Scale(0.3+2*rng.Float64(), atom)
				}
			}
			for _, s := range everyConstraint(shape.sparsity, 0.05, 0.02) {
				t.Run(fmt.Sprint(nameOf(s), shape, unit), func(t *testing.T) {
					var want [][]float64
					for _, y := range Y {
						want = append(want, slowCode(y, D, s))
					}
					for _, p := range precisions {
						for i, x := range p.code(t, Y, D, s) {
							if err := differ(x, want[i], p.tolerance); err != nil || p.name == "f64" && nonZeros(x) != nonZeros(want[i]) {
								t.Fatalf("%s, row %d: %d atoms for %d, %v", p.name, i, nonZeros(x), nonZeros(want[i]), err)
							}
						}
					}
				})
			}
		}
	}
}

func TestRowsKeepTheirOrderAcrossBlocksAndEmptyCodes(t *testing.T) {
	rng := seeded(1)
	Y, D := unitRows(rng, 2*BlockRows+77, 6), unitRows(rng, 11, 6)
	for i, y := range Y {
		if i%7 == 0 || i > len(Y)-3 {
			clear(y)
		}
	}
	for _, s := range everyCoder(2, 0.2) {
		for i, x := range denseCodes[float64](t, Y, D, s) {
			if err := differ(x, slowCode(Y[i], D, s), 1e-10); err != nil {
				t.Fatalf("%s, row %d: %v", nameOf(s), i, err)
			}
		}
	}
}

func TestAUsedCoderGivesTheBitsOfANewOne(t *testing.T) {
	rng := seeded(2)
	Y, D := flatten[float32](unitRows(rng, 301, 10)), unitRows(rng, 37, 10)
	original := slices.Clone(Y)
	for _, s := range everyCoder(4, 0.1) {
		var want, got Codes[float32]
		coderOf(dictionaryOf[float32](D), s).Code(Y, &want)

		d, before := dictionaryOf[float32](scaledRows(unitRows(rng, 37, 10), 3)), s
		before.Sparsity, before.Lambda = 9, 0.01
		used := coderOf(d, before)
		used.Code(flatten[float32](unitRows(rng, 400, 10)), &got)
		d.set(slices.Concat(D...))
		used.Adjust(s)
		used.Code(Y, &got)
		if !reflect.DeepEqual(got, want) || !slices.Equal(Y, original) {
			t.Errorf("%s: the codes or the samples changed", nameOf(s))
		}
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	rng := seeded(3)
	Y, D := flatten[float32](unitRows(rng, 300, 16)), unitRows(rng, 40, 16)
	d := dictionaryOf[float32](D)
	Y[5] = float32(math.NaN())
	for _, s := range everyConstraint(5, 0.05, 0.1) {
		s.Gains, s.Masked = true, true
		c := coderOf(d, s)
		var out Codes[float32]
		if n := testing.AllocsPerRun(2, func() { c.Code(Y, &out) }); n != 0 {
			t.Errorf("%s: %g allocations", nameOf(s), n)
		}
	}
}
