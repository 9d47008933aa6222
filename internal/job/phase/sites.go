package phase

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/theory/phase"
	"example.com/cksvd/engine/theory/planted"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/plots"
)

func (j *Job) sites(ctx context.Context, r *job.Rank) (finding, error) {
	sparsity := slices.Min(j.Sparsity)
	if sparsity != math.Trunc(sparsity) || j.TrueSparsity != math.Trunc(j.TrueSparsity) {
		return finding{}, fmt.Errorf("sites needs whole sparsities, not %g and %g", sparsity, j.TrueSparsity)
	}
	network, err := job.LoadGraph(j.Topology, j.Ranks, j.Seed)
	if err != nil {
		return finding{}, err
	}
	model := planted.Model{
		Dim: j.Dim, Atoms: j.Atoms, Samples: j.SiteSamples * int64(j.Ranks), Sparsity: int(j.TrueSparsity), Noise: j.Energy(), Seed: j.Seed,
	}
	learner := engine.Settings{Iters: cmp.Or(j.Iters, 25), PowerIters: j.PowerIters, ConsensusIters: j.ConsensusIters, Seed: j.Seed}
	learner.Sparsity = int(sparsity)
	found := finding{
		words:   fmt.Sprintf("%d sites with %d samples each, after %d iterations from one start. Measured, as the mean over sites.", j.Ranks, j.SiteSamples, learner.Iters),
		columns: []string{"way", "iteration", "recovered", "epsilon_d"}, quiet: true,
		charts: []plots.Chart{{Title: "Share of atoms recovered", X: "iteration"}, {Title: "Dictionary error ε_D", X: "iteration"}},
	}
	done := r.Stage("sites", 3*int64(learner.Iters))
	for colour, way := range []phase.Way{phase.Centralized, phase.Cloud, phase.Alone} {
		standings, err := phase.Collaborate(ctx, way, model, network, learner, func() { done(1) })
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
