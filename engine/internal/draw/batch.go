package draw

import "math"

// Rows that matter more to the error are drawn more often: their importance is ‖y‖^1.5, up to a ceiling.
const importancePower = 0.75

var importanceOf = byLevel(importancePower)

// visitsPerDraw is how many rows, weighed by importance, are looked at for each one kept.
const visitsPerDraw = 3

// mostChance leaves even the most important rows out of some batches, where the size allows.
const mostChance = 0.65

// WeightQuantum divides every weight, so that weights add up exactly in any order.
const WeightQuantum = 0x1p-10

// A Batch is one draw from a window. It looks at every stride-th row of each run,
// from a random start, and keeps it with a chance that follows its importance.
// Weighting a row by the inverse of both chances makes sums over the batch
// unbiased estimates of sums over the window.
type Batch struct {
	key       Key
	runs      []run
	stride    int64
	threshold [Levels]uint64 // a row is kept when the top half of its hash is below this
	weight    [Levels]float64
	at        int64 // the next row to look at within runs[0], or -1 if not begun

	left float64 // the rows that this rank is still expected to draw
}

// Draw begins a batch that is expected to have size rows over all ranks, or all
// the window's non-zero rows if those are fewer. The census is the whole window's, and the
// ceiling a squared norm relative to the peak.
func (w *Window) Draw(key Key, census *Census, ceiling float64, size int64) *Batch {
	b := &Batch{key: key, runs: w.runs, stride: 1, at: -1}
	var total, squares float64
	importance, highest := new([Levels]float64), math.Pow(ceiling, importancePower)
	for level, count := range census {
		importance[level] = min(importanceOf[level], highest)
		total += float64(count) * importance[level]
		squares += float64(count) * importance[level] * importance[level]
	}
	if squares > 0 {
		effectiveRows := total * total / squares
		b.stride = max(1, int64(effectiveRows/float64(visitsPerDraw*size)))
	}
	most := 1.0
	if b.stride == 1 {
		most = min(1, max(mostChance, 1.3*float64(size)/float64(census.From(1))))
	}
	rate := keepRate(census, importance, float64(size*b.stride)/most)
	for level := 1; level < Levels; level++ {
		threshold := math.Ceil(most * min(1, rate*importance[level]) * 0x1p32)
		if squareOf[level] > 4*ceiling {
			// Rows far above the ceiling hold most of the error, whose estimate would swing with their coming and going.
			threshold = 0x1p32
		}
		b.threshold[level], b.weight[level] = uint64(threshold), math.Round(float64(b.stride)*0x1p32/threshold/WeightQuantum)*WeightQuantum
		if threshold > 0 {
			b.left += float64(w.census[level]) / b.weight[level]
		}
	}
	return b
}

// keepRate solves Σ count·min(1, rate·importance) = want.
func keepRate(census *Census, importance *[Levels]float64, want float64) float64 {
	var below [Levels]float64
	for level := 1; level < Levels; level++ {
		below[level] = below[level-1] + float64(census[level])*importance[level]
	}
	for level := Levels - 1; level > 0 && below[level] > 0; level-- {
		if rate := want / below[level]; rate*importance[level] <= 1 {
			return rate
		}
		want -= float64(census[level])
	}
	return math.Inf(1)
}

// Left is about how many rows this rank has still to draw.
func (b *Batch) Left() int64 { return int64(b.left) }

// Next appends this rank's next rows and their weights, until rows is full or the batch ends.
func (b *Batch) Next(rows []int64, weights []float64) ([]int64, []float64) {
	for ; len(b.runs) > 0; b.runs, b.at = b.runs[1:], -1 {
		r := &b.runs[0]
		if b.at < 0 {
			phase := int64(uint64(b.key.With(^r.whole.First)) % uint64(b.stride))
			b.at = (phase + b.stride - (r.mine.First-r.whole.First)%b.stride) % b.stride
		}
		kept := b.keep(r, rows[len(rows):cap(rows)])
		b.left -= float64(len(kept))
		for _, row := range kept {
			weights = append(weights, b.weight[r.levels[row-r.mine.First]])
		}
		if rows = rows[:len(rows)+len(kept)]; len(rows) == cap(rows) {
			break
		}
	}
	return rows, weights
}

// keep fills room with the next rows of r that are drawn. It has no branch on the
// draw to mispredict, since the other threads may be waiting for their turn.
func (b *Batch) keep(r *run, room []int64) []int64 {
	n, at := 0, b.at
	for ; at < int64(len(r.levels)) && n < len(room); at += b.stride {
		room[n] = r.mine.First + at
		n += int((uint64(b.key.With(room[n]))>>32 - b.threshold[r.levels[at]]) >> 63)
	}
	b.at = at
	return room[:n]
}
