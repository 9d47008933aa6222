package denoise

import (
	"cmp"
	"math"
	"slices"
)

// line is a variance that grows with the level: slope·level + intercept.
type line struct{ slope, intercept float64 }

// at never falls below what one count in a block gives.
func (l line) at(level float64) float64 {
	return max(l.slope*level+l.intercept, l.slope*l.slope/64, math.SmallestNonzeroFloat32)
}

// fitLine finds the variance of Poisson noise from the fine band of quiet blocks, which it also returns.
// The slope is fitted too, unless it is given.
func fitLine(list []block, clip clipping, slope float64) (line, []block) {
	unsaturated := slices.DeleteFunc(slices.Clone(list), func(b block) bool { return b.peak >= clip.high })
	quiet := slices.DeleteFunc(slices.Clone(unsaturated), func(b block) bool { return !b.isWhite() })
	if len(quiet) == 0 {
		return line{}, nil
	}
	l := regress(quiet, slope, line{intercept: 1})
	for round := range 8 {
		if round >= 3 { // the first choice favoured blocks with a strong fine band; this one does not look at it
			quiet = append(quiet[:0], unsaturated...)
			quiet = slices.DeleteFunc(quiet, func(b block) bool { return b.middle > slack*l.at(b.mean) })
		}
		if len(quiet) == 0 {
			return line{}, nil
		}
		l = regress(quiet, slope, l)
	}
	if slope == 0 {
		relative := make([]block, len(quiet))
		for i, b := range quiet {
			relative[i] = b.over(l.at(b.mean))
		}
		share := weakestBand(relative)
		l = line{share * l.slope, share * l.intercept}
	}
	return l, quiet
}

// regress is one round of least squares, weighted by the variances of the last round.
func regress(list []block, slope float64, last line) line {
	var total, level, variance float64
	for _, b := range list {
		total, variance = total+1, variance+b.fine[0]
	}
	// Without a floor, the few darkest blocks could outweigh all the rest.
	floor := variance / total / 50
	weight := func(b block) float64 { v := max(last.at(b.mean), floor); return 1 / (v * v) }
	total, variance = 0, 0
	for _, b := range list {
		w := weight(b)
		total, level, variance = total+w, level+w*b.mean, variance+w*b.fine[0]
	}
	level, variance = level/total, variance/total
	if slope == 0 {
		var spread, product float64
		for _, b := range list {
			w := weight(b) * (b.mean - level)
			spread, product = spread+w*(b.mean-level), product+w*(b.fine[0]-variance)
		}
		if product > 0 {
			slope = product / spread
		}
	}
	return line{slope, variance - slope*level}
}

// areCounts reports whether the quiet blocks have the variance of counts with that step and zero, be they dark or bright.
func (all blocks) areCounts(step, zero float64, clip clipping) bool {
	const fewest, leeway = 10, 1.2 // blocks that do not overlap; and in the variance
	counts := line{step, -step * zero}
	quiet := slices.DeleteFunc(slices.Concat(all.whole, all.edged), func(b block) bool {
		return b.middle > slack*counts.at(b.mean) || b.peak >= clip.high || b.sparse && !b.specked
	})
	if float64(len(quiet))*all.independent < fewest {
		return false
	}
	slices.SortFunc(quiet, func(a, b block) int { return cmp.Compare(a.mean, b.mean) })
	for i, b := range quiet {
		quiet[i] = b.over(counts.at(b.mean))
	}
	n := len(quiet)
	few := min(n/2, max(n/20, int(fewest/all.independent)))
	for _, part := range [][]block{quiet[:few], quiet, quiet[n-few:]} {
		if ratio := weakestBand(part); ratio > leeway || ratio < 1/leeway/leeway {
			return false
		}
	}
	return true
}

// above turns the line about a level until it is not below 0 at any block. Speckle's variance grows faster than a
// line, and the shadows would otherwise lie below darkness.
func (l line) above(list []block, level float64) line {
	darkest := slices.MinFunc(list, func(a, b block) int { return cmp.Compare(a.mean, b.mean) }).mean
	if l.slope*darkest+l.intercept >= 0 || darkest >= level {
		return l
	}
	slope := l.at(level) / (level - darkest)
	return line{slope, -slope * darkest}
}

// advantage is how much better than clipped Gaussian noise the line explains the quiet blocks:
// the difference in log-likelihood for one coefficient of a block, on average.
func (l line) advantage(quiet []block, clip clipping, sigma float64) float64 {
	table := clip.table(sigma)
	clipped := func(level float64) float64 { _, variance := table.lookUp(level); return variance }
	// Each is scaled to fit best, so only the shapes compete.
	cost := func(variance func(level float64) float64) float64 {
		var ratios, logs float64
		for _, b := range quiet {
			v := variance(b.mean)
			ratios, logs = ratios+b.fine[0]/v, logs+math.Log(v)
		}
		return (math.Log(ratios/float64(len(quiet))) + logs/float64(len(quiet))) / 2
	}
	return min(cost(clipped), cost(func(float64) float64 { return 1 })) - cost(l.at)
}
