package cost

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/internal/coder"
)

func jobOf(t *testing.T, s engine.Settings, dim int, samples int64) Job {
	t.Helper()
	s, err := s.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	return Job{s, dim, samples}
}

func sized(atoms, sparsity int) engine.Settings {
	return engine.Settings{Atoms: atoms, Coding: engine.Coding{Sparsity: sparsity}}
}

func named(t *testing.T, spec string, ranks int) *graph.Graph {
	t.Helper()
	g, err := graph.New(spec, ranks, 1)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func noise(rows, dim int, seed uint64) engine.Matrix {
	Y, rng := engine.Matrix{Rows: rows, Cols: dim, Data: make([]float64, rows*dim)}, rand.New(rand.NewPCG(seed, 1))
	for i := range Y.Data {
		Y.Data[i] = 2 + rng.NormFloat64() // the mean couples the atoms
	}
	return Y
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*want }

// secondIteration returns its rounds, and the bytes of the busiest rank.
func secondIteration(t *testing.T, j Job, g *graph.Graph) (rounds, bytes float64) {
	t.Helper()
	err := consensus.Simulate(t.Context(), g, func(ctx context.Context, group *consensus.Group) error {
		Y := noise(int(j.Samples)/g.Size(), j.Dim, uint64(group.Rank()))
		trainer, err := engine.NewTrainer(ctx, Y, j.Settings, engine.Site{Group: group, Threads: 1})
		var spent []float64
		for i := 0; i < 2 && err == nil; i++ {
			roundsBefore, bytesBefore := group.Rounds(), group.BytesSent()
			_, err = trainer.Step(ctx)
			spent = []float64{float64(group.Rounds() - roundsBefore), float64(group.BytesSent() - bytesBefore)}
		}
		if err == nil {
			err = group.Max(spent)
		}
		if err == nil && group.Rank() == 0 {
			rounds, bytes = spent[0], spent[1]
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return rounds, bytes
}

func TestTrafficIsThatOfTheEngine(t *testing.T) {
	for name, c := range map[string]struct {
		dim    int
		change func(*engine.Settings)
	}{
		"default":     {24, func(*engine.Settings) {}},
		"shared Gram": {coder.SharedGramDim, func(*engine.Settings) {}},
		"own Gram":    {coder.SharedGramDim - 1, func(*engine.Settings) {}},
		"f64":         {24, func(s *engine.Settings) { s.Precision = "f64" }},
		"chebyshev":   {24, func(s *engine.Settings) { s.Consensus = "chebyshev" }},
		"blocks":      {24, func(s *engine.Settings) { s.Block, s.PowerIters = 16, 2 }},
		"paper":       {24, func(s *engine.Settings) { s.Preset, s.PowerIters, s.ConsensusIters = "paper", 2, 3 }},
	} {
		s := sized(64, 3)
		c.change(&s)
		s.Replace = "off"
		for _, g := range []*graph.Graph{named(t, "auto", 4), named(t, "auto", 6), named(t, "ring", 5)} {
			j := jobOf(t, s, c.dim, 600)
			rounds, bytes := j.Traffic(g, 1)
			if r, b := secondIteration(t, j, g); rounds != r || !near(bytes, b, 0.12) { // the busiest rank may differ from call to call
				t.Errorf("%s on %d ranks: foretold %g rounds and %g bytes, counted %g and %g", name, g.Size(), rounds, bytes, r, b)
			}
		}
	}
}

func TestBatchesAreThoseOfTheEngine(t *testing.T) {
	for _, samples := range []int64{1500, 20_000} {
		s := sized(16, 2)
		s.Iters = 60
		j := jobOf(t, s, 6, samples)
		trainer, err := engine.NewTrainer(t.Context(), noise(int(samples), j.Dim, 1), j.Settings, engine.Site{Threads: 1})
		var drawn []float64
		for err == nil && trainer.Stopped() == "" {
			var step engine.Iteration
			step, err = trainer.Step(t.Context())
			drawn = append(drawn, float64(step.Samples))
		}
		if err != nil {
			t.Fatal(err)
		}
		if first, last := j.Batches(); !near(float64(first), drawn[0], 0.15) || !near(float64(last), drawn[len(drawn)-1], 0.15) {
			t.Errorf("of %d samples: foretold batches of %d and %d, drawn %v", samples, first, last, drawn)
		}
	}
}

func TestLargerJobsUseMoreCores(t *testing.T) {
	fewer := 0
	for _, j := range []Job{
		jobOf(t, sized(8, 2), 12, 600), jobOf(t, sized(256, 8), 64, 0), jobOf(t, sized(1024, 16), 256, 0), jobOf(t, sized(4096, 32), 768, 0),
	} {
		cores := j.UsableCores(j.Count(), 1)
		if cores <= fewer || j.Efficiency(j.Count(), named(t, "auto", cores), 1) < 0.5 || j.Efficiency(j.Count(), named(t, "auto", 2*cores), 1) >= 0.5 {
			t.Errorf("%d atoms can use %d cores, and the size before %d", j.Atoms, cores, fewer)
		}
		if threaded := j.UsableCores(j.Count(), 16); threaded < cores {
			t.Errorf("%d atoms can use %d cores as ranks, but only %d with threads", j.Atoms, cores, threaded)
		}
		fewer = cores
	}
}
