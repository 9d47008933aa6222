package denoise

import "math"

// A channel relates the levels of one channel of a Volume to units in which its noise has σ = 1.
type channel struct {
	index int
	Noise
	mean float64
	// Values beyond these are no part of the picture. They are kept, and stand as holes meanwhile.
	floor, ceiling float64
	clip           clipTable // in units of the noise
	spectrum       spectrum  // likewise
	faults         [2]faults // the dark and the bright
}

func (c *channel) holds(level float64) bool { return level >= c.floor && level <= c.ceiling }

// whiten is a change of units for Gaussian noise, and Anscombe's transform for Poisson noise.
func (c *channel) whiten(level float64) float64 {
	if c.Gain == 0 {
		return (level - c.mean) / c.Sigma
	}
	return anscombe((level-c.Offset)/c.Gain) - anscombe((c.mean-c.Offset)/c.Gain)
}

// level is the true level at which noisy values have this mean, once they are clipped and whitened.
func (c *channel) level(mean float64) float64 {
	mean, _ = c.clip.lookUp(mean)
	if a := mean - c.clip.low; c.Rician && a < faintest {
		mean = c.clip.low + a*a*a*a/(faintest*faintest*faintest)
	}
	if c.Gain == 0 {
		return c.mean + c.Sigma*mean
	}
	return c.Offset + c.Gain*meanCount(mean+anscombe((c.mean-c.Offset)/c.Gain))
}

// faintest is the level, in σ, below which the mean of magnitudes hardly moves. What is left of the noise
// would be magnified there, so such levels are drawn towards 0.
const faintest = 1.1

// variance is that of whitened values with this mean. It is below 1 near clipping, and with few counts.
func (c *channel) variance(mean float64) float64 {
	_, variance := c.clip.lookUp(mean)
	if c.Gain > 0 {
		variance *= 1 - math.Exp(-1.2*meanCount(mean+anscombe((c.mean-c.Offset)/c.Gain)))
	}
	return variance
}

// anscombe turns a Poisson count into a value whose variance is about 1, whatever the count's mean.
func anscombe(count float64) float64 { return 2 * math.Sqrt(max(count+0.375, 0)) }

// meanCount is the mean of the Poisson counts whose transforms have the mean a, by Mäkitalo and Foi's
// closed form. Solving anscombe for the count would give up to a quarter of a count too little.
func meanCount(a float64) float64 {
	const root = 1.224744871391589 // √1.5, which is also the transform of 0
	if a <= root {
		return 0
	}
	return a*a/4 - 0.125 + (root/4+(-1.375+0.625*root/a)/a)/a
}

// countsKept is the factor that gives an estimate as many counts as the box has. With less than a few to a
// pixel, meanCount alone is some percent off. It is 1 for other noise, and where clipping has lost counts.
func (c *channel) countsKept(box piece, estimate []float32, isHot func(at int) bool) float64 {
	if c.Gain == 0 || isFinite(c.clip.low) || isFinite(c.clip.high) && c.High-c.Offset > 8*c.Gain {
		return 1
	}
	var before, after float64
	for at, v := range estimate {
		if level := box.values[at*box.channels+c.index]; c.holds(level) && !isHot(at) {
			before, after = before+level-c.Offset, after+c.level(float64(v))-c.Offset
		}
	}
	if before <= 0 || after <= 0 {
		return 1
	}
	return before / after
}
