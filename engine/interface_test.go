package engine

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/learn"
	"example.com/cksvd/engine/samples"
)

// A plainDictionary holds unit atoms and nothing else.
type plainDictionary struct {
	D        Matrix
	settings coder.Settings
}

func newPlainDictionary(s coder.Settings, atoms, dim int) coder.Dictionary[float64] {
	return &plainDictionary{dense.New(atoms, dim), s}
}

func (d *plainDictionary) Bytes(int) int64                { return 8 * int64(len(d.D.Data)) }
func (d *plainDictionary) Atoms() []float64               { return d.D.Data }
func (d *plainDictionary) NewCoder() coder.Coder[float64] { return &plainCoder{d, d.settings} }

func (d *plainDictionary) SetAtoms(D []float64, _ int, _ *consensus.Group) error {
	copy(d.D.Data, D)
	return nil
}

func (d *plainDictionary) Cosines(lo, hi, _ int, visit func(int, int, []float64) float64) {
	for k := lo; k < hi; k++ {
		visit(k, 0, d.products(d.D.Row(k)))
	}
}

func (d *plainDictionary) products(v []float64) (products []float64) {
	for atom := range slices.Chunk(d.D.Data, d.D.Cols) {
		products = append(products, floats.Dot(atom, v))
	}
	return products
}

// A plainCoder is OMP from the textbook, on residuals.
type plainCoder struct {
	*plainDictionary
	coder.Settings
}

func (c *plainCoder) Adjust(s coder.Settings) { c.Settings = s }

func (c *plainCoder) Code(Y []float64, out *coder.Codes[float64]) {
	*out = coder.Codes[float64]{Start: []int32{0}}
	for y := range slices.Chunk(Y, c.D.Cols) {
		var index []int32
		var value []float64
		for residual := y; ; {
			left, products := floats.Dot(residual, residual), c.products(residual)
			floats.Mul(products, products)
			more := append(slices.Clone(index), int32(floats.MaxIdx(products)))
			if c.Sorted {
				slices.Sort(more)
			}
			if len(index) < c.Sparsity && left > 1e-20*floats.Dot(y, y) {
				x, r := c.leastSquares(y, more)
				if gain := left - floats.Dot(r, r); gain >= c.MinGain {
					index, value, residual, out.Gain = more, x, r, append(out.Gain, gain)
					continue
				}
			}
			out.Index, out.Value, out.Error = append(out.Index, index...), append(out.Value, value...), append(out.Error, left)
			out.Start = append(out.Start, int32(len(out.Index)))
			break
		}
	}
}

func (c *plainCoder) leastSquares(y []float64, index []int32) (x, residual []float64) {
	A := mat.NewDense(len(y), len(index), nil)
	for j, k := range index {
		A.SetCol(j, c.D.Row(int(k)))
	}
	var solution, fit mat.VecDense
	if err := solution.SolveVec(A, mat.NewVecDense(len(y), y)); err != nil {
		panic(err)
	}
	fit.MulVec(A, &solution)
	return solution.RawVector().Data, floats.SubTo(make([]float64, len(y)), y, fit.RawVector().Data)
}

func TestACoderWithNoGramMatrixTrainsAndEncodesAlike(t *testing.T) {
	Y := noisy(400, 1)
	start := noisy(20, 2)
	// No sample could choose between exact twins.
	copy(start.Row(7), start.Row(3))
	start.Row(7)[0] += 1e-3
	for _, s := range []Settings{
		{Coding: Coding{Sparsity: 3}}, {Coding: Coding{Sparsity: 5, MeanSparsity: 2, Center: true}}, {Coding: Coding{Sparsity: 3}, Preset: "ksvd", Replace: "on"},
	} {
		s.Coder, s.Precision, s.Atoms, s.Iters = "omp", "f64", start.Rows, 5
		site := Site{Group: consensus.Alone(), Threads: 2, Start: &Start{D: start}}
		want := run(t, Y, s, site)
		plan := must(must(s.Resolve()).plan(site, Y.Cols))
		plain, replaced := must(learn.New(t.Context(), Y, newPlainDictionary(plan.Coder, s.Atoms, Y.Cols), plan)), 0
		for plain.Stopped() == "" {
			replaced += must(plain.Step(t.Context())).Replaced
		}
		if expectClose(t, "the atoms", plain.Dictionary(nil).Data, want.D.Data, 1e-6); replaced == 0 {
			t.Errorf("%+v: no atom was replaced", s)
		}

		usual, other := must(NewEncoder(want.D, s.Coding, 2)), must(NewEncoder(want.D, s.Coding, 2))
		other.precise = must(newEncoderOf(newPlainDictionary, want.D, other.Coding(), samples.Steps{Center: s.Center}, 2, false))
		wantX, _, wantFit := denseCodes(t, usual, Y, s.Atoms)
		X, _, fit := denseCodes(t, other, Y, s.Atoms)
		if expectClose(t, "the codes", X.Data, wantX.Data, 1e-8); math.Abs(fit.SquaredError/wantFit.SquaredError-1) > 1e-8 {
			t.Errorf("%+v: the fit is %+v, want %+v", s, fit, wantFit)
		}
	}
}
