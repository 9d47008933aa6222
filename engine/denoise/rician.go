package denoise

import (
	"cmp"
	"math"
	"slices"
)

// Rician noise is that of a magnitude, as in MRI: the length of the true level plus Gaussian noise in two
// directions. It lifts dark levels and narrows their noise, as clipping does, so a clipTable serves both.

// magnitudes is the clipping that stands for Rician noise, with the true level 0 at zero.
func magnitudes(zero float64) clipping { return clipping{low: zero, high: math.Inf(1), rician: true} }

// riceMoments are the mean and variance of the magnitude at a true level a, for σ = 1. The mean is
// √(π/2)·exp(−x)·₁F₁(3/2; 1; x) with x = a²/2.
func riceMoments(a float64) (mean, variance float64) {
	x := a * a / 2
	for k, term := 0.0, math.Sqrt(math.Pi/2)*math.Exp(-x); k < x || term > 1e-12; k++ {
		mean, term = mean+term, term*(k+1.5)*x/((k+1)*(k+1))
	}
	return mean, a*a + 2 - mean*mean
}

// ricianLevel returns the σ that a background with no signal shows, or 0 if there is none or the brighter
// blocks do not agree. The blocks are of the levels, in a unit.
func ricianLevel(list []block, l levels, unit float64) float64 {
	const fewest = 20
	if len(list) < 5*fewest || howMany(list, func(b block) bool { return b.mean*b.mean < 8*b.fine[0] }) < fewest {
		return 0
	}
	list = slices.Clone(list)
	slices.SortFunc(list, func(a, b block) int { return cmp.Compare(a.mean, b.mean) })
	floor, variance := riceMoments(0)
	level, dark := list[len(list)/50].mean, list
	for range 4 { // the means of blocks of 64 scatter by 6.5%
		n, _ := slices.BinarySearchFunc(list, 1.15*level, func(b block, limit float64) int { return cmp.Compare(b.mean, limit) })
		dark = list[:max(n, 1)]
		level = dark[len(dark)/2].mean
	}
	sigma := level / floor
	var fine, zeros float64
	for _, b := range dark {
		fine, zeros = fine+b.fine[0]/float64(len(dark)), zeros+b.zeros/float64(len(dark))
	}
	var bright []float32
	for _, b := range list {
		if b.mean > 3*sigma && b.isWhite() {
			bright = append(bright, float32(b.fine[0]/(sigma*sigma)))
		}
	}
	// Clipped Gaussian noise and counts have more zeros, and speckle grows on with the level.
	if len(dark) < fewest || len(bright) < fewest || !(math.Abs(fine/(variance*sigma*sigma)-1) < 0.15) ||
		math.Abs(math.Log(float64(quantile(bright, 0.5)))) > 0.4 || zeros > 0.004+math.Pow(l.step()/unit/sigma, 2)/6 {
		return 0
	}
	return sigma
}
