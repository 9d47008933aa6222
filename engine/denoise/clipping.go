package denoise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// clipping is the range to which noisy values were cut off; an end is infinite where they were not.
type clipping struct {
	low, high float64
	rician    bool // they are magnitudes above low instead
}

var noClipping = clipping{low: math.Inf(-1), high: math.Inf(1)}

// reach is the distance from an end, in σ, beyond which clipping has no effect.
const reach = 6

// moments are the mean and variance of x plus noise, clipped.
func (c clipping) moments(x, sigma float64) (mean, variance float64) {
	if c.rician {
		mean, variance = riceMoments((x - c.low) / sigma)
		return c.low + sigma*mean, sigma * sigma * variance
	}
	a, b := max((c.low-x)/sigma, -2*reach), min((c.high-x)/sigma, 2*reach)
	below, above := distuv.UnitNormal.CDF(a), distuv.UnitNormal.Survival(b)
	atA, atB := distuv.UnitNormal.Prob(a), distuv.UnitNormal.Prob(b)
	first := a*below + b*above + atA - atB
	second := a*a*below + b*b*above + 1 - below - above + a*atA - b*atB
	return x + sigma*first, sigma * sigma * (second - first*first)
}

// clipTable holds the moments at true levels near the ends.
type clipTable struct {
	clipping
	sigma                 float64
	level, mean, variance []float64
}

func (c clipping) table(sigma float64) clipTable {
	const steps = 64
	t := clipTable{clipping: c, sigma: sigma}
	span := min(reach*sigma, (c.high-c.low)/2)
	for _, from := range []float64{c.low, c.high - span} {
		for i := 0; i <= steps && !math.IsInf(from, 0); i++ {
			level := from + span*float64(i)/steps
			mean, variance := c.moments(level, sigma)
			t.level, t.mean, t.variance = append(t.level, level), append(t.mean, mean), append(t.variance, variance)
		}
	}
	return t
}

// lookUp returns the true level whose clipped mean is given, and the variance there.
func (t *clipTable) lookUp(mean float64) (level, variance float64) {
	if min(mean-t.low, t.high-mean) > (reach-1)*t.sigma {
		if t.rician {
			mean = t.low + math.Sqrt((mean-t.low)*(mean-t.low)-t.sigma*t.sigma)
		}
		return mean, t.sigma * t.sigma
	}
	i, _ := slices.BinarySearch(t.mean, mean)
	if i == 0 || i == len(t.mean) {
		i = max(i-1, 0)
		return t.level[i], t.variance[i]
	}
	share := (mean - t.mean[i-1]) / (t.mean[i] - t.mean[i-1])
	return t.level[i-1] + share*(t.level[i]-t.level[i-1]), t.variance[i-1] + share*(t.variance[i]-t.variance[i-1])
}
