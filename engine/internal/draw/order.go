package draw

import (
	"math"
	"math/bits"
)

// A Range is consecutive rows of the corpus.
type Range struct{ First, Len int64 }

// Has reports whether a row lies in r.
func (r Range) Has(row int64) bool { return row >= r.First && row-r.First < r.Len }

// Part is number i of the ranges of that length which r is cut into. Beyond r it is empty.
func (r Range) Part(i, length int64) Range { return Range{r.First + i*length, length}.within(r) }

// within is the part of r that lies in other.
func (r Range) within(other Range) Range {
	first := max(r.First, other.First)
	return Range{first, max(0, min(r.First+r.Len, other.First+other.Len)-first)}
}

// runValues makes a run long enough to be read at a disk's full speed: 512 KiB in float32.
const runValues = 1 << 17

// Runs cuts a corpus into runs, and lists the part of each that lies in mine.
func Runs(mine Range, samples int64, dim int) []Range {
	rows := RunRows(dim)
	runs := make([]Range, (samples+rows-1)/rows)
	for i := range runs {
		runs[i] = Range{int64(i) * rows, rows}.within(mine)
	}
	return runs
}

// RunRows is the length of a run.
func RunRows(dim int) int64 { return max(1, runValues/int64(dim)) }

// order cuts the corpus into runs and lists them, for ever, in golden-ratio
// steps. Any stretch of the list is spread evenly over the corpus, so it is a
// fair sample even when the rows are sorted.
type order struct {
	samples, runRows, runs int64
	start, step            uint64
	live                   []int64 // the runs that are listed, or nil for all
}

func newOrder(key Key, samples int64, dim int, live []int64) order {
	o := order{samples: samples, runRows: RunRows(dim), live: live}
	o.runs = (samples + o.runRows - 1) / o.runRows
	if live != nil {
		o.runs = int64(len(live))
	}
	o.start = uint64(key) % uint64(o.runs)
	o.step = max(1, uint64(float64(o.runs)/math.Phi))
	for gcd(o.step, uint64(o.runs)) != 1 {
		o.step++
	}
	return o
}

func (o order) at(position int64) Range {
	high, low := bits.Mul64(uint64(position), o.step)
	run := (o.start + bits.Rem64(high, low, uint64(o.runs))) % uint64(o.runs)
	if o.live != nil {
		run = uint64(o.live[run])
	}
	return Range{0, o.samples}.Part(int64(run), o.runRows)
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
