package denoise

import "math"

// A channel relates the levels of one channel of a Volume to units in which its noise is white, with σ = 1.
type channel struct {
	index int
	Noise
	mean float64
	// Values beyond these are no part of the picture. They are kept, and stand as holes meanwhile.
	floor, ceiling float64
	clip           clipTable // in units of the noise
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
	if c.Gain == 0 {
		return c.mean + c.Sigma*mean
	}
	return c.Offset + c.Gain*meanCount(mean+anscombe((c.mean-c.Offset)/c.Gain))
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
