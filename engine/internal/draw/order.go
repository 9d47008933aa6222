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
func (r Range) Part(i, length int64) Range { return Range{r.First + i*length, length}.Within(r) }

// Within is the part of r that lies in other.
func (r Range) Within(other Range) Range {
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
		runs[i] = Range{int64(i) * rows, rows}.Within(mine)
	}
	return runs
}

// RunRows is the length of a run.
func RunRows(dim int) int64 { return max(1, runValues/int64(dim)) }

const (
	// wholeRuns is the most runs of a corpus that is all in the window.
	wholeRuns = 512
	// Of a larger one the window holds as many rows, in runs that are cut into so many parts.
	runParts = 4
	// leastRuns of those lie twice in any thousandth of the corpus, so that no class of that size is ever out of sight.
	leastRuns = wholeRuns * runParts
)

// order cuts the corpus into runs and lists them, for ever, in steps of about the golden ratio. Any
// stretch of the list is spread evenly over the corpus, so it is a fair sample even when the rows are sorted.
type order struct {
	samples, longRows    int64
	parts, runRows, runs int64 // each long run is cut into parts, which are the runs of the list
	start, step          int64
	live                 []int64 // the long runs that are listed, or nil for all
}

func newOrder(key Key, samples int64, dim int, live []int64) order {
	o := order{samples: samples, longRows: RunRows(dim), parts: 1, live: live}
	if o.runs = (samples + o.longRows - 1) / o.longRows; live != nil {
		o.runs = int64(len(live))
	}
	if o.runs > wholeRuns {
		o.parts = min(runParts, o.longRows)
	}
	o.runs, o.runRows = o.runs*o.parts, (o.longRows+o.parts-1)/o.parts
	o.start, o.step = int64(uint64(key)%uint64(o.runs)), evenStep(o.runs)
	return o
}

func (o order) at(position int64) Range {
	high, low := bits.Mul64(uint64(position), uint64(o.step))
	run := (o.start + int64(bits.Rem64(high, low, uint64(o.runs)))) % o.runs
	long := run / o.parts
	if o.live != nil {
		long = o.live[long]
	}
	return Range{0, o.samples}.Part(long, o.longRows).Part(run%o.parts, o.runRows)
}

// evenStep returns, of the steps near the golden ratio that visit every run, the one whose windows have the
// narrowest gaps. The ratio itself would do, but rounding it to a whole step can bunch the runs together.
func evenStep(runs int64) (best int64) {
	const candidates = 256
	// Steps that are closer together than this give nearly the same window.
	spacing := max(1, runs/(leastRuns*leastRuns))
	for step, tried := max(1, int64(float64(runs)/math.Phi)), 0; tried < candidates; step, tried = step+spacing, tried+1 {
		for gcd(step, runs) != 1 {
			step++
		}
		if best == 0 || widestGap(runs, step, leastRuns) < widestGap(runs, best, leastRuns) {
			best = step
		}
	}
	return best
}

// widestGap is that between so many points, a step apart, on a circle. Whenever there are m + n of
// them they have gaps of only two sizes, and the next points cut the wider by the narrower.
func widestGap(circle, step, points int64) int64 {
	wide, narrow := circle-step%circle, step%circle
	for m, n := int64(1), int64(1); ; m += n {
		if wide < narrow {
			wide, narrow, m, n = narrow, wide, n, m
		}
		if wide == narrow || narrow == 0 || m+2*n > points {
			return wide
		}
		wide -= narrow
	}
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
