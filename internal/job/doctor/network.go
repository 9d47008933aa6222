package doctor

import (
	"math"
	"time"

	"example.com/cksvd/engine/consensus"
)

// Network is measured by sums over all ranks, so the slowest link sets it, as it does in training.
type Network struct {
	Latency   float64 `json:"latency_seconds"`            // of one round between neighbours
	Bandwidth float64 `json:"bandwidth_bytes_per_second"` // out of the busiest rank
}

const (
	measuringTime = 250 * time.Millisecond
	mostRepeats   = 200
	largestSum    = 1 << 20 // numbers
)

func measureNetwork(g *consensus.Group) (*Network, error) {
	if _, err := timeSum(g, nil, 1); err != nil { // it waits for the last rank
		return nil, err
	}
	short, err := timeSum(g, []float64{0}, mostRepeats)
	if err != nil {
		return nil, err
	}
	// The sum grows until it takes long enough, so that a slow link is not kept for minutes.
	var long cost
	for size := largestSum >> 6; size <= largestSum && long.seconds < measuringTime.Seconds() && err == nil; size *= 8 {
		long, err = timeSum(g, make([]float64, size), 3)
	}
	return &Network{Latency: short.seconds / short.rounds, Bandwidth: long.bytes / long.seconds}, err
}

// cost is the most that one sum takes on any rank.
type cost struct{ seconds, rounds, bytes float64 }

// timeSum returns the best of some repeats, and the same on all ranks.
func timeSum(g *consensus.Group, v []float64, repeats int) (cost, error) {
	best := cost{seconds: math.Inf(1)}
	for spent := 0.0; repeats > 0 && spent < measuringTime.Seconds(); repeats-- {
		start, rounds, bytes := time.Now(), g.Rounds(), g.BytesSent()
		if err := g.Sum(v); err != nil {
			return best, err
		}
		most := []float64{time.Since(start).Seconds(), float64(g.Rounds() - rounds), float64(g.BytesSent() - bytes)}
		if err := g.Max(most); err != nil {
			return best, err
		}
		if spent += most[0]; most[0] < best.seconds {
			best = cost{most[0], most[1], most[2]}
		}
	}
	return best, nil
}
