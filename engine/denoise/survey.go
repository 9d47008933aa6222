package denoise

import (
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
)

// twinOf returns the first channel that equals this one all over the sample, as those of a gray
// picture saved as colour do. They share one noise, so it must be removed from one alone.
func twinOf(pieces []piece, channel int) int {
	for twin := range channel {
		if !slices.ContainsFunc(pieces, func(p piece) bool {
			for i := 0; i < len(p.values); i += p.channels {
				if cmp.Compare(p.values[i+twin], p.values[i+channel]) != 0 {
					return true
				}
			}
			return false
		}) {
			return twin
		}
	}
	return channel
}

// estimates reports whether nothing is said of the noise that rules out some kind.
func (s Settings) estimates() bool {
	return s.Sigma == nil && s.Gain == 0 && (s.Noise == "" || s.Noise == "auto" || s.Noise == "correlated")
}

// findNoise takes what the settings say of a channel's noise, and estimates the rest. The spectrum is in units of its σ.
func (s Settings) findNoise(l levels) (Noise, spectrum) {
	if s.estimates() || s.Noise == "rician" && s.Sigma == nil {
		if noise, power, ok := l.correlatedRician(s.Patch); ok {
			return noise, power
		}
	}
	white := s.findWhiteNoise(l, max(1<<15/l.pieces[0].channels, 1<<12))
	forced := s.Noise == "correlated"
	if s.Gain > 0 || white.Rician || white.Sigma == 0 || l.halfSpan() == 0 || s.Sigma != nil && !forced {
		return white, spectrum{}
	}
	unit := max(white.Sigma, l.halfSpan()*2e-7)
	q, boxes, ok := l.spectrumIn(Noise{Sigma: unit}, s.Patch)
	if !ok {
		return white, spectrum{}
	}
	// A fine pattern passes for noise in small blocks. A tone that sweeps has no peak, but it fills few coefficients.
	high := float64(quantile(q.ring(highFrom, 2), 0.5))
	swept := q.usual < 0.4*high
	between := neighbourNoise(boxes, l.clip, l.mean, unit)
	under := groundOf(boxes, q.window)
	if forced || s.estimates() && !s.textured && !swept && q.isCorrelatedNoise(under) && between > 0.6*q.neighbourNoise() {
		variance := q.variance()
		blas.Scale(float32(1/variance), q.power, q.power)
		return Noise{Sigma: *cmp.Or(s.Sigma, new(unit*math.Sqrt(variance))), Correlated: true, doubts: q.doubts(under)}, q.spectrum
	}
	patterned, least := q.peaked || swept, min(high, q.usual)
	if level := least; patterned && !white.counted && s.Noise != "poisson" {
		if white.Gain > 0 { // the quietest blocks are the darkest, and have less by right
			even, _, _ := l.spectrumIn(white, s.Patch)
			level = even.usual
		}
		if level < 0.75 {
			white = Noise{Sigma: unit * math.Sqrt(least)}
		}
	}
	if between < 0.4 && white.Gain == 0 { // dense dots pass for noise in any block
		white, patterned = Noise{Sigma: unit * between}, true
	}
	if floor := q.whiteFloor(); floor < 0.5 && !patterned && !white.counted && s.estimates() && q.whole > 0.5*under.unshaded {
		return Noise{Sigma: unit * math.Sqrt(max(floor, 0.05)), Doubtful: true}, spectrum{} // all is texture, and its finest detail too
	}
	white.Doubtful = s.textured || !patterned && white.Doubtful || q.tilt() > max(3*q.chance, q.rise) && (q.climb() < 0.55 || q.rise < 1.2)
	return white, spectrum{}
}

// spectrumIn measures that of the levels in units of some noise, and returns them in those units.
func (l levels) spectrumIn(noise Noise, patch geometry.Size) (quietSpectrum, []planes, bool) {
	c := channel{index: l.channel, Noise: noise, mean: l.mean, floor: l.floor, ceiling: l.ceiling}
	boxes := mixing{channels: []channel{c}}.whitenedAll(l.pieces)
	q, ok := measureSpectrum(boxes, patch, quietShare)
	return q, boxes, ok
}

// neighbourNoise is the σ of the white noise that would leave as many pixels nearly equal to a neighbour. A picture
// can only raise it. It is infinite if few pixels differ.
func neighbourNoise(boxes []planes, clip clipping, mean, unit float64) float64 {
	const looked, fewest, share, ofNormal = 1 << 13, 1000, 0.1, 0.1777
	low, high := float32((clip.low-mean)/unit), float32((clip.high-mean)/unit)
	var steps []float32
	for _, box := range boxes {
		for i := 2; i < len(box.pix); i += len(box.pix)*len(boxes)/looked | 1 {
			// Equal values are those of a mask, or of whole levels.
			if a, b := box.pix[i], box.pix[i-1]; a != b && min(a, b) > low && max(a, b) < high {
				steps = append(steps, max(a-b, b-a))
			}
		}
	}
	if len(steps) < fewest {
		return math.Inf(1)
	}
	return float64(quantile(steps, share)) / ofNormal
}

func meanSquareOf(boxes []planes) float64 {
	var squares, count float64
	for _, box := range boxes {
		for _, v := range box.pix {
			if !isNaN(v) {
				squares, count = squares+float64(v)*float64(v), count+1
			}
		}
	}
	return squares / count
}

// findWhiteNoise chooses among the kinds that are independent from pixel to pixel, by about so many blocks.
func (s Settings) findWhiteNoise(l levels, blockCount int) Noise {
	switch {
	case s.Gain > 0 && s.Offset != nil && s.Sigma != nil:
		return poissonNoise(s.Gain, *s.Offset-*s.Sigma**s.Sigma/s.Gain, l)
	case s.Sigma != nil:
		return Noise{Sigma: *s.Sigma, Rician: s.Noise == "rician"}
	case l.halfSpan() == 0 || l.twoLevels && s.Gain == 0:
		return Noise{}
	}
	// In this unit no square overflows, and a power of two changes no digit.
	unit := math.Ldexp(1, math.Ilogb(l.halfSpan()))
	all := transformBlocks(l.pieces, s.Patch, l.channel, blockCount, unit)
	list, clip := all.usable(), clipping{low: l.clip.low / unit, high: l.clip.high / unit}
	if s.Gain > 0 {
		offset := l.low // all that is known, if no block is quiet
		if fit, quiet := fitLine(list, clip, s.Gain/unit); len(quiet) > 0 {
			offset = -fit.intercept / fit.slope * unit
		}
		if s.Offset != nil {
			offset = min(offset, *s.Offset)
		}
		return poissonNoise(s.Gain, offset, l)
	}
	var counts Noise
	switch s.Noise {
	case "rician":
		return Noise{Sigma: unit * cmp.Or(ricianLevel(list, l, unit), gaussianLevel(list, magnitudes(0), all.independent)), Rician: true}
	case "", "auto", "poisson":
		// A few counts need no more proof. Of many, the variance may equal the mean by chance.
		const fewCounts = 8
		if counts = all.asCounts(l, unit, clip); counts.Gain > 0 && l.mean-counts.Offset < fewCounts*counts.Gain {
			return counts
		}
	}
	sigma := gaussianLevel(list, clip, all.independent)
	gaussian := Noise{Sigma: sigma * unit, Doubtful: sigma > 0 && !anyWhite(list)}
	if s.Noise == "gaussian" || s.Noise == "correlated" {
		return gaussian
	}
	if l.low >= 0 && s.Noise != "poisson" {
		if sigma := ricianLevel(list, l, unit); sigma > 0 {
			return Noise{Sigma: sigma * unit, Rician: true}
		}
	}
	fit, quiet := fitLine(list, clip, 0)
	if fit.slope <= 0 {
		return gaussian
	}
	const beyondChance = 0.8 // about 20 in the log-likelihood of all the coefficients
	evidence := fit.advantage(quiet, clip, sigma) * float64(len(quiet)) * all.independent
	// A gain that dwarfs the noise of the quietest blocks comes from bright specks, and not from photons.
	if s.Noise != "poisson" && (evidence < beyondChance || fit.slope > 16*sigma) {
		return gaussian
	}
	// Rows of zeros are now known to be part of the noise, and leaving them out would bias the gain.
	if better, _ := fitLine(slices.Concat(all.whole, all.edged), clip, 0); better.slope > 0 {
		fit = better
	}
	if math.Abs(fit.slope*unit-counts.Gain) < 0.15*counts.Gain {
		return counts
	}
	fit = fit.above(list, l.mean/unit)
	return poissonNoise(fit.slope*unit, -fit.intercept/fit.slope*unit, l)
}

// asCounts finds whole counts, whose step and zero are surer than any fit. Without them its Gain is 0.
func (all blocks) asCounts(l levels, unit float64, clip clipping) Noise {
	step := l.step()
	for _, zero := range []float64{0, l.low} {
		if step > 0 && zero <= l.low && all.areCounts(step/unit, zero/unit, clip) {
			noise := poissonNoise(step, zero, l)
			noise.counted = true
			return noise
		}
	}
	return Noise{}
}

func poissonNoise(gain, offset float64, l levels) Noise {
	return Noise{Sigma: gain * math.Sqrt(max((l.mean-offset)/gain, 1.0/64)), Gain: gain, Offset: offset}
}

// newChannel reports false if there is no noise that float32 could hold.
func newChannel(noise Noise, l levels) (channel, bool) {
	if l.halfSpan() == 0 || noise.Sigma < l.halfSpan()*2e-7 {
		return channel{}, false
	}
	c := channel{index: l.channel, Noise: noise, mean: l.mean, floor: l.floor, ceiling: l.ceiling}
	c.Sigma = min(c.Sigma, l.halfSpan()*2e7)
	if c.Gain > 0 { // no noise reaches so far below darkness, so that is a frame or a mask
		c.floor = max(c.floor, c.Offset-3*c.Gain)
	}
	clip := noClipping
	// Counts pile up on 0 by nature, and meanCount allows for that.
	if isFinite(l.clip.low) && (c.Gain == 0 || l.low-c.Offset > 2*c.Gain) {
		clip.low = c.whiten(l.low)
	}
	if isFinite(l.clip.high) {
		clip.high = c.whiten(l.high)
	}
	if c.Rician {
		clip = magnitudes(c.whiten(0))
	}
	c.clip = clip.table(1)
	return c, true
}
