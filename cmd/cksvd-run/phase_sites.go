package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/cmd/cksvd-run/internal/plots"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/theory/phase"
	"example.com/cksvd/engine/theory/planted"
	"example.com/cksvd/internal/job"
)

func (c *phaseCmd) sites(ctx context.Context) (finding, error) {
	sparsity := slices.Min(c.Sparsity)
	if sparsity != math.Trunc(sparsity) || c.TrueSparsity != math.Trunc(c.TrueSparsity) {
		return finding{}, fmt.Errorf("sites needs whole sparsities, not %g and %g", sparsity, c.TrueSparsity)
	}
	if c.SiteSamples < 1 || c.SiteSamples > math.MaxInt32 {
		return finding{}, fmt.Errorf("--site-samples must be from 1 to %d, not %d", math.MaxInt32, c.SiteSamples)
	}
	network, err := job.LoadGraph(c.Topology, c.Ranks, c.Seed)
	if err != nil {
		return finding{}, err
	}
	model := planted.Model{
		Dim: c.Dim, Atoms: c.Atoms, Samples: c.SiteSamples * int64(c.Ranks), Sparsity: int(c.TrueSparsity), Noise: c.noise(), Seed: c.Seed,
	}
	learner := engine.Settings{Iters: cmp.Or(c.Iters, 25), PowerIters: c.PowerIters, ConsensusIters: c.ConsensusIters, Seed: c.Seed}
	learner.Sparsity = int(sparsity)
	found := finding{
		words:   fmt.Sprintf("%d sites with %d samples each, after %d iterations from one start. Measured, as the mean over sites.", c.Ranks, c.SiteSamples, learner.Iters),
		columns: []string{"way", "iteration", "recovered", "epsilon_d"}, quiet: true,
		charts: []plots.Chart{{Title: "Share of atoms recovered", X: "iteration"}, {Title: "Dictionary error ε_D", X: "iteration"}},
	}
	bar := newProgress("sites", 3*int64(learner.Iters))
	defer bar.Finish()
	for colour, way := range []phase.Way{phase.Centralized, phase.Cloud, phase.Alone} {
		standings, err := phase.Collaborate(ctx, way, model, network, learner, func() { bar.Add(1) })
		if err != nil {
			return finding{}, err
		}
		recovered, distance := plots.Series{Name: string(way), Colour: colour}, plots.Series{Colour: colour}
		for t, s := range standings {
			recovered.Add(float64(t+1), s.Recovered)
			distance.Add(float64(t+1), s.DictionaryError)
			found.rows = append(found.rows, []any{way, t + 1, s.Recovered, s.DictionaryError})
		}
		found.charts[0].Series, found.charts[1].Series = append(found.charts[0].Series, recovered), append(found.charts[1].Series, distance)
		last := standings[len(standings)-1]
		found.words += fmt.Sprintf("\n  %-11s recovered %5.1f%% of the atoms, with epsilon_d %.3g", way, 100*last.Recovered, last.DictionaryError)
	}
	return found, nil
}
