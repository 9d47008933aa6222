package raster

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/geometry"
)

// A cell has no data if it is NaN or the no-data value, if its pixel is wholly transparent, or if the file's mask is 0 there.
// Read gives NaN for all of these, and a Writer turns NaN back into whichever its output has.

// Read fills dst with the box's levels, by depth, row, column and channel. A cell without data is NaN.
// It may be called from any goroutine.
func (r *Raster) Read(b geometry.Box, dst []float64) error {
	dst = dst[:b.Size.Cells()*r.Channels]
	opacity, err := r.readStored(b, dst)
	for i, a := range opacity {
		for c := 0; a == 0 && c < r.Channels; c++ {
			dst[i*r.Channels+c] = math.NaN()
		}
	}
	for i := 0; r.NoData != nil && i < len(dst); i++ {
		if dst[i] == *r.NoData {
			dst[i] = math.NaN()
		}
	}
	return err
}

// Opacity is from 0 to 1 for each pixel of a box, or nil if the file has neither alpha nor a mask.
func (r *Raster) Opacity(b geometry.Box) ([]float64, error) {
	return r.readStored(b, make([]float64, b.Size.Cells()*r.Channels))
}

// readStored gives the levels of all pixels, also of those without data. Their opacity is from 0 to 1, or nil if the file has none.
func (r *Raster) readStored(b geometry.Box, dst []float64) (opacity []float64, err error) {
	if !r.Alpha && !r.Masked {
		return nil, r.read(b, dst)
	}
	opacity = slices.Repeat([]float64{1}, b.Size.Cells())
	if r.Masked {
		err = r.mask.read(b, opacity)
		for i, a := range opacity {
			opacity[i] = min(math.Abs(a), 1)
		}
	}
	if !r.Alpha || err != nil {
		return opacity, cmp.Or(err, r.read(b, dst))
	}
	var all []float64
	rest, opaque := opacity, r.opaque()
	for part := range runsOf(b, r.samples()) {
		all = dense.Sized(all, part.Size.Cells()*r.samples())
		if err := r.read(part, all); err != nil {
			return nil, err
		}
		for pixel := range slices.Chunk(all, r.samples()) {
			alpha := pixel[r.Channels] / opaque
			for c := 0; r.Premultiplied && alpha > 0 && c < r.Channels; c++ {
				pixel[c] /= alpha
			}
			rest[0] *= alpha
			dst, rest = dst[copy(dst, pixel[:r.Channels]):], rest[1:]
		}
	}
	return opacity, nil
}

// settle gives the opacity of a box of the output, or nil if its input had none, and the levels that go with that.
func (w *Writer) settle(b geometry.Box, values []float64, seen *tally) (opacity, levels []float64, err error) {
	if !w.like.Alpha && !w.like.Masked {
		return nil, values, nil
	}
	channels, hidden := w.like.Channels, make([]float64, b.Size.Cells()*w.like.Channels)
	if opacity, levels = slices.Repeat([]float64{1}, b.Size.Cells()), slices.Clone(values); w.Source != nil {
		if opacity, err = w.Source.readStored(b, hidden); err != nil {
			return nil, nil, err
		}
	}
	for i, alpha := range opacity {
		pixel := levels[i*channels:][:channels]
		switch missing := slices.ContainsFunc(pixel, math.IsNaN); {
		case missing && w.Source == nil:
			alpha = 0
		case !missing && alpha == 0 && w.Filled:
			alpha = 1
		}
		for c := range pixel {
			switch {
			case alpha == 0 && w.to.IsArray():
				pixel[c] = math.NaN()
			case alpha == 0:
				pixel[c] = hidden[i*channels+c]
			case w.to.Premultiplied:
				pixel[c] *= alpha
			}
		}
		if opacity[i] = alpha; alpha != 1 && !w.to.Alpha && (alpha != 0 || !w.to.IsArray() && !w.to.Masked) {
			seen.transparent++
		}
	}
	return opacity, levels, nil
}

// Holes is a raster that marks what is missing in another.
type Holes struct {
	*Raster
	survey func() (marking, error)
}

// marking is how a mask was drawn.
type marking struct {
	threshold float64 // above which a level marks
	painted   bool    // on a transparent layer, so that all that is visible marks
}

// OpenHoles reads the headers of a mask.
func OpenHoles(path string, o Options) (*Holes, error) {
	r, err := Open(path, o)
	h := &Holes{Raster: r}
	h.survey = sync.OnceValues(h.findMarking)
	return h, err
}

// levels are as the file stores them, whatever it says that they look like.
func (h *Holes) levels(b geometry.Box, dst []float64) (opacity []float64, err error) {
	opacity, err = h.readStored(b, dst)
	for i := 0; h.Array.Negated && i < len(dst); i++ {
		dst[i] = h.White() - dst[i]
	}
	return opacity, err
}

// findMarking looks at all of a mask that has transparency, whose compression rings around its marks, or that shows 0 as white.
func (h *Holes) findMarking() (m marking, err error) {
	var all, visible, bright int64 // pixels
	for frame := 0; frame < h.Frames && (h.Alpha || h.Array.Lossy || h.Array.Negated); frame++ {
		for part := range runsOf(geometry.Box{Frame: frame, Size: h.Size}, h.Channels) {
			levels := make([]float64, part.Size.Cells()*h.Channels)
			opacity, err := h.levels(part, levels)
			if err != nil {
				return m, err
			}
			for i := range part.Size.Cells() {
				if all++; h.Alpha && opacity[i] == 0 {
					continue
				}
				level := slices.Max(levels[i*h.Channels:][:h.Channels])
				if visible++; level != 0 {
					bright++
				}
				if h.Array.Lossy {
					m.threshold = max(m.threshold, level/2)
				}
			}
		}
	}
	if m.painted = visible < all && (bright == 0 || bright == visible); m.painted {
		bright = visible
	}
	if (visible < all || h.Array.Negated) && 2*bright > all { // other programs take such masks the other way round
		Options{}.sayOnce(slog.Warn, h.Array, fmt.Errorf("it marks %s of the pixels as missing; if it is meant the other way round, "+
			"save it as 8-bit gray with white holes", share(bright, all)))
	}
	return m, nil
}

// Read sets the cells of a box that are marked to 1, and the others to 0.
func (h *Holes) Read(b geometry.Box, dst []float64) error {
	m, err := h.survey()
	if err != nil {
		return err
	}
	opacity, err := h.levels(b, dst)
	for i, level := range dst {
		visible := !h.Alpha || opacity == nil || opacity[i/h.Channels] > 0
		if dst[i] = 0; visible && (m.painted || !(math.Abs(level) <= m.threshold)) {
			dst[i] = 1
		}
	}
	return err
}
