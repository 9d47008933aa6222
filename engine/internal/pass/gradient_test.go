package pass

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/exact"
	"example.com/cksvd/engine/samples"
)

func normal(rng *rand.Rand, rows, cols int) dense.Matrix {
	M := dense.New(rows, cols)
	for i := range M.Data {
		M.Data[i] = rng.NormFloat64()
	}
	return M
}

func newPass(t *testing.T, s coder.Settings, Y, D dense.Matrix, threads int) *Pass[float32] {
	p := New(coder.New[float32](s, D.Rows, D.Cols), s, samples.Steps{}, D.Cols, threads)
	if p.Open(Y, 0); p.Dictionary.SetAtoms(D.Data, threads, nil) != nil {
		t.Fatal("the atoms were refused")
	}
	return p
}

func TestAddingByAtomOrByThreadChangesNoBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	Y, D := normal(rng, 11*PieceRows+5, 19), normal(rng, 77, 19)
	P := cast.Slice(make([]float32, len(D.Data)), normal(rng, D.Rows, D.Cols).Data)
	// A group of 0 leaves each of several threads its own sums.
	products := func(threads, group int) (all []int64) {
		p := newPass(t, coder.Settings{Method: coder.ORMP, Sparsity: 4}, Y, D, threads)
		g, sums := NewProducts(p, D.Rows, 0), NewSums(D.Rows)
		if group > 0 {
			g.private, g.parts = nil, newParts(D.Rows, threads)
			g.waiting = make([]byAtom[float32], g.parts.count)
		}
		g.group, sums.Scale = group, Scale{Peak: 1, Energy: blas.SumSquares(Y.Data), Ceiling: 1}
		for range 2 { // nothing may be left over for the next batch
			if err := g.Gradient(t.Context(), p.EveryRow(), sums, 0, 0); err != nil {
				t.Fatal(err)
			}
			all = slices.Concat(all, g.Sum, sums.uses, sums.energy, sums.energySquares, sums.noise, sums.users, sums.loudest)
			if err := g.Curvature(t.Context(), P, &exact.Sum{}, true); err != nil {
				t.Fatal(err)
			}
			all = append(all, g.Sum...)
		}
		return all
	}
	want := products(1, 1)
	if slices.Contains(want, 0) {
		t.Fatalf("the sums are %v", want)
	}
	for _, threads := range []int{1, 2, 5} {
		for _, group := range []int{0, 1, 2, 3, 12, 1000} {
			if !slices.Equal(products(threads, group), want) {
				t.Errorf("groups of %d on %d threads give other sums", group, threads)
			}
		}
	}
}

// A cutBatch cancels once so many pieces have been begun.
type cutBatch struct {
	Batch
	pieces int
	cancel func()
}

func (b *cutBatch) Next(rows []int64, weights []float64) ([]int64, []float64) {
	if b.pieces--; b.pieces < 0 {
		b.cancel()
	}
	return b.Batch.Next(rows, weights)
}

func TestACancelledBatchLeavesNothingInAThreadsSums(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	Y, D := normal(rng, 11*PieceRows, 19), normal(rng, 77, 19)
	p := newPass(t, coder.Settings{Method: coder.ORMP, Sparsity: 4}, Y, D, 3)
	g, sums := NewProducts(p, D.Rows, 0), NewSums(D.Rows)
	sums.Scale = Scale{Peak: 1, Energy: blas.SumSquares(Y.Data), Ceiling: 1}
	gradient := func() []int64 {
		sums.Clear()
		if err := g.Gradient(t.Context(), p.EveryRow(), sums, 0, 0); err != nil {
			t.Fatal(err)
		}
		return slices.Concat(g.Sum, sums.uses, sums.energy, sums.energySquares, sums.noise, sums.users, sums.loudest)
	}
	want := gradient()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := g.Gradient(ctx, &cutBatch{p.EveryRow(), 6, cancel}, sums, 0, 0); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if !slices.Equal(gradient(), want) {
		t.Error("the next batch has other sums")
	}
}

func TestResidualsThatTheCoderLeavesAreThoseOfItsCodes(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	Y, D := normal(rng, PieceRows+40, 48), normal(rng, 300, 48)
	clear(Y.Row(3))
	p, left := newPass(t, coder.Settings{Method: coder.Shortlist, Sparsity: 6, Rough: true}, Y, D, 2), 0
	want := make([]float32, Y.Cols)
	err := p.Run(t.Context(), p.EveryRow(), Consumer[float32]{Parts: 1, Take: func(_ int, piece *Piece[float32]) error {
		left += len(piece.Codes.Subtracted)
		for i, row := range piece.Rows {
			index, value := piece.Code(i)
			square := blas.Residual(want, cast.Slice(want, Y.Row(int(row))), p.Dictionary.Atoms(), index, value)
			if got := piece.Residuals[i*Y.Cols:][:Y.Cols]; !slices.Equal(got, want) || piece.Errors[i] > square*(1+1e-12) || piece.Errors[i] < square*(1-1e-12) {
				t.Errorf("row %d has the error %g, not %g:\n got %v\nwant %v", row, piece.Errors[i], square, got, want)
			}
		}
		return nil
	}})
	if err != nil || left < Y.Rows/2 {
		t.Errorf("the coder left %d residuals: %v", left, err)
	}
}
