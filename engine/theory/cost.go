package theory

import (
	"math"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/cost"
	"example.com/cksvd/engine/graph"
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

// Costs counts an iteration of each preset on g, for a rank that holds
// p.Samples. powerIters and consensusIters are those of "paper", or 0 for its
// defaults. Looking for atoms to replace adds a little to some iterations.
func (p Problem) Costs(g *graph.Graph, powerIters, consensusIters int) ([]Cost, error) {
	var costs []Cost
	for _, preset := range []string{"fast", "ksvd", "paper"} {
		s := engine.Settings{Preset: preset, Atoms: p.Atoms}
		s.Sparsity = int(math.Ceil(p.Sparsity))
		if preset == "paper" {
			s.PowerIters, s.ConsensusIters = powerIters, consensusIters
		}
		s, err := s.ResolveFor(p.Dim)
		if err != nil {
			return nil, err
		}
		job := cost.Job{Settings: s, Dim: p.Dim, Samples: p.Samples * int64(g.Size())}
		rounds, bytes := job.Traffic(g, 1)
		c := Cost{
			Preset: preset, PowerIters: job.PowerSteps(), ConsensusIters: job.ConsensusRounds(g),
			Rounds: Figure(rounds), Bytes: Figure(bytes), MemoryPerSample: s.BytesPerSample(p.Dim),
		}
		c.Memory = Figure(float64(job.Memory(g.Size(), 1, false)) + float64(c.MemoryPerSample)*float64(p.Samples))
		if c.MemoryPerSample > 0 && p.Samples == 0 {
			c.Memory = Figure(math.NaN())
		}
		costs = append(costs, c)
	}
	return costs, nil
}
