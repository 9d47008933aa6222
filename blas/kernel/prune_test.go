package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestPruneIsBackwardElimination(t *testing.T) {
	const atoms, dim, kept = 13, 20, 5
	for seed := range uint64(20) {
		rng, positive := rand.New(rand.NewPCG(seed, 1)), seed%2 == 1
		D := mat.NewDense(atoms+1, dim, nil)
		for k := range atoms + 1 {
			for j := range dim {
				D.Set(k, j, 0.3+rng.NormFloat64())
			}
			floats.Scale(1/floats.Norm(D.RawRowView(k), 2), D.RawRowView(k))
		}
		y := D.RowView(atoms)
		fit := func(support []int) (x []float64, left float64) {
			A := mat.NewDense(dim, len(support), nil)
			for j, k := range support {
				A.SetCol(j, D.RawRowView(k))
			}
			var code, r mat.VecDense
			if err := code.SolveVec(A, y); err != nil {
				t.Fatal(err)
			}
			x = make([]float64, atoms)
			for j, k := range support {
				x[k] = code.AtVec(j)
			}
			r.MulVec(A, &code)
			return x, 1 - mat.Dot(&r, y)
		}

		width := Stride[float64](atoms)
		gram, c, support := make([]float64, width*width), make([]float64, width), []int{}
		for k := range atoms {
			for j := range atoms {
				gram[k*width+j] = mat.Dot(D.RowView(k), D.RowView(j))
			}
			c[k], support = mat.Dot(D.RowView(k), y), append(support, k)
		}
		p := NewPursuit(gram, atoms, atoms, true)
		if p.Start(c, 1); positive {
			p.OnlyPositive()
		}
		for k := range atoms {
			p.Choose(gram[max(k-1, 0)*width:][:width])
			p.Retake(k)
		}
		_, got, _ := p.Code()
		new(Pruner[float64]).Prune(p, got, kept)

		want, left := fit(support)
		for len(support) > kept || positive && slices.Min(want) < 0 {
			var losses []float64
			for j, k := range support {
				_, without := fit(slices.Delete(slices.Clone(support), j, j+1))
				losses = append(losses, math.Copysign(without-left, map[bool]float64{true: want[k], false: 1}[positive]))
			}
			j := floats.MinIdx(losses)
			support = slices.Delete(support, j, j+1)
			want, left = fit(support)
		}
		if !floats.EqualApprox(got, want, 1e-9) {
			t.Errorf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}
