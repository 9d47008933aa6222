package sizing

import (
	"math"
	"slices"
)

const (
	// mostLoud samples may be tempered, and at most one in loudShare. A sum that fewer decide is never clear of its own noise.
	mostLoud, loudShare = 32, 10
	// No sample is tempered below so many times the mean energy, so samples of like size count as they are.
	leastLoud = 10
)

// Tempered is the Score for a Grid: the few samples that are far larger than all others count only as the largest of those.
// Or else they would make any two trials look alike. The weights come from the samples alone, and so are the same for all models.
func (s Score) Tempered() Score {
	energies := slices.DeleteFunc(slices.Sorted(slices.Values(s.Energies)), func(energy float64) bool { return energy == 0 })
	quiet := energies[:len(energies)-min(mostLoud, len(energies)/loudShare)]
	if len(quiet) == 0 {
		return s
	}
	limit := max(quiet[len(quiet)-1], leastLoud*sum(quiet)/float64(len(quiet)))
	whole := sum(s.Misfits)
	s.Squares, s.Energies, s.Misfits = slices.Clone(s.Squares), slices.Clone(s.Energies), slices.Clone(s.Misfits)
	for i, energy := range s.Energies {
		if energy > limit {
			s.Squares[i], s.Misfits[i], s.Energies[i] = s.Squares[i]/energy*limit, s.Misfits[i]/energy*limit, limit
		}
	}
	if whole > 0 {
		s.RMSE *= math.Sqrt(sum(s.Misfits) / whole)
	}
	return s
}
