package denoise

import (
	"context"

	"example.com/cksvd/engine/internal/parallel"
)

// canvas averages the estimates of all overlapping patches of an image.
type canvas struct {
	sum     planes
	window  window
	weights []float32 // of the patch at each corner
}

func newCanvas(storage planes, w window) *canvas {
	return &canvas{storage, w, make([]float32, storage.height*storage.width)}
}

// add takes the one estimate of the patch at corner.
func (c *canvas) add(corner int, patch []float32, weight float32) {
	c.sum.add(weight, patch, c.window, corner)
	c.weights[corner] = weight
}

// tiling divides the patches' corners into squares of a size, the first of them short by shift.
type tiling struct {
	size, shift int
	skip        squares
}

// squares are those of a chessboard laid over the corners. Neighbouring patches
// are so alike that half of them give nearly the same average in half the time.
type squares int

const (
	noSquares squares = iota
	whiteSquares
	blackSquares
)

// spans returns the bounds of the squares along a line of so many corners. A
// last square of less than half the size joins the one before it.
func (t tiling) spans(corners int) []int {
	bounds := []int{0}
	for at := t.size - t.shift; at+t.size/2 <= corners; at += t.size {
		bounds = append(bounds, at)
	}
	return append(bounds, corners)
}

// paint has each thread's worker add the patches of one tile at a time, then
// divides by the weights. Tiles that touch are never painted together, and
// always in the same order, so the sums need no lock and do not depend on the threads.
func (c *canvas) paint(ctx context.Context, o Options, stage string, t tiling, newWorker func() func(corners []int)) error {
	clear(c.sum.pix)
	t.size = max(t.size, c.window.height, c.window.width)
	down, across := t.spans(c.sum.height-c.window.height+1), t.spans(c.sum.width-c.window.width+1)
	rows, columns := len(down)-1, len(across)-1
	done := o.Stage(stage, int64(rows*columns))
	workers := make([]func([]int), min(o.Threads, rows*columns))
	for i := range workers {
		workers[i] = newWorker()
	}
	corners := make([][]int, len(workers))
	for parity := range 4 {
		parallel.Do(len(workers), rows*columns, func(thread, tile int) {
			if i, j := tile/columns, tile%columns; i%2*2+j%2 == parity && ctx.Err() == nil {
				corners[thread] = c.corners(corners[thread][:0], down[i:], across[j:], t.skip)
				workers[thread](corners[thread])
				done(1)
			}
		})
	}
	c.divide()
	return context.Cause(ctx)
}

// corners lists a tile's. It skips none on the image's border, so that every pixel is covered.
func (c *canvas) corners(corners, down, across []int, skip squares) []int {
	bottom, right := c.sum.height-c.window.height, c.sum.width-c.window.width
	for y := down[0]; y < down[1]; y++ {
		for x := across[0]; x < across[1]; x++ {
			if whiteSquares+squares((x+y)%2) != skip || y == 0 || y == bottom || x == 0 || x == right {
				corners = append(corners, y*c.sum.width+x)
			}
		}
	}
	return corners
}

// divide turns each pixel's sum into a mean, by the weights of the patches that cover it.
func (c *canvas) divide() {
	height, width := c.sum.height, c.sum.width
	columns := make([]float32, width)
	for y := range height {
		clear(columns)
		for above := max(0, y-c.window.height+1); above <= y; above++ {
			for x, w := range c.weights[above*width:][:width] {
				columns[x] += w
			}
		}
		for x := range width {
			var total float32
			for _, w := range columns[max(0, x-c.window.width+1) : x+1] {
				total += w
			}
			for i := range c.sum.count {
				c.sum.pix[(i*height+y)*width+x] /= total
			}
		}
	}
}
