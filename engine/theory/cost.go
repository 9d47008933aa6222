package theory

import (
	"fmt"
	"math"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/internal/draw"
)

// A Cost is what one iteration of a preset asks of the busiest rank.
type Cost struct {
	Preset         string `json:"preset"`
	PowerIters     int    `json:"power_iters"`     // for ksvd a typical number: it stops when converged
	ConsensusIters int    `json:"consensus_iters"` // 0 under exact consensus
	Rounds         Figure `json:"rounds"`
	Bytes          Figure `json:"bytes"` // sent

	// Memory is about what the dictionary, its Gram matrix and the working arrays
	// take, without the mapped shard. It is undefined if it grows with the samples
	// and their number is not known.
	Memory          Figure `json:"memory_bytes"`
	MemoryPerSample int64  `json:"memory_bytes_per_sample"`
}

const (
	// convergedSteps is about how many power steps ksvd takes for an atom of photographs or planted data.
	convergedSteps = 10
	// defaultDisagreement is what the engine's default Tc leaves of the ranks' disagreement.
	defaultDisagreement = 1e-6
)

// Costs counts an iteration of each preset on g, for a rank that holds
// p.Samples. powerIters and consensusIters are those of "paper", or 0 for its
// defaults. An iteration of "fast" that replaces atoms takes two exact sums more.
func (p Problem) Costs(g *graph.Graph, powerIters, consensusIters int) ([]Cost, error) {
	if p.Dim > math.MaxInt32 {
		return nil, fmt.Errorf("dim %d is beyond what can be trained", p.Dim)
	}
	if consensusIters == 0 {
		consensusIters = consensus.RoundsFor(g, "plain", defaultDisagreement)
	}
	var costs []Cost
	for _, preset := range []string{"fast", "ksvd", "paper"} {
		s := engine.Settings{Preset: preset, Atoms: p.Atoms}
		s.Sparsity = int(math.Ceil(p.Sparsity))
		if preset == "paper" {
			s.PowerIters, s.ConsensusIters = powerIters, consensusIters
		}
		s, err := s.Resolve()
		if err != nil {
			return nil, err
		}
		c := Cost{Preset: preset, PowerIters: s.PowerIters, ConsensusIters: s.ConsensusIters, MemoryPerSample: s.BytesPerSample(p.Dim)}
		exchange := func(times float64, method string, values int) {
			rounds, bytes := consensus.Cost(g, method, s.ConsensusIters, values)
			c.Rounds, c.Bytes = c.Rounds+Figure(times*float64(rounds)), c.Bytes+Figure(times*float64(bytes))
		}
		figures := 3*p.Atoms + 3 // each atom's uses and energy, and the error
		if preset == "ksvd" {
			c.PowerIters = min(p.Dim, convergedSteps)
		}
		if s.Block == engine.All {
			exchange(1, "exact", p.Atoms*p.Dim+figures+draw.Levels)
		} else {
			exchange(float64(p.Atoms)*float64(c.PowerIters), s.Consensus, p.Dim)
			exchange(1, "exact", figures)
		}
		c.Memory = p.memory(s, c.MemoryPerSample)
		costs = append(costs, c)
	}
	return costs, nil
}

func (p Problem) memory(s engine.Settings, perSample int64) Figure {
	if perSample > 0 && p.Samples == 0 {
		return Figure(math.NaN())
	}
	return Figure(float64(s.FixedBytes(p.Atoms, p.Dim, 1)) + float64(perSample)*float64(p.Samples))
}
