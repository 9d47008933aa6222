package audit

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
)

func gaussian(draws *rand.Rand, rows, cols int) engine.Matrix {
	A := engine.Matrix{Rows: rows, Cols: cols, Data: make([]float64, rows*cols)}
	for i := range A.Data {
		A.Data[i] = draws.NormFloat64()
	}
	return A
}

func TestNormsAgainstTheSVD(t *testing.T) {
	draws := rand.New(rand.NewPCG(1, 2))
	for _, rows := range []int{1, 2, 7, 65, 300} {
		for _, cols := range []int{1, 3, 64} {
			A := gaussian(draws, rows, cols)
			var svd mat.SVD
			svd.Factorize(dense(A), mat.SVDNone)
			values := svd.Values(nil)
			if got := spectralNorm(A); math.Abs(got/values[0]-1) > 1e-9 {
				t.Errorf("%d x %d: norm %.12g, want %.12g", rows, cols, got, values[0])
			}
			if got, want := squaredFrobenius(A), math.Pow(floats.Norm(values, 4), 4); math.Abs(got/want-1) > 1e-9 {
				t.Errorf("%d x %d: squared Frobenius norm %g, want %g", rows, cols, got, want)
			}
		}
	}
	if got := spectralNorm(engine.Matrix{Cols: 3}); got != 0 {
		t.Errorf("an empty matrix has norm %g", got)
	}
}

// distributedPowerMethod runs steps 8 to 18 in the engine: with a single atom, each site's E_R is its data.
func distributedPowerMethod(t *testing.T, g *graph.Graph, E []engine.Matrix, q engine.Matrix, powerIters, consensusIters int) []engine.Matrix {
	t.Helper()
	estimates := make([]engine.Matrix, len(E))
	s := engine.Settings{Preset: "paper", PowerIters: powerIters, ConsensusIters: consensusIters, Coding: engine.Coding{Sparsity: 1}}
	err := consensus.Simulate(t.Context(), g, func(ctx context.Context, group *consensus.Group) error {
		trainer, err := engine.NewTrainer(ctx, E[group.Rank()], s, engine.Site{Group: group, Threads: 1, Start: &engine.Start{D: q, QInit: q.Data}})
		if err == nil {
			_, err = trainer.Step(ctx)
			estimates[group.Rank()] = trainer.Dictionary()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return estimates
}

func TestTheorem2OnRandomGraphs(t *testing.T) {
	const dim = 5
	tooFewRoundsBreakIt := false
	for seed := range uint64(12) {
		draws := rand.New(rand.NewPCG(seed, 2))
		g := must(graph.New("random:0.5", 4+draws.IntN(8), seed))
		E, q := make([]engine.Matrix, g.Size()), gaussian(draws, 1, dim)
		floats.Scale(1/floats.Norm(q.Data, 2), q.Data)
		alpha, squares := 0.0, 0.0
		for i := range E {
			E[i] = gaussian(draws, 1+draws.IntN(6), dim)
			for j := range E[i].Rows {
				E[i].Row(j)[0] *= 2
			}
			alpha, squares = alpha+math.Pow(spectralNorm(E[i]), 2), squares+squaredFrobenius(E[i])
		}
		eigen, once := must(decompose(E)), gramTimes(q.Data, E...)
		beta := floats.Norm(once, 2) / floats.Norm(gramTimes(once, E...), 2)
		tangent := math.Tan(math.Acos(math.Abs(floats.Dot(eigen.top, q.Data))))
		for _, steps := range []float64{3, 12} {
			epsilon := math.Pow(10*alpha*alpha*beta*beta, -1/(3*steps)) / 2
			bound := tangent*math.Pow(eigen.second/eigen.first, steps) + 4*math.Pow(epsilon, 3*steps)
			worst := func(rounds float64) (largest float64) {
				for _, estimate := range distributedPowerMethod(t, g, E, q, int(steps), int(rounds)) {
					largest = max(largest, deviation(estimate, engine.Matrix{Rows: 1, Cols: dim, Data: eigen.top}))
				}
				return largest
			}
			// The theorem leaves Tc's constant open, and 1 is too little on slow graphs. A round
			// gains log(1/λ₂), and the bound has ε to the power 3Tp where the formula has Tp.
			constant := 3 * max(1, -1/(float64(g.MixingTime())*math.Log(g.Lambda2())))
			rounds := math.Ceil(constant * consensusIters(steps, g.MixingTime(), float64(g.Size()), alpha, beta, math.Sqrt(squares), epsilon))
			if got := worst(rounds); got > bound {
				t.Errorf("seed %d, Tp = %g, Tc = %g: error %g above the bound %g", seed, steps, rounds, got, bound)
			}
			tooFewRoundsBreakIt = tooFewRoundsBreakIt || worst(1) > bound
		}
	}
	if !tooFewRoundsBreakIt {
		t.Error("one round met the bound everywhere, so this test shows nothing of Tc")
	}
}
