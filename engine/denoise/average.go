package denoise

import (
	"context"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/parallel"
)

// canvas averages the estimates of overlapping patches.
type canvas struct {
	sum     planes
	window  geometry.Size
	weights []float32 // of the patch at each corner
}

func newCanvas(storage planes, window geometry.Size) *canvas {
	return &canvas{storage, window, make([]float32, storage.size.Cells())}
}

// add takes the one estimate of the patch at corner.
func (c *canvas) add(corner int, patch []float32, weight float32) {
	c.sum.add(weight, patch, c.window, corner)
	c.weights[corner] = weight
}

// zoning divides the patches' corners into zones of a size, the first of them short by a share of it.
type zoning struct {
	size    geometry.Size
	shift   float64
	lattice lattice
}

// spans returns the bounds of the zones along an axis of so many corners. A
// last zone of less than half the side joins the one before it.
func (z zoning) spans(axis, corners, window int) []int {
	side, bounds := max(z.size[axis], window), []int{0}
	for at := side - int(z.shift*float64(side)); at+(side+1)/2 <= corners; at += side {
		bounds = append(bounds, at)
	}
	return append(bounds, corners)
}

// paint has each thread's worker add the patches of one zone at a time, then
// divides by the weights. Zones that touch are never painted together, and
// always in the same order, so the sums need no lock and do not depend on the threads.
func (c *canvas) paint(ctx context.Context, s Settings, stage string, z zoning, newWorker func() func(corners []int)) error {
	clear(c.sum.pix)
	var bounds [3][]int
	var zones geometry.Size
	for axis, corners := range c.sum.size.Corners(c.window) {
		bounds[axis] = z.spans(axis, corners, c.window[axis])
		zones[axis] = len(bounds[axis]) - 1
	}
	taken := z.lattice.covering(c.window)
	done := s.Stage(stage, int64(zones.Cells()))
	workers := make([]func([]int), min(s.Threads, zones.Cells()))
	for i := range workers {
		workers[i] = newWorker()
	}
	corners := make([][]int, len(workers))
	for parity := range 8 {
		parallel.Do(len(workers), zones.Cells(), func(thread, i int) {
			at := zones.Place(i)
			if at[0]%2*4+at[1]%2*2+at[2]%2 != parity || ctx.Err() != nil {
				return
			}
			var zone geometry.Box
			for axis, n := range at {
				zone.At[axis], zone.Size[axis] = bounds[axis][n], bounds[axis][n+1]-bounds[axis][n]
			}
			if corners[thread] = taken.list(corners[thread][:0], zone, c.sum.size, c.window); len(corners[thread]) > 0 {
				workers[thread](corners[thread])
			}
			done(1)
		})
	}
	c.divide()
	return context.Cause(ctx)
}

// divide turns each pixel's sum into a mean, by the weights of the patches that cover it.
func (c *canvas) divide() {
	sumWindows(c.weights, c.sum.size, c.window)
	for i := range c.sum.count {
		for at, sum := range c.sum.plane(i).pix {
			c.sum.pix[i*len(c.weights)+at] = sum / c.weights[at]
		}
	}
}

// sumWindows replaces each value by the sum over the window that ends with it.
func sumWindows(values []float32, size, window geometry.Size) {
	for axis, stride := 2, 1; axis >= 0; axis, stride = axis-1, stride*size[axis] {
		sumBack(values, size[axis]*stride, stride, window[axis])
	}
}

// sumBack replaces each value by the sum of n that end with it, stride apart, within lines of a length.
func sumBack(values []float32, length, stride, n int) {
	if n == 1 {
		return
	}
	before := make([]float32, length)
	for ; len(values) > 0; values = values[length:] {
		copy(before, values)
		for shift := stride; shift < n*stride; shift += stride {
			blas.Axpy(1, before[:length-shift], values[shift:length])
		}
	}
}
