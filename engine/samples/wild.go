package samples

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Samples are wild if they are few, and each has wildRatio times the mean energy of the others, or more.
// Few is wildShare of those that are not zero; in a small corpus it is fewWild, up to a quarter.
const wildRatio, wildShare, fewWild = 100, 0.05, 16

// A Census counts samples by the octave of their energy, which is their squared norm. Ranks add theirs, and
// since counts add exactly, what is wild does not depend on the layout.
type Census [1 << 11]float64

// Add counts a sample of finite energy.
func (c *Census) Add(energy float64) { c[octaveOf(energy)]++ }

// Octave 0 holds the samples that are zero, or too small to square.
func octaveOf(energy float64) int { return int(math.Float64bits(energy) >> 52 & 0x7ff) }

func leastIn(octave int) float64 { return math.Float64frombits(uint64(octave) << 52) }

// Wild says which samples are wild.
type Wild struct {
	// Bound is the energy just above that of all others. It is +Inf if none is wild.
	Bound   float64
	Samples int64
	// Pull is about how far they can move the mean of all, over the norm of an average other one.
	Pull float64
}

// Wild finds them.
func (c *Census) Wild() Wild {
	live := floats.Sum(c[1:])
	few := max(wildShare*live, min(fewWild, live/4))
	var tame, energy, bound float64
	for octave := 1; tame < live; octave++ {
		if c[octave] == 0 {
			continue
		}
		if live-tame <= few && leastIn(octave) >= wildRatio*energy/tame {
			w := Wild{Bound: bound, Samples: int64(live - tame)}
			for ; octave < len(c)-1; octave++ {
				w.Pull += c[octave] / (live + c[0]) * math.Sqrt(leastIn(octave)) / math.Sqrt(energy/tame)
			}
			return w
		}
		tame, energy, bound = tame+c[octave], energy+c[octave]*leastIn(octave), leastIn(octave+1)
	}
	return Wild{Bound: math.Inf(1)}
}
