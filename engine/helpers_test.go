package engine

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/theory/planted"
)

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func plant(m planted.Model) (Matrix, *planted.Corpus) {
	corpus := must(m.Plant())
	Y := dense.New(int(m.Samples), m.Dim)
	corpus.Rows(0, Y.Data, nil)
	return Y, corpus
}

// noisy is a small corpus with structure, and norms that differ as those of patches do.
func noisy(samples int, seed uint64) Matrix {
	Y, _ := plant(planted.Model{Dim: 12, Atoms: 20, Sparsity: 3, Samples: int64(samples), Noise: planted.NoiseAt(15), Seed: seed})
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range Y.Rows {
		floats.Scale(math.Exp(random.NormFloat64()/2), Y.Row(i))
	}
	return Y
}

func rowsOf(m Matrix, from, to int) Matrix {
	return Matrix{Rows: to - from, Cols: m.Cols, Data: m.Data[from*m.Cols : to*m.Cols]}
}

func times(m Matrix, factor float64) Matrix {
	out := dense.New(m.Rows, m.Cols)
	floats.ScaleTo(out.Data, factor, m.Data)
	return out
}

type outcome struct {
	D       Matrix
	history []Iteration
	trainer *Trainer
}

func runSite(ctx context.Context, data Source, s Settings, site Site) (outcome, error) {
	trainer, err := NewTrainer(ctx, data, s, site)
	out := outcome{trainer: trainer}
	for err == nil && trainer.Stopped() == "" {
		var iteration Iteration
		iteration, err = trainer.Step(ctx)
		out.history = append(out.history, iteration)
	}
	if err == nil {
		out.D = trainer.Dictionary()
	}
	return out, err
}

func run(t *testing.T, data Source, s Settings, site Site) outcome {
	t.Helper()
	out, err := runSite(t.Context(), data, s, site)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// cut splits Y before each of the given rows.
func cut(Y Matrix, at ...int) []Matrix {
	var shards []Matrix
	from := 0
	for _, to := range append(at, Y.Rows) {
		shards, from = append(shards, rowsOf(Y, from, to)), to
	}
	return shards
}

func runSites(t *testing.T, shards []Matrix, topology string, s Settings, site Site) []outcome {
	t.Helper()
	outcomes := make([]outcome, len(shards))
	simulate(t, topology, len(shards), func(ctx context.Context, own Site) (err error) {
		own.Start = site.Start
		outcomes[own.Group.Rank()], err = runSite(ctx, shards[own.Group.Rank()], s, own)
		return err
	})
	return outcomes
}

func simulate(t *testing.T, topology string, ranks int, work func(context.Context, Site) error) {
	t.Helper()
	err := consensus.Simulate(t.Context(), must(graph.New(topology, ranks, 1)), func(ctx context.Context, group *consensus.Group) error {
		return work(ctx, Site{Group: group})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func expectClose(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if gap := floats.Distance(got, want, math.Inf(1)); floats.HasNaN(got) || gap > tolerance {
		t.Errorf("%s: off by %g, want at most %g", what, gap, tolerance)
	}
}

func expectUnitAtoms(t *testing.T, D Matrix) {
	t.Helper()
	for k := range D.Rows {
		if norm := floats.Norm(D.Row(k), 2); !(math.Abs(norm-1) < 1e-12) {
			t.Fatalf("atom %d has norm %g", k, norm)
		}
	}
}

// denseCodes returns X, and the means if there are any.
func denseCodes(t *testing.T, e *Encoder, Y Matrix, atoms int) (Matrix, []float64, Fit) {
	t.Helper()
	X, row := dense.New(Y.Rows, atoms), 0
	var means []float64
	fit, err := e.Encode(t.Context(), Y, func(c *Codes) error {
		for i := range len(c.Start) - 1 {
			for j := c.Start[i]; j < c.Start[i+1]; j++ {
				if j > c.Start[i] && c.Index[j] <= c.Index[j-1] {
					t.Errorf("sample %d: atoms do not ascend", row)
				}
				X.Row(row)[c.Index[j]] = c.Value[j]
			}
			row++
		}
		means = append(means, c.Mean...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return X, means, fit
}

func rmseOf(t *testing.T, D, Y Matrix, c Coding) float64 {
	t.Helper()
	fit := must(must(NewEncoder(D, c, 1)).Encode(t.Context(), Y, nil))
	return math.Sqrt(fit.SquaredError / float64(len(Y.Data)))
}
