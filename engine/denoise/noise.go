package denoise

import (
	"math"
	"slices"
)

// Noise describes that of one channel, in its own levels.
type Noise struct {
	// Sigma is the standard deviation before any clipping. That of Poisson noise is taken at the mean level.
	Sigma float64
	// With a Gain the noise is Poisson's, and its variance is Gain·(level − Offset). Gaussian
	// noise of variance v on top of it is the same as an Offset that is lower by v/Gain.
	Gain, Offset float64
	// Rician noise is that of a magnitude, and Correlated noise is shared by neighbouring pixels.
	Rician, Correlated bool
	// Doubtful marks noise that was taken as white in a picture that looks nowhere so.
	Doubtful bool
	// Unsure marks correlated noise that may be a fine texture in part.
	Unsure bool
	doubts doubts
	// Specked marks a channel with many single pixels that are kept, though they may be hot or dead.
	Specked bool
	counted bool // the levels are whole counts
	// Low and High are the extremes of the levels that were sampled.
	Low, High float64
}

// slack is how far above the noise's variance the coarse part of a quiet block may be.
const slack = 1.2

const fewestBlocks = 200

// gaussianLevel returns the σ that white noise had before any clipping.
//
// It measures the highest frequencies of the blocks whose other frequencies are
// weakest. Noise is independent between frequencies, so the choice does not bias it.
func gaussianLevel(list []block, clip clipping, independent float64) float64 {
	if len(list) == 0 {
		return 0
	}
	fewest := max(fewestBlocks, min(int(fewestBlocks/8/independent), len(list)/4)) // blocks that overlap say less
	sigma := quietLevel(slices.Clone(list), 0, fewest)
	// What is quiet, and how much clipping has removed, depend on σ itself.
	for round, previous := 0, 0.0; round < 12 && sigma > 0 && math.Abs(sigma-previous) > sigma/1000; round++ {
		previous, sigma = sigma, quietLevel(clip.restore(list, sigma), sigma, fewest)
	}
	return sigma
}

// restore returns the blocks that clipping has touched least, scaled as if it had not.
func (c clipping) restore(list []block, sigma float64) []block {
	const enough = 0.8
	if c == noClipping {
		return slices.Clone(list)
	}
	table := c.table(sigma)
	shares := make([]float64, len(list)) // of the noise's variance that is left
	for i, b := range list {
		_, variance := table.lookUp(b.mean)
		shares[i] = variance / (sigma * sigma)
	}
	least := min(enough, slices.Sorted(slices.Values(shares))[len(shares)/2])
	restored := make([]block, 0, len(list))
	for i, b := range list {
		if shares[i] >= least {
			restored = append(restored, b.over(shares[i]))
		}
	}
	return restored
}

// quietLevel measures the blocks whose coarse part could be noise of a given σ, or else the quietest few.
// It reorders the list.
func quietLevel(list []block, sigma float64, fewest int) float64 {
	gather := func(below float64) (n int) {
		for i := range list {
			if list[i].coarse < below {
				list[i], list[n] = list[n], list[i]
				n++
			}
		}
		return n
	}
	quiet := gather(slack * sigma * sigma)
	if quiet < fewest {
		coarse := make([]float64, len(list))
		for i := range list {
			coarse[i] = list[i].coarse
		}
		slices.Sort(coarse)
		quiet = gather(math.Nextafter(coarse[min(len(list), fewest)-1], math.Inf(1)))
	}
	return math.Sqrt(weakestBand(list[:quiet]))
}

// weakestBand is the blocks' mean square in the band that has the least. A wide band is
// precise and a narrow one holds less of the picture, which can only add.
func weakestBand(list []block) float64 {
	var sums [len(bandStarts)]float64
	for _, b := range list {
		for band, energy := range b.fine {
			sums[band] += energy
		}
	}
	return slices.Min(sums[:]) / float64(len(list))
}
