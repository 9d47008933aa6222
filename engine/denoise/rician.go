package denoise

import (
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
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

// correlatedRician finds the noise of magnitudes that were filtered or interpolated, as most scanners' are. The
// background gives σ, and the bright parts the spectrum, which a magnitude bends in the dark.
func (l levels) correlatedRician(patch geometry.Size) (Noise, spectrum, bool) {
	if l.low < 0 || l.halfSpan() == 0 || patch.Axes() == 1 {
		return Noise{}, spectrum{}, false
	}
	unit, w := l.halfSpan(), geometry.Size{1, 12, 12}
	boxes := mixing{channels: []channel{{index: l.channel, Noise: Noise{Sigma: unit}, floor: l.floor, ceiling: l.ceiling}}}.whitenedAll(l.pieces)
	sigma := correlatedBackground(boxes, w, l.step()/unit)
	if sigma == 0 {
		return Noise{}, spectrum{}, false
	}
	block := make([]float32, 16)
	for _, box := range boxes {
		for b := range (geometry.Box{Size: box.size}).Tiles(geometry.Size{1, 4, 4}) {
			if box.cut(block, b.Size, box.size.Index(b.At)); mean(block[:b.Size.Cells()]) < 2.5*sigma {
				box.erase(b)
			}
		}
		blas.Scale(float32(1/sigma), box.pix, box.pix)
	}
	q, ok := measureSpectrum(boxes, patch, quietShare)
	// Speckle grows on with the level. And a dark ground that is shaded has neighbours alike under white noise too.
	if !ok || !(q.variance() > 0.35 && q.variance() < 1.65) || q.tilt() < 2*q.chance {
		return Noise{}, spectrum{}, false
	}
	q.boundLowBand(0.5)
	blas.Scale(float32(1/q.variance()), q.power, q.power)
	return Noise{Sigma: sigma * unit, Rician: true, Correlated: true}, q.spectrum, true
}

// correlatedBackground returns σ if the darkest blocks hold the magnitudes of noise alone, and their neighbouring
// pixels are alike. Otherwise it returns 0. The levels are so many steps apart.
func correlatedBackground(boxes []planes, w geometry.Size, step float64) float64 {
	const fewest = 12
	type moments struct{ mean, squares, products, zeros float64 }
	var list []moments
	block, n := make([]float32, w.Cells()), float64(w.Cells())
	for _, box := range boxes {
		for b := range (geometry.Box{Size: box.size}).Tiles(w) {
			if b.Size != w {
				continue
			}
			if box.cut(block, w, box.size.Index(b.At)); mean(block) > 0 && !hasConstantEdge(block, w) {
				products := max(float64(blas.Dot(block[1:], block[:len(block)-1]))/(n-1), float64(blas.Dot(block[w[2]:], block[:len(block)-w[2]]))/(n-float64(w[2])))
				zeros := howMany(block, func(v float32) bool { return v <= 0 })
				list = append(list, moments{mean(block), float64(blas.Dot(block, block)) / n, products, float64(zeros) / n})
			}
		}
	}
	if len(list) < 2*fewest {
		return 0
	}
	slices.SortFunc(list, func(a, b moments) int { return cmp.Compare(a.mean, b.mean) })
	dark := list[:len(list)/12]
	for range 4 {
		level := dark[len(dark)/2].mean
		dark = list[:howMany(list, func(m moments) bool { return m.mean < 1.3*level })]
	}
	dark = slices.DeleteFunc(dark, func(m moments) bool { return m.squares > 1.42*m.mean*m.mean }) // which reach into the object
	var all moments
	for _, m := range dark {
		share := 1 / float64(len(dark))
		all = moments{all.mean + share*m.mean, all.squares + share*m.squares, all.products + share*m.products, all.zeros + share*m.zeros}
	}
	floor, variance := riceMoments(0)
	sigma, spread := all.mean/floor, all.squares-all.mean*all.mean
	if len(dark) < fewest || !(math.Abs(spread/(variance*sigma*sigma)-1) < 0.12) ||
		all.products-all.mean*all.mean < 0.12*spread || all.zeros > 0.004+step*step/(6*sigma*sigma) {
		return 0
	}
	return sigma
}
