package phase

import (
	"context"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/theory/planted"
)

// A Way is one of the three ways in which sites could learn.
type Way string

// The ways.
const (
	Centralized Way = "centralized" // K-SVD on the pooled samples
	Cloud       Way = "cloud"       // Algorithm 1
	Alone       Way = "alone"       // K-SVD at each site on its own samples
)

// A Standing is one way's state after an iteration, in the mean over sites.
type Standing struct {
	Recovered, DictionaryError float64
}

// Collaborate splits a corpus evenly over the sites of g and learns it in one
// way, with the coder, iterations, Tp, Tc and seed of learner. Every way and
// site starts from the same random dictionary. It calls tick once for each
// iteration, and returns the standing after each.
func Collaborate(ctx context.Context, way Way, model planted.Model, g *graph.Graph, learner engine.Settings, tick func()) ([]Standing, error) {
	truth, Y, _, err := draw(model)
	if err != nil {
		return nil, err
	}
	learner.Preset, learner.Atoms, learner.Init, learner.Tol = "paper", model.Atoms, "random", -1
	if way != Cloud {
		learner.Preset, learner.PowerIters, learner.ConsensusIters = "ksvd", 0, 0
	}
	if way == Centralized {
		if g, err = graph.New("auto", 1, 0); err != nil {
			return nil, err
		}
	}
	sites := g.Size()
	histories := make([][]planted.Matching, sites)
	err = consensus.Simulate(ctx, g, func(ctx context.Context, group *consensus.Group) error {
		rank := group.Rank()
		first, end := rank*Y.Rows/sites, (rank+1)*Y.Rows/sites
		mine := engine.Matrix{Rows: end - first, Cols: Y.Cols, Data: Y.Data[first*Y.Cols : end*Y.Cols]}
		if way == Alone {
			group = nil
		}
		_, err := train(ctx, mine, learner, group, func(trainer *engine.Trainer) {
			histories[rank] = append(histories[rank], truth.Match(trainer.Dictionary().Data))
			if rank == 0 {
				tick()
			}
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	standings := make([]Standing, len(histories[0]))
	for _, history := range histories {
		for t, match := range history {
			standings[t].Recovered += match.Recovered() / float64(sites)
			standings[t].DictionaryError += match.DictionaryError() / float64(sites)
		}
	}
	return standings, nil
}
