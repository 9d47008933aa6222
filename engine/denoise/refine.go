package denoise

import (
	"context"
	"fmt"
	"slices"
)

// refinement is one pass of Wiener filters. Within each tile, patches that look
// alike in the estimate so far (the pilot) form groups, and each group's noisy
// patches are filtered with the mean and covariance of its pilots.
type refinement struct {
	tiles tiling
	group int     // the most patches in a group
	noise float32 // the variance that the filter assumes: low at first, since that pilot is too smooth
}

// The passes' tiles are out of step, so that no seam stays.
var refinements = []refinement{
	{tiling{size: 38, skip: whiteSquares}, 48, 0.45},
	{tiling{size: 40, shift: 20, skip: blackSquares}, 32, 1.1},
}

func (o Options) refine(ctx context.Context, estimate, noisy planes) error {
	pilot := estimate.in(make([]float32, len(estimate.pix)))
	for pass, r := range refinements {
		copy(pilot.pix, estimate.pix)
		c := newCanvas(estimate, window{min(side, noisy.height), min(side, noisy.width)})
		err := c.paint(ctx, o, fmt.Sprint("refining tiles, pass ", pass+1), r.tiles, func() func([]int) {
			return newRefiner(r, c, noisy, pilot).refineTile
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// refiner is one thread's scratch.
type refiner struct {
	refinement
	canvas       *canvas
	noisy, pilot planes
	grouper      grouper
	filter       *wiener
	pilots       []float32 // of a tile's first plane
	estimates    []float32 // of a group
}

func newRefiner(r refinement, c *canvas, noisy, pilot planes) *refiner {
	area := c.window.area()
	return &refiner{
		refinement: r, canvas: c, noisy: noisy, pilot: pilot, filter: newWiener(r.group, area),
		estimates: make([]float32, r.group*area*noisy.count),
	}
}

func (r *refiner) refineTile(corners []int) {
	w := r.canvas.window
	area, dim := w.area(), w.area()*r.noisy.count
	r.pilots = slices.Grow(r.pilots[:0], len(corners)*dim)[:len(corners)*dim]
	for i, corner := range corners {
		r.pilot.cut(r.pilots[i*dim:], w, corner)
	}
	r.grouper.split(r.pilots, dim, r.group, func(members []int32) {
		var passed float32
		for plane := range r.noisy.count {
			pilots, noisy := r.filter.inputs(len(members))
			for i, m := range members {
				copy(pilots[i*area:], r.pilots[int(m)*dim+plane*area:][:area])
				r.noisy.plane(plane).cut(noisy[i*area:], w, corners[m])
			}
			passed += r.filter.apply(len(members), r.noise)
			for i := range members {
				copy(r.estimates[i*dim+plane*area:], noisy[i*area:][:area])
			}
		}
		for i, m := range members {
			r.canvas.add(corners[m], r.estimates[i*dim:], 1/(1+passed)) // less noise, more weight
		}
	})
}
