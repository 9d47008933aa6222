package denoise

import (
	"math"
	"slices"
)

// A pixel that stands out alone may be a sensor's fault, a dot of ink or a sharp star. One cannot tell, but all
// those of a channel together can. This file judges them, the bright and the dark apart.

// A speck is such a pixel, in units of the noise.
type speck struct {
	at            int
	level, height float32
	// wings is how far its neighbours stand out the same way, in standard errors.
	wings float32
}

// faults says which of a channel's bright specks, or of its dark ones, are filled.
type faults struct {
	// With stuck, those of exactly a level are faults.
	stuck bool
	level float32
	// least is the height from which others are faults too. It is 0 if they may be the picture's.
	least float32
	// doubtful tells that many specks stay which may be faults.
	doubtful bool
}

func (f faults) any() bool { return f.stuck || f.least > 0 }

func (f faults) stuckAt(level float32) bool { return f.stuck && level == f.level }

func (f faults) include(s speck) bool {
	return f.stuckAt(s.level) || f.least > 0 && max(s.height, -s.height) >= f.least
}

// tones are a sample of a channel's levels without its specks, in rising order.
type tones struct {
	levels []float32
	values int // that they stand for
	// contrast is how far nearby levels differ, but for a few. Shading has none.
	contrast float32
}

// few is a share of the levels that specks which touch, or the tails of the noise, may take.
const few = 1.0 / 2000

// tonesOf takes medians of three pixels, which no single one moves.
func tonesOf(boxes []planes, channel int) (t tones) {
	const looked, nearby = 1 << 13, 12
	steps := []float32{0}
	for _, box := range boxes {
		pix, width := box.plane(channel).pix, box.size[2]
		median := func(i int) float32 { return max(min(pix[i-2], pix[i-1]), min(max(pix[i-2], pix[i-1]), pix[i])) }
		for i := 2; i < len(pix); i += len(pix)*len(boxes)/looked | 1 {
			if level := median(i); !isNaN(level) {
				t.levels = append(t.levels, level)
			}
			if other := i - nearby*(width+1); other >= 2 && i%width >= nearby+2 && !isNaN(median(i)-median(other)) {
				steps = append(steps, max(median(i)-median(other), median(other)-median(i)))
			}
		}
		t.values += len(pix)
	}
	slices.Sort(t.levels)
	t.contrast = quantile(steps, 1-2*few)
	return t
}

// span leaves out a share of the levels at each end.
func (t tones) span(tail float64) (low, high float32) {
	n := int(tail * float64(len(t.levels)))
	return t.levels[n], t.levels[len(t.levels)-1-n]
}

// beyond is the share of some levels that lie outside a span by half its width.
func (t tones) beyond(tail float64, levels []float32) float64 {
	low, high := t.span(tail)
	return float64(howMany(levels, func(v float32) bool { return max(v-high, low-v) > (high-low)/2 })) / float64(len(levels))
}

// near is the share of the picture that has a level, but for noise.
func (t tones) near(level float32) float64 {
	return float64(howMany(t.levels, func(v float32) bool { return max(v-level, level-v) < 1 })) / float64(len(t.levels))
}

// From commonShare of the values on, specks are too many to be a photograph's own. A sensor has less than rareShare of faults.
const commonShare, rareShare = 1.0 / 4000, 1.0 / 200

// judge takes specks of one sign. With sure, the user knows that there are faults.
func (t tones) judge(specks []speck, sure bool) (f faults) {
	share := func(some []speck) float64 { return float64(len(some)) / float64(t.values) }
	darkest, brightest := t.span(few)
	if level, stuck := stuckLevel(specks); len(stuck) > 0 && (sure || !haveWings(stuck) && (brightest-darkest > 6 || share(stuck) < rareShare)) {
		f.stuck, f.level, specks = true, level, slices.DeleteFunc(specks, func(s speck) bool { return s.level == level })
	}
	if len(specks) == 0 || !sure && haveWings(specks) {
		return f
	}
	var heights, levels []float32
	for _, s := range specks {
		heights, levels = append(heights, max(s.height, -s.height)), append(levels, s.level)
	}
	foreign := t.beyond(0.01, levels) > 0.1
	// Dots of one ink differ by the noise alone. They pass for faults only if few and bright, and if nothing else has that ink.
	if quantile(levels, 0.75)-quantile(levels, 0.25) < 2.5 {
		foreign = specks[0].height > 0 && share(specks) < rareShare && t.beyond(0.15, levels) > 0.5 && t.near(quantile(levels, 0.5)) < 4*share(specks)
	}
	switch common := len(specks) >= 3 && share(specks) >= commonShare; {
	case sure:
		f.least = allSpecks.sigmas
	case t.contrast < 4.2 || !foreign: // on bare paper or an empty sky, the specks are all the picture that there is
		f.doubtful = common
	case common:
		f.least = quantile(heights, 0.1) / 2
	case t.beyond(few, levels) > 0:
		f.least = (brightest - darkest) / 2
	}
	return f
}

// stuckLevel finds specks that have exactly one level. Noise would scatter a picture's, and clipping piles up only some.
func stuckLevel(specks []speck) (level float32, stuck []speck) {
	counts, most := map[float32]int{}, 0
	for _, s := range specks {
		if counts[s.level]++; counts[s.level] > most {
			level, most = s.level, counts[s.level]
		}
	}
	near := howMany(specks, func(s speck) bool { return s.level != level && max(s.level-level, level-s.level) < 2 })
	if most < 3+4*near {
		return 0, nil
	}
	return level, slices.DeleteFunc(slices.Clone(specks), func(s speck) bool { return s.level != level })
}

// haveWings reports whether optics spread the specks, however slightly. A fault leaves its neighbours alone.
func haveWings(specks []speck) bool {
	var sum float64
	for _, s := range specks {
		sum += float64(min(max(s.wings, -4), 4))
	}
	n := float64(len(specks))
	return sum > 0.3*n+2*math.Sqrt(n)
}
