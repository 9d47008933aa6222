package denoise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
)

// A texture has a spectrum as correlated noise has. This file weighs the evidence for each.

// A ground is what lies under the finest detail of a plane.
type ground struct {
	// variance is that of all the values, and unshaded what is left of it without a smooth shading.
	variance, unshaded float64
	// coarse is the power at frequencies below those of a window, and coarseUnshaded what is left of that.
	coarse, coarseUnshaded float64
}

// groundOf goes by the means of blocks of a window's size. Shading is a parabola along each axis.
func groundOf(boxes []planes, w geometry.Size) ground {
	var before, after, count, free float64
	block := make([]float32, w.Cells())
	for _, box := range boxes {
		var levels []float64
		var terms [3][2][]float64
		for b := range (geometry.Box{Size: box.size}).Tiles(w) {
			if b.Size != w {
				continue
			}
			box.cut(block, w, box.size.Index(b.At))
			if level := mean(slices.DeleteFunc(block, isNaN)); isFinite(level) {
				levels = append(levels, level)
				for axis, at := range b.At {
					x := float64(at / w[axis])
					terms[axis] = [2][]float64{append(terms[axis][0], x), append(terms[axis][1], x*x)}
				}
			}
		}
		before, count, free = before+blas.SumSquares(levels), count+float64(len(levels)), free+float64(len(levels))
		if len(levels) >= 16 { // a parabola would fit any picture in fewer
			shading := [][]float64{slices.Repeat([]float64{1}, len(levels))}
			for _, pair := range terms {
				shading = append(shading, pair[:]...)
			}
			level := floats.Sum(levels) / float64(len(levels))
			free -= float64(projectOut(levels, shading))
			floats.AddConst(level, levels) // how boxes differ is picture
		}
		after += blas.SumSquares(levels)
	}
	variance := meanSquareOf(boxes)
	return ground{variance, variance - (before-after)/max(count, 1), before / count * float64(w.Cells()), after / free * float64(w.Cells())}
}

// projectOut takes from the values what some terms explain, and returns the rank of those. It overwrites them.
func projectOut(values []float64, terms [][]float64) (rank int) {
	for i, term := range terms {
		if squares := blas.SumSquares(term); squares > 1e-6 {
			for _, other := range slices.Concat(terms[i+1:], [][]float64{values}) {
				blas.Axpy(-blas.Dot(other, term)/squares, term, other)
			}
			rank++
		}
	}
	return rank
}

// isCorrelatedNoise tells that from a texture under white noise. A texture's power climbs on towards the lowest
// frequencies, where that of noise levels off. And the more of the picture is at stake, the more plainly the
// blocks must reach one floor.
func (q quietSpectrum) isCorrelatedNoise(g ground) bool {
	// A picture can only add to the lowest frequencies, so a dip there, as in a CT slice, is the noise's.
	slope, climb, stake := q.slope(), q.climb(), q.variance()/g.variance
	tilt, oneFloor := q.tilt()/q.chance/min(slope, 1), q.rise < 1.15
	if q.whole > 0.25*g.variance && g.coarse < 3*q.lowest || q.whole > 0.5*g.unshaded && g.coarseUnshaded < 1.6*q.lowest ||
		slope > 2.2 && q.whole > 0.5*g.variance {
		return false // no picture lies under it, or only shading, so it may be the picture
	}
	if q.window.Axes() == 1 && tilt > 2 && oneFloor && stake < 0.25 { // along one axis no noise tilts far
		return true
	}
	levelsOff := tilt > 1.55 && climb < min(0.14*tilt-0.12, 0.5) || tilt > 2.8 && oneFloor && climb < 0.45 || tilt > 5 && q.rise < 1.25 && stake < 0.05
	return levelsOff && (slope < 2 && stake < 0.35 || (min(q.rise, 1.8)-1.15)*stake < 0.02)
}

// doubts are the signs that what passed for a channel's correlated noise is partly its picture.
type doubts struct {
	// floorless tells that the blocks reach no one floor, and that a part of the picture worth having is at stake.
	floorless bool
	// With that, steep tells that the spectrum climbs as a picture's does, and ridged that the blocks hold lines.
	steep, ridged bool
	// bare tells that little more than shading lies under it, and crowded that hardly a block is quiet.
	bare, crowded bool
}

func (q quietSpectrum) doubts(g ground) doubts {
	uneven := q.rise > 1.25 && q.slope() > 1 // no picture dips at low frequencies, as the noise of a CT slice does
	floorless := uneven && q.whole > 0.01*g.variance
	return doubts{
		floorless: floorless,
		steep:     floorless && (q.slope() > 5.5 || !q.isCorrelatedNoise(g)),
		ridged:    floorless && q.kurtosis > 4.2, // JPEG's rounding alone gives nearly 4
		bare:      q.whole > 0.5*g.unshaded && g.coarseUnshaded < 5*q.lowest,
		crowded:   uneven && q.rise > 5 && q.whole > 0.002*g.variance,
	}
}

// colourShare is the power of the other planes as a share of the first's. A sensor has noise of its own in each
// channel, whereas a texture has the colour of its picture. It is NaN if the channels were not rotated.
func (m mixing) colourShare(spectra []spectrum) (share float64) {
	if m.rotation == nil || slices.ContainsFunc(spectra, func(s spectrum) bool { return s.power == nil }) {
		return math.NaN()
	}
	for _, s := range spectra[1:] {
		share += mean(s.ring(middleFrom, highFrom)) / mean(spectra[0].ring(middleFrom, highFrom))
	}
	return share
}

// weighDoubts judges correlated noise by most of its channels. It may be a texture after all, or hard to tell from one.
func (p *Plan) weighDoubts() (texture, unsure bool) {
	const faintColour, plainColour = 0.035, 0.07
	most := func(is func(doubts) bool) bool {
		return 2*howMany(p.mixing.channels, func(c channel) bool { return is(c.doubts) }) > len(p.mixing.channels)
	}
	floorless := most(func(d doubts) bool { return d.floorless })
	return floorless && p.colourShare < faintColour || most(func(d doubts) bool { return d.ridged }),
		floorless && !(p.colourShare > plainColour) || most(func(d doubts) bool { return d.steep || d.bare || d.crowded })
}
