package coder

import (
	"context"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/parallel"
)

// rowBits is all that Codes says of one row.
func rowBits[T blas.Float](out *Codes[T], i int) []uint64 {
	bits := []uint64{math.Float64bits(out.Error[i])}
	for j := out.Start[i]; j < out.Start[i+1]; j++ {
		bits = append(bits, uint64(out.Index[j]), math.Float64bits(float64(out.Value[j])))
	}
	return bits
}

func codeIgnoresItsNeighbours[T blas.Float](t *testing.T) {
	// The shapes have ragged panels, several stretches of the product, and a screened OMP.
	for _, shape := range []struct{ dim, atoms, rows int }{{7, 21, 300}, {64, 256, 70}, {301, 50, 60}, {20, 2050, 12}} {
		rng := seeded(uint64(shape.dim))
		Y, D := unitRows(rng, shape.rows, shape.dim), unitRows(rng, shape.atoms, shape.dim)
		hardships["near twins"](rng, Y, D)
		clear(Y[3])
		holed := slices.Concat(Y[:len(Y)/2], punch(rng, Y[len(Y)/2:], 0.2))
		d := dictionaryOf[T](D)
		for n, s := range everyConstraint(6, 1.5/math.Sqrt(float64(shape.dim)), 0.1) {
			Y := Y
			if s.Errors, s.Masked = true, (n+shape.dim)%3 == 0; s.Masked {
				Y = holed
			}
			var all, some Codes[T]
			coderOf(d, s).Code(flatten[T](Y), &all)
			c := coderOf(d, s)
			for _, size := range []int{1, 2, 3, 5, 11, 49} {
				rows := rng.Perm(len(Y))[:min(size, len(Y))]
				var block [][]float64
				for _, row := range rows {
					block = append(block, Y[row])
				}
				c.Code(flatten[T](block), &some)
				for i, row := range rows {
					if !slices.Equal(rowBits(&some, i), rowBits(&all, row)) {
						t.Fatalf("%s on %v: row %d changed at place %d of %d", nameOf(s), shape, row, i, size)
					}
				}
			}
		}
	}
}

func TestACodeHasTheSameBitsInAnyBlock(t *testing.T) {
	t.Run("f32", codeIgnoresItsNeighbours[float32])
	t.Run("f64", codeIgnoresItsNeighbours[float64])
}

func briefCodesAreTheSame[T blas.Float](t *testing.T) {
	// The last shape has a screened OMP.
	for _, shape := range []struct{ dim, atoms int }{{301, 403}, {20, 2050}} {
		rng := seeded(uint64(shape.dim))
		Y, D := unitRows(rng, 40, shape.dim), unitRows(rng, shape.atoms, shape.dim)
		hardships["near twins"](rng, Y, D)
		holed, whole := slices.Concat(punch(rng, Y[:20], 0.1), Y[20:]), dictionaryOf[T](D)
		for n, s := range everyConstraint(9, 2.2/math.Sqrt(float64(shape.dim)), 0.1) {
			if s.Sweeps(len(D)) {
				continue
			}
			Y := Y
			if s.Errors, s.Masked = true, n%3 == 2; s.Masked {
				Y = holed
			}
			var all, some Codes[T]
			coderOf(whole, s).Code(flatten[T](Y), &all)
			s.Brief = true
			d := newGramDictionary[T](s, len(D), shape.dim)
			c := d.NewCoder()
			d.set(slices.Concat(D...))
			for row, y := range Y {
				if c.Code(flatten[T]([][]float64{y}), &some); !slices.Equal(rowBits(&some, 0), rowBits(&all, row)) {
					t.Fatalf("%s on %v: row %d has other bits", nameOf(s), shape, row)
				}
				if row == 0 && !d.incomplete.Load() {
					t.Errorf("%s on %v: one sample took the whole Gram matrix", nameOf(s), shape)
				}
			}
			// Coders side by side complete the matrix once, whatever is known of it.
			d.set(slices.Concat(D...))
			coders := []Coder[T]{c, d.NewCoder(), d.NewCoder()}
			parallel.Do(3, 3, func(_, i int) {
				var out Codes[T]
				rows := Y[:[]int{1, len(Y), 1}[i]]
				if coders[i].Code(flatten[T](rows), &out); !slices.Equal(rowBits(&out, len(rows)-1), rowBits(&all, len(rows)-1)) {
					t.Errorf("%s on %v: coder %d has other bits", nameOf(s), shape, i)
				}
			})
			if !slices.Equal(d.gram, whole.gram) {
				t.Errorf("%s on %v: many samples did not get the whole Gram matrix", nameOf(s), shape)
			}
		}
	}
}

func TestRowsOnDemandGiveTheBitsOfTheWholeGramMatrix(t *testing.T) {
	t.Run("f32", briefCodesAreTheSame[float32])
	t.Run("f64", briefCodesAreTheSame[float64])
}

func gramIgnoresTheCut[T blas.Float](t *testing.T) {
	for _, shape := range []struct{ dim, atoms int }{{1, 1}, {192, 1}, {9, 63}, {300, 65}, {193, 200}, {195, 300}, {197, 384}} {
		rng := seeded(uint64(shape.atoms))
		D := scaledRows(unitRows(rng, shape.atoms, shape.dim), 3)
		alone := dictionaryOf[T](D)
		for k := range D {
			for l, g := range alone.gramRow(k)[:len(D)] {
				if want := floats.Dot(D[k], D[l]) / 9; math.Abs(float64(g)-want) > 1e-6 || g != alone.gramRow(l)[k] {
					t.Fatalf("%v: atoms %d and %d have the cosine %g, or %g, for %g", shape, k, l, g, alone.gramRow(l)[k], want)
				}
			}
		}
		stale, coarse := unitRows(rng, shape.atoms, shape.dim), alone.coarseGram()
		for _, ranks := range []int{1, 3, 7} {
			ring, err := graph.New("ring", ranks, 0)
			if err != nil {
				t.Fatal(err)
			}
			if err := consensus.Simulate(t.Context(), ring, func(_ context.Context, group *consensus.Group) error {
				d := dictionaryOf[T](stale)
				d.coarseGram()
				err := d.SetAtoms(slices.Concat(D...), 1+group.Rank(), group)
				if !slices.Equal(d.gram, alone.gram) || !reflect.DeepEqual(d.coarse, coarse) || !slices.Equal(d.inverseNorm, alone.inverseNorm) {
					t.Errorf("%v: %d ranks give other bits", shape, ranks)
				}
				if shared := group.BytesSent() > 0; shared != (ranks > 1 && shape.dim >= SharedGramDim) {
					t.Errorf("%v: %d ranks sent %d bytes", shape, ranks, group.BytesSent())
				}
				return err
			}); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestTheGramMatrixHasTheSameBitsOnAnyRanksAndThreads(t *testing.T) {
	t.Run("f32", gramIgnoresTheCut[float32])
	t.Run("f64", gramIgnoresTheCut[float64])
}
