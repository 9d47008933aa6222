package theory

import (
	"testing"

	"example.com/cksvd/engine/graph"
)

// Package cost holds the counts themselves to the engine's.
func TestCostsOfEachPreset(t *testing.T) {
	g, err := graph.New("auto", 4, 1)
	if err != nil {
		t.Fatal(err)
	}
	costs, err := Problem{Dim: 16, Atoms: 20, Sparsity: 3}.Costs(g, 7, 5)
	if err != nil {
		t.Fatal(err)
	}
	const roundsOfSum = 2
	for i, want := range []Cost{
		{Preset: "fast", PowerIters: 1, Rounds: 5 * roundsOfSum},
		{Preset: "ksvd", PowerIters: 10, Rounds: (20*10 + 1) * roundsOfSum},
		{Preset: "paper", PowerIters: 7, ConsensusIters: 5, Rounds: 20*7*5 + roundsOfSum},
	} {
		got := costs[i]
		// Without the number of samples, only what streams has a known memory.
		if got.Preset != want.Preset || got.PowerIters != want.PowerIters || got.ConsensusIters != want.ConsensusIters ||
			got.Rounds != want.Rounds || got.Memory.Finite() != (want.Preset == "fast") {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
