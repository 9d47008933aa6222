package raster

import (
	"fmt"
	"math"
)

// overshoot is the share of a type's range by which a filter may pass its ends without remark.
const overshoot = 0.2

// tally counts what was written, and what of it the output cannot hold.
type tally struct {
	pixels, transparent int64
	clipped, missing    int64 // values
}

func (t *tally) add(o tally) {
	t.pixels, t.transparent, t.clipped, t.missing = t.pixels+o.pixels, t.transparent+o.transparent, t.clipped+o.clipped, t.missing+o.missing
}

// fit makes the levels of a run values of the canvas's type. It leaves alpha alone.
func (w *Writer) fit(cells []float64, seen *tally) {
	low, high := w.stored.Range()
	slack, whole, marker := overshoot*(high-low), !w.to.Type.IsFloat(), w.to.NoData
	if !whole && marker == nil {
		return
	}
	for sample := range w.to.Channels {
		for i, stride := sample, w.to.samples(); i < len(cells); i += stride {
			switch v := cells[i]; {
			case v != v && marker != nil:
				cells[i] = *marker
			case v != v:
				cells[i] = 0
				seen.missing++
			case whole:
				if v < low-slack || v > high+slack {
					seen.clipped++
				}
				if cells[i] = min(max(math.Floor(v+0.5), low), high); marker != nil && cells[i] == *marker {
					cells[i] += stepOffMarker(v, *marker, low, high)
				}
			}
		}
	}
}

// stepOffMarker keeps a level that is data from passing for none.
func stepOffMarker(level, marker, low, high float64) float64 {
	if marker == high || level < marker && marker > low {
		return -1
	}
	return 1
}

func (w *Writer) noteTally() {
	if values := w.tally.pixels * int64(w.to.Channels); w.tally.clipped > values/1000 {
		low, high := w.stored.Range()
		w.lose("holds %s's %g to %g, but %s of the values lie far outside, and are clipped", w.to.Type, low, high, share(w.tally.clipped, values))
	}
	if w.tally.missing > 0 {
		w.lose("cannot mark the %d values without data, and has 0 for them", w.tally.missing)
	}
	if w.tally.transparent > 0 {
		w.lose("cannot hold the transparency or the mask; a .png or .tif keeps it")
	}
}

// Brightness counts levels, to find a white for those that have none.
type Brightness struct{ levels, aboveOne, aboveByte int }

// Add counts a level in.
func (b *Brightness) Add(level float64) {
	if b.levels++; level > 1.5 {
		b.aboveOne++
	}
	if level > (1+overshoot)*255 {
		b.aboveByte++
	}
}

// White is 1, 255 or 65535, whichever holds all but a few of the levels, with some overshoot.
func (b *Brightness) White() float64 {
	switch {
	case b.aboveOne <= b.levels/1000:
		return 1
	case b.aboveByte <= b.levels/1000:
		return 255
	}
	return 65535
}

func share(part, whole int64) string { return fmt.Sprintf("%.3g%%", 100*float64(part)/float64(whole)) }
