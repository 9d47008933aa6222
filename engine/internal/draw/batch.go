package draw

import "math"

// importance is ‖y‖^1.5: rows that matter more to the error are drawn more often.
var importance = byLevel(0.75)

// visitsPerDraw is how many rows, weighed by importance, are looked at for each one kept.
const visitsPerDraw = 3

// mostChance leaves even the most important rows out of some batches, where the size allows.
const mostChance = 0.65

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

	// Importance is the weighted importance of this rank's rows handed out so far.
	// Over all ranks it estimates WindowImportance.
	Importance float64
	// WindowImportance and WindowRows are totals over the whole window.
	WindowImportance, WindowRows float64
}

// Draw begins a batch that is expected to have size rows over all ranks, or all
// the window's non-zero rows if those are fewer. Counts is the sum of the ranks' Counts.
func (w *Window) Draw(key Key, counts []float64, size int64) *Batch {
	b := &Batch{key: key, runs: w.runs, stride: 1, at: -1}
	var squares float64
	for level, count := range counts {
		b.WindowRows += count
		b.WindowImportance += count * importance[level]
		squares += count * importance[level] * importance[level]
	}
	if squares > 0 {
		effectiveRows := b.WindowImportance * b.WindowImportance / squares
		b.stride = max(1, int64(effectiveRows/float64(visitsPerDraw*size)))
	}
	most := 1.0
	if b.stride == 1 {
		most = min(1, max(mostChance, 1.3*float64(size)/(b.WindowRows-counts[0])))
	}
	rate := keepRate(counts, float64(size*b.stride)/most)
	for level := 1; level < Levels; level++ {
		threshold := math.Ceil(most * min(1, rate*importance[level]) * 0x1p32)
		b.threshold[level], b.weight[level] = uint64(threshold), float64(b.stride)*0x1p32/threshold
	}
	return b
}

// keepRate solves Σ count·min(1, rate·importance) = want.
func keepRate(counts []float64, want float64) float64 {
	var below [Levels]float64
	for level := 1; level < Levels; level++ {
		below[level] = below[level-1] + counts[level]*importance[level]
	}
	for level := Levels - 1; level > 0 && below[level] > 0; level-- {
		if rate := want / below[level]; rate*importance[level] <= 1 {
			return rate
		}
		want -= counts[level]
	}
	return math.Inf(1)
}

// Next appends this rank's next rows and their weights, until rows is full or the batch ends.
func (b *Batch) Next(rows []int64, weights []float64) ([]int64, []float64) {
	for ; len(b.runs) > 0; b.runs, b.at = b.runs[1:], -1 {
		r := &b.runs[0]
		if b.at < 0 {
			phase := int64(uint64(b.key.With(^r.whole.First)) % uint64(b.stride))
			b.at = (phase + b.stride - (r.mine.First-r.whole.First)%b.stride) % b.stride
		}
		kept := b.keep(r, rows[len(rows):cap(rows)])
		for _, row := range kept {
			level := r.levels[row-r.mine.First]
			weights = append(weights, b.weight[level])
			b.Importance += b.weight[level] * importance[level]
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
