package draw

import (
	"context"
	"math"
	"sync"
)

const (
	// Levels is the number of classes of row norm, four to an octave. Class 0 is the zero rows.
	Levels    = 256
	peakLevel = 192
	// offGrid keeps norms in simple ratios, as whole-number data has, off the edges of the classes.
	offGrid = 1.0471975511965976
)

// A Census counts rows by the class of their norm. Ranks add theirs.
type Census [Levels]int64

var squareOf = byLevel(1)

// Count takes the census of some ranges. Peak is the squared norm that classes are relative to.
func Count(ctx context.Context, rows Rows, ranges []Range, peak float64) (c Census, err error) {
	var lock sync.Mutex
	err = rows.Scan(ctx, ranges, func(_ int, _ int64, squares []float64) {
		lock.Lock()
		defer lock.Unlock()
		for _, square := range squares {
			c[levelOf(square/peak)]++
		}
	})
	return c, err
}

// From is the number of rows in that class and above: from 0 all rows, from 1 those that are not zero.
func (c *Census) From(level int) (rows int64) {
	for _, count := range c[level:] {
		rows += count
	}
	return rows
}

// Energy is about the sum of the squared norms, relative to the peak, once the largest have been
// cut down to a ceiling at which none is more than the given share of that sum.
func (c *Census) Energy(share float64) (energy, ceiling float64) {
	var upTo [Levels]float64
	for level := 1; level < Levels; level++ {
		upTo[level] = upTo[level-1] + float64(c[level])*squareOf[level]
	}
	above := 0.0
	for level := Levels - 1; level > 0 && upTo[level] > 0; level-- {
		// The rows above this class are at the ceiling.
		if ceiling = share * upTo[level] / (1 - share*above); share*above >= 1 || upTo[level-1] == 0 {
			ceiling = max(ceiling, squareOf[level])
		}
		if math.IsInf(ceiling, 1) {
			ceiling = squareOf[level]
		}
		if ceiling >= squareOf[level] {
			return upTo[level] + above*ceiling, ceiling
		}
		above += float64(c[level])
	}
	return 1, 1
}

// A float's exponent and first fraction bit give its logarithm to half an octave.
const (
	levelShift = 51
	levelOfOne = 0x3ff << 1
)

func levelOf(relativeSquare float64) uint8 {
	if relativeSquare == 0 {
		return 0
	}
	level := int(math.Float64bits(relativeSquare*offGrid)>>levelShift) - levelOfOne + peakLevel
	return uint8(min(max(level, 1), Levels-1))
}

// byLevel is each class's squared norm, relative to the peak, raised to a power.
func byLevel(power float64) *[Levels]float64 {
	var table [Levels]float64
	for level := 1; level < Levels; level++ {
		table[level] = math.Exp2(power * float64(level-peakLevel) / 2)
	}
	return &table
}
