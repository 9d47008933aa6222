package bench

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
)

// trainOnSites splits one corpus over the sites of a graph, all in this process.
// It returns the last site's dictionary, and its most rounds in an iteration.
func trainOnSites(t *testing.T, sites int, settings engine.Settings) (D engine.Matrix, rounds int64) {
	const samples, dim = 6000, 12
	rng := rand.New(rand.NewPCG(1, 1))
	Y := make([]float64, samples*dim)
	for i := range Y {
		Y[i] = rng.NormFloat64()
	}
	g, err := graph.New("auto", sites, 0)
	if err != nil {
		t.Fatal(err)
	}
	err = consensus.Simulate(t.Context(), g, func(ctx context.Context, group *consensus.Group) error {
		first, end := group.Rank()*samples/sites, (group.Rank()+1)*samples/sites
		shard := engine.Matrix{Rows: end - first, Cols: dim, Data: Y[first*dim : end*dim]}
		trainer, err := engine.NewTrainer(ctx, shard, settings, engine.Site{Group: group, Threads: 1})
		var most int64
		for err == nil && trainer.Stopped() == "" {
			before := group.Rounds()
			_, err = trainer.Step(ctx)
			most = max(most, group.Rounds()-before)
		}
		if err == nil && group.Rank() == sites-1 {
			D, rounds = trainer.Dictionary(), most
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return D, rounds
}

func TestAThousandSitesAgreeWithOne(t *testing.T) {
	settings := engine.Settings{Atoms: 16, Iters: 5, Coding: engine.Coding{Sparsity: 3, Precision: "f64"}}
	alone, _ := trainOnSites(t, 1, settings)
	together, rounds := trainOnSites(t, 1024, settings)
	difference := floats.Distance(alone.Data, together.Data, math.Inf(1))
	t.Logf("1,024 sites differ from one by %.0e, with at most %d rounds an iteration", difference, rounds)
	if !(difference <= 1e-8) {
		t.Fail()
	}
}

func TestFastTakesAtMost64RoundsAt16Ranks(t *testing.T) {
	if _, rounds := trainOnSites(t, 16, engine.Settings{Atoms: 256, Iters: 10, Coding: engine.Coding{Sparsity: 2}}); rounds > 64 || rounds < 4 {
		t.Errorf("an iteration took %d rounds", rounds)
	}
}
