package denoise

import (
	"iter"
	"math"
	"slices"
)

// levels sums up a channel in a sample. It leaves out the values that are not finite, and wild
// ones, such as a marker for no data that the file does not declare.
type levels struct {
	pieces          []piece
	channel         int
	floor, ceiling  float64 // beyond which a value is wild
	count           int
	low, high, mean float64
	clip            clipping
	twoLevels       bool // or fewer
}

// values yields those that count.
func (l levels) values() iter.Seq[float64] {
	return func(yield func(float64) bool) {
		for _, p := range l.pieces {
			for i := l.channel; i < len(p.values); i += p.channels {
				if v := p.values[i]; v >= l.floor && v <= l.ceiling && !yield(v) {
					return
				}
			}
		}
	}
}

// measure takes values piled on an extreme as the sign of clipping. That also finds 12 bits stored in 16.
func measure(pieces []piece, channel int) levels {
	l := levels{pieces: pieces, channel: channel, floor: -math.MaxFloat64, ceiling: math.MaxFloat64, low: math.Inf(1), high: math.Inf(-1), clip: noClipping}
	pixels := len(pieces) * pieces[0].size.Cells()
	l.fence(pixels)
	atLow, atHigh := 0, 0
	for v := range l.values() {
		l.count, l.mean = l.count+1, l.mean+v/float64(pixels)
		if v < l.low {
			l.low, atLow = v, 0
		}
		if v > l.high {
			l.high, atHigh = v, 0
		}
		if v == l.low {
			atLow++
		}
		if v == l.high {
			atHigh++
		}
	}
	l.mean *= float64(pixels) / float64(max(l.count, 1))
	l.twoLevels = atLow+atHigh >= l.count
	if atLow >= 4+l.count/2000 {
		l.clip.low = l.low
	}
	if atHigh >= 4+l.count/2000 {
		l.clip.high = l.high
	}
	return l
}

// fence sets the bounds of wild values by the quartiles of the distinct ones, among which a marker counts once.
func (l *levels) fence(pixels int) {
	const looked, fewest, wild = 4096, 16, 1e5
	var distinct []float64
	i, every := 0, pixels/looked|1
	for v := range l.values() {
		if i++; i%every == 0 {
			distinct = append(distinct, v)
		}
	}
	slices.Sort(distinct)
	if distinct = slices.Compact(distinct); len(distinct) >= fewest {
		first, third := distinct[len(distinct)/4], distinct[len(distinct)*3/4]
		l.floor, l.ceiling = max(l.floor, first-wild*(third-first)), min(l.ceiling, third+wild*(third-first))
	}
}

// step returns the distance of the two lowest levels if all others are multiples of it apart, and else 0.
func (l levels) step() float64 {
	step := math.Inf(1)
	for v := range l.values() {
		if v > l.low {
			step = min(step, v-l.low)
		}
	}
	for v := range l.values() {
		if !(math.Abs(math.Remainder((v-l.low)/step, 1)) < 0.01) {
			return 0
		}
	}
	return step
}

// halfSpan does not overflow. It is 0 for a channel that is flat or has no value.
func (l levels) halfSpan() float64 { return max(l.high/2-l.low/2, 0) }
