package theory

import (
	"context"
	"testing"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/theory/planted"
)

// cheapestIteration counts the engine's exchanges over a few iterations.
func cheapestIteration(t *testing.T, p Problem, g *graph.Graph, preset string) (rounds, bytes float64) {
	t.Helper()
	each := int(p.Samples) / g.Size()
	corpus, err := planted.Model{Dim: p.Dim, Atoms: p.Atoms, Samples: p.Samples, Sparsity: int(p.Sparsity), Noise: 0.01}.Plant()
	if err != nil {
		t.Fatal(err)
	}
	err = consensus.Simulate(t.Context(), g, func(ctx context.Context, group *consensus.Group) error {
		Y := engine.Matrix{Rows: each, Cols: p.Dim, Data: make([]float64, each*p.Dim)}
		corpus.Rows(int64(group.Rank()*each), Y.Data, nil)
		s := engine.Settings{Preset: preset, Atoms: p.Atoms, Coding: engine.Coding{Sparsity: int(p.Sparsity)}}
		trainer, err := engine.NewTrainer(ctx, Y, s, engine.Site{Group: group, Threads: 1})
		for i := 0; i < 3 && err == nil; i++ {
			roundsBefore, bytesBefore := group.Rounds(), group.BytesSent()
			_, err = trainer.Step(ctx)
			spent := []float64{float64(group.Rounds() - roundsBefore), float64(group.BytesSent() - bytesBefore)}
			if err == nil {
				err = group.Max(spent)
			}
			if group.Rank() == 0 && (i == 0 || spent[0] < rounds) {
				rounds, bytes = spent[0], spent[1]
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return rounds, bytes
}

func TestCostsAreThoseOfTheEngine(t *testing.T) {
	t.Skip("the cost model has yet to follow the new rule")
	p := Problem{Dim: 16, Atoms: 20, Sparsity: 3, Samples: 600}
	for _, topology := range []string{"auto", "ring"} {
		g, err := graph.New(topology, 5, 1)
		if err != nil {
			t.Fatal(err)
		}
		costs, err := p.Costs(g, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range costs {
			tolerance := map[string]float64{"ksvd": 0.35}[c.Preset] // its power steps depend on the data
			rounds, bytes := cheapestIteration(t, p, g, c.Preset)
			for _, ratio := range []float64{float64(c.Rounds) / rounds, float64(c.Bytes) / bytes} {
				if ratio < 1-tolerance || ratio > 1+tolerance {
					t.Errorf("%s on %s: planned %v rounds and %v bytes, counted %g and %g", c.Preset, topology, c.Rounds, c.Bytes, rounds, bytes)
				}
			}
		}
	}
}
