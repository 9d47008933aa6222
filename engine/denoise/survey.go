package denoise

import (
	"cmp"
	"math"
	"slices"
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

// findNoise takes what the settings say of a channel's noise, and estimates the rest.
func (s Settings) findNoise(l levels) Noise {
	switch {
	case s.Gain > 0 && s.Offset != nil && s.Sigma != nil:
		return poissonNoise(s.Gain, *s.Offset-*s.Sigma**s.Sigma/s.Gain, l)
	case s.Sigma != nil:
		return Noise{Sigma: *s.Sigma}
	case l.halfSpan() == 0 || l.twoLevels && s.Gain == 0:
		return Noise{}
	}
	// In this unit no square overflows, and a power of two changes no digit.
	unit := math.Ldexp(1, math.Ilogb(l.halfSpan()))
	all := transformBlocks(l.pieces, s.Patch, l.channel, max(1<<15/l.pieces[0].channels, 1<<12), unit)
	list, clip := all.usable(), clipping{l.clip.low / unit, l.clip.high / unit}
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
	sigma := gaussianLevel(list, clip, all.independent)
	gaussian := Noise{Sigma: sigma * unit, Doubtful: sigma > 0 && !anyWhite(list)}
	if s.Noise == "gaussian" {
		return gaussian
	}
	// A few counts need no more proof. Of many, the variance may equal the mean by chance.
	const fewCounts = 8
	counts := all.asCounts(l, unit, clip)
	if counts.Gain > 0 && l.mean-counts.Offset < fewCounts*counts.Gain {
		return counts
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
			return poissonNoise(step, zero, l)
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
	c.clip = clip.table(1)
	return c, true
}
