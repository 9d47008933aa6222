package images

import (
	"math"
	"sync"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/geometry"
)

// window is the pixels under a band of patches, with the channels and the scale that patches have.
type window struct {
	*grid
	band   band
	box    geometry.Box
	levels []float64
	pixels []float64
	patch  []float64
	narrow []float64 // room for takeBand
}

var windows = sync.Pool{New: func() any { return new(window) }}

// load reads nothing if the window has that band already.
func (w *window) load(from *source, b band) error {
	g := from.grid
	if w.grid == g && w.band == b {
		return nil
	}
	w.grid, w.band, w.box = nil, b, g.box(b)
	cells, stored, white, isLuma := w.box.Size.Cells(), g.Image.Channels, g.white(), g.isLuma()
	w.pixels = dense.Sized(w.pixels, cells*g.Channels)
	levels := w.pixels
	if stored != g.Channels {
		w.levels = dense.Sized(w.levels, cells*stored)
		levels = w.levels
	}
	if err := from.Read(w.box, levels); err != nil {
		return err
	}
	for pixel := 0; pixel < cells && stored != g.Channels; pixel++ {
		levels := levels[pixel*stored:][:stored]
		level := levels[b.layer]
		if isLuma { // Rec. 709's weights, arranged so that a gray stored as colour stays exact
			level = levels[1] + 0.2126*(levels[0]-levels[1]) + 0.0722*(levels[2]-levels[1])
		}
		for channel := range g.Channels { // a gray is repeated
			w.pixels[pixel*g.Channels+channel] = level
		}
	}
	pixels := w.pixels
	if from.verbatim {
		pixels = nil
	}
	for i, level := range pixels {
		if white != 1 {
			pixels[i] = float64(float32(level / white))
		} else if math.Abs(level) > math.MaxFloat32 {
			pixels[i] = math.NaN()
		}
	}
	w.grid = g
	return nil
}

// take gives the patch at a row and column of the grid, until the next call.
func (w *window) take(row, column int) []float64 {
	w.patch = w.patch[:0]
	run, width := w.Sides[2]*w.Channels, w.box.Size[2]*w.Channels
	corner := (w.start(1, row)-w.box.At[1])*width + (w.start(2, column)-w.box.At[2])*w.Channels
	for z := range w.Sides[0] {
		for y := range w.Sides[1] {
			w.patch = append(w.patch, w.pixels[corner+(z*w.box.Size[1]+y)*width:][:run]...)
		}
	}
	return w.patch
}
