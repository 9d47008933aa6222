package engine

import (
	"context"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// slowIteration is K-SVD as a textbook has it, with E and EᵀE formed outright. With
// steps above 0 it takes so many power steps from the current atom in place of the SVD.
func slowIteration(t *testing.T, Y, D Matrix, coding Coding, block, steps int) Matrix {
	X, _, _ := denseCodes(t, must(NewEncoder(D, coding, 1)), Y, D.Rows)
	D = times(D, 1)
	for from := 0; from < D.Rows; from += block {
		var residuals mat.Dense
		residuals.Mul(mat.NewDense(X.Rows, X.Cols, X.Data), mat.NewDense(D.Rows, D.Cols, D.Data))
		residuals.Sub(mat.NewDense(Y.Rows, Y.Cols, Y.Data), &residuals)
		for k := from; k < min(from+block, D.Rows); k++ {
			E := mat.NewDense(Y.Rows, Y.Cols, nil)
			for i := range Y.Rows {
				if x := X.Row(i)[k]; x != 0 {
					floats.AddScaledTo(E.RawRowView(i), residuals.RawRowView(i), x, D.Row(k))
				}
			}
			if mat.Norm(E, 1) == 0 {
				continue
			}
			copy(D.Row(k), slowDirection(E, D.Row(k), steps))
			for i := range Y.Rows {
				X.Row(i)[k] = floats.Dot(E.RawRowView(i), D.Row(k))
			}
		}
	}
	return D
}

func slowDirection(E *mat.Dense, atom []float64, steps int) []float64 {
	if steps == 0 {
		var svd mat.SVD
		var V mat.Dense
		svd.Factorize(E, mat.SVDThinV)
		svd.VTo(&V)
		return mat.Col(nil, 0, &V)
	}
	var M mat.Dense
	M.Mul(E.T(), E)
	q := mat.NewVecDense(len(atom), slices.Clone(atom))
	for range steps {
		q.MulVec(&M, mat.VecDenseCopyOf(q))
		q.ScaleVec(1/mat.Norm(q, 2), q)
	}
	return q.RawVector().Data
}

func expectSameUpToSign(t *testing.T, got, want Matrix, tolerance float64) {
	t.Helper()
	want = times(want, 1)
	for k := range want.Rows {
		if floats.Dot(got.Row(k), want.Row(k)) < 0 {
			floats.Scale(-1, want.Row(k))
		}
	}
	expectClose(t, "atoms", got.Data, want.Data, tolerance)
}

func randomAtoms(atoms int, seed uint64) Matrix {
	s := Settings{Coding: Coding{Sparsity: 1}, Preset: "paper", Atoms: atoms, Seed: seed}
	return must(NewTrainer(context.Background(), identity(12), s, Site{})).Dictionary()
}

func TestBlockUpdatesMatchTheTextbook(t *testing.T) {
	// Six atoms give each more samples than one task takes.
	for _, atoms := range []int{6, 21} {
		Y, D := noisy(9000/atoms*4, 1), randomAtoms(atoms, 2)
		coding := Coding{Coder: "omp", Sparsity: 3}
		for _, c := range []struct{ block, steps int }{{1, 0}, {1, 3}, {4, 0}, {4, 2}, {atoms, 1}} {
			s := Settings{Coding: coding, Preset: "ksvd", Iters: 1, Block: c.block, PowerIters: c.steps}
			got := run(t, Y, s, Site{Start: &Start{D: D}, Threads: 3})
			expectSameUpToSign(t, got.D, slowIteration(t, Y, D, coding, c.block, c.steps), 1e-9)
			expectClose(t, "rmse before the update", []float64{got.history[0].RMSE}, []float64{rmseOf(t, D, Y, coding)}, 1e-12)
		}
	}
}

func TestPaperApproachesKSVDWithMoreRounds(t *testing.T) {
	Y, start := noisy(400, 5), &Start{D: randomAtoms(16, 6)}
	coding := Coding{Sparsity: 3}
	central := run(t, Y, Settings{Coding: coding, Preset: "ksvd", Iters: 1}, Site{Start: start}).D
	gaps := []float64{}
	for _, rounds := range []int{3, 20, 150} {
		s := Settings{Coding: coding, Preset: "paper", Iters: 1, PowerIters: rounds, Consensus: "chebyshev", ConsensusIters: min(rounds, 25)}
		site := runSites(t, cut(Y, 90, 200, 330), "line", s, Site{Start: start})[0]
		gaps = append(gaps, floats.Distance(site.D.Data, central.Data, 2))
	}
	if !(gaps[0] > gaps[1] && gaps[1] > gaps[2] && gaps[2] < 1e-8) {
		t.Errorf("the gaps to K-SVD are %v", gaps)
	}
}

func TestWorkingMemoryComesFromAllocate(t *testing.T) {
	Y := noisy(3000, 7)
	for _, s := range []Settings{
		{Preset: "ksvd"}, {Preset: "paper", Coding: Coding{Precision: "f32"}}, {Preset: "ksvd", Block: All}, {Batch: All},
	} {
		s.Atoms, s.Sparsity, s.Iters = 20, 3, 3
		var taken int64
		allocate := func(bytes int64) ([]byte, error) {
			taken += bytes
			return slices.Repeat([]byte{0xff}, int(bytes)+8), nil
		}
		got := run(t, Y, s, Site{Allocate: allocate})
		expectClose(t, "atoms", got.D.Data, run(t, Y, s, Site{}).D.Data, 0)
		if stated := 3000 * got.trainer.Settings().BytesPerSample(12); taken > stated || taken < stated/2 {
			t.Errorf("%+v took %d bytes, and states %d", s, taken, stated)
		}
	}
}
