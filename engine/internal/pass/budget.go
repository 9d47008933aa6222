package pass

import (
	"context"
	"math"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/coder"
)

// One budget of non-zeros for a corpus is met by one threshold: a sample takes
// another atom only while that lowers its squared residual by at least so much.
// The ranks sum a histogram of these gains, and each reads the same threshold off it.

const (
	binsPerOctave = 32
	// gainOctaves is how far below its sample's squared norm a gain is still told from rounding.
	gainOctaves = 60
	// FirstThreshold, as a share of the peak, is where a search without a hint begins.
	FirstThreshold = 0x1p-6
)

// SetThreshold sets the least gain for which a sample takes another atom.
func (p *Pass[T]) SetThreshold(gain float64) { p.settings.MinGain = gain }

// LeastThreshold, as a share of peak, is below any gain of a sample that is not wild.
func (p *Pass[T]) LeastThreshold(peak float64) float64 {
	return math.Exp2(max(math.Floor(math.Log2(min(1, p.Wild.Bound/peak)))-gainOctaves, -1000))
}

// countGains adds to counts[i] the weight of the atoms that a threshold in bin i
// above floor would be the first to drop.
func (p *Pass[T]) countGains(ctx context.Context, b Batch, floor float64, counts []float64) error {
	defer func(usual coder.Settings) { p.settings = usual }(p.settings)
	p.settings.MinGain, p.settings.Gains, p.settings.Sorted = floor, true, false
	return p.Run(ctx, b, Consumer[T]{Parts: 1, Take: func(_ int, piece *Piece[T]) error {
		for i, weight := range piece.Weights {
			// A sample stops at its first small gain, however large a later one would be.
			least := math.Inf(1)
			for _, gain := range piece.Codes.Gain[piece.Codes.Start[i]:piece.Codes.Start[i+1]] {
				least = min(least, gain)
				counts[int(min(max(binsPerOctave*math.Log2(least/floor), 0), float64(len(counts)-1)))] += weight
			}
		}
		return nil
	}})
}

// AgreeOnThreshold returns the threshold at which the ranks' batches have budget
// non-zeros in all. It and the hint, which saves passes if close, are shares of peak.
func (p *Pass[T]) AgreeOnThreshold(
	ctx context.Context, group *consensus.Group, newBatch func() Batch, budget, peak, hint float64,
) (float64, error) {
	counts, least := make([]float64, (gainOctaves+4)*binsPerOctave), math.Log2(p.LeastThreshold(peak))
	// Whole octaves give the bins the same edges whatever the hint.
	for octave := math.Floor(math.Log2(hint) - 0.5); ; octave -= 3 {
		octave = max(octave, least)
		clear(counts)
		if err := p.countGains(ctx, newBatch(), peak*math.Exp2(octave), counts); err != nil {
			return 0, err
		}
		if err := group.Sum(counts); err != nil {
			return 0, err
		}
		left := budget
		for bin := len(counts) - 1; bin >= 0; bin-- {
			if counts[bin] >= left {
				return math.Exp2(octave + (float64(bin+1)-left/counts[bin])/binsPerOctave), nil
			}
			left -= counts[bin]
		}
		if octave == least {
			return math.Exp2(octave), nil
		}
	}
}
