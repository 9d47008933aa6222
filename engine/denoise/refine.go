package denoise

import (
	"context"
	"fmt"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/geometry"
)

// refinement is one pass of Wiener filters. Within each zone, patches that look
// alike in the estimate so far (the pilot) form groups, and each group's noisy
// patches are filtered with the mean and covariance of its pilots.
type refinement struct {
	window geometry.Size
	zones  zoning
	group  int     // the most patches in a group
	noise  float32 // the variance that the filter assumes: low at first, since that pilot is too smooth
}

// refiningFloor is as codingFloor, for the filters.
const refiningFloor = 0.01

// blotchyNoise is how much more variance the filters assume of such noise.
const blotchyNoise = 1.3

func (s Settings) refine(ctx context.Context, estimate planes, given noisy) error {
	pilot := newPlanes(estimate.size, estimate.count)
	for pass, r := range s.refinements() {
		copy(pilot.pix, estimate.pix)
		if given.blotchy {
			r.noise *= blotchyNoise
		}
		c := newCanvas(estimate, r.window.Within(given.size))
		w := newWhitening(given.spectra, c.window, refiningFloor)
		err := c.paint(ctx, s, fmt.Sprint("refining, pass ", pass+1), r.zones, func() func([]int) {
			return s.newRefiner(r, c, given, w, pilot).refineZone
		})
		if err != nil {
			return err
		}
		if s.Inpaint {
			keepKnown(estimate, given.planes)
		}
	}
	return nil
}

// A groupFilter estimates one plane of a group's patches.
type groupFilter interface {
	// inputs is where apply expects n rows each.
	inputs(n int) (pilots, patches []float32)
	// apply overwrites the patches with their estimates, for noise of a variance.
	// It returns about how many directions of the noise it lets through.
	apply(n int, variance float32) (passed float32)
}

// groupRoom is what either filter works in.
type groupRoom struct {
	dim              int
	rows             []float32 // the pilots Q, then the patches P
	mean, zero       []float32
	inverse, factors []float32 // of an elimination's pivots, and of its current row
	index            []int32   // 0, 1, 2, …
}

func newGroupRoom(group, dim int) groupRoom {
	most := max(group, dim)
	g := groupRoom{dim, make([]float32, 2*group*dim), make([]float32, dim), make([]float32, dim), make([]float32, most), make([]float32, most), nil}
	for i := range int32(most) {
		g.index = append(g.index, i)
	}
	return g
}

func (g *groupRoom) inputs(n int) (pilots, patches []float32) {
	return g.rows[:n*g.dim], g.rows[n*g.dim : 2*n*g.dim]
}

func (g *groupRoom) averagePilots(n int) {
	fill(g.factors[:n], -1/float32(n))
	blas.Residual(g.mean, g.zero, g.rows[:n*g.dim], g.index[:n], g.factors[:n])
}

// refiner is one thread's scratch.
type refiner struct {
	refinement
	canvas    *canvas
	noisy     noisy
	pilot     planes
	whitening whitening
	scratch   []float32
	grouper   grouper
	filter    groupFilter
	padded    int       // the length of a window, with zeros after it
	pilots    []float32 // of a zone
	estimates []float32 // of a group
}

// lanes is the floats of a vector register. Rows that fill them are summed fastest.
const lanes = 8

func (s Settings) newRefiner(pass refinement, c *canvas, given noisy, w whitening, pilot planes) *refiner {
	r := &refiner{refinement: pass, canvas: c, noisy: given, whitening: w, scratch: make([]float32, c.window.Cells()), pilot: pilot, padded: (c.window.Cells() + lanes - 1) / lanes * lanes}
	r.estimates = make([]float32, r.group*c.window.Cells()*given.count)
	if room := newGroupRoom(r.group, r.padded); s.Inpaint {
		r.filter = newKriging(room, r.group)
	} else {
		r.filter = &wiener{room, make([]float32, r.group*r.group)}
	}
	return r
}

func (r *refiner) refineZone(corners []int) {
	w, planeCount := r.canvas.window, r.noisy.count
	area, padded, dim := w.Cells(), r.padded, r.padded*planeCount
	r.pilots = dense.Sized(r.pilots, len(corners)*dim)
	for plane := range planeCount {
		pilot, whitening := r.pilot.plane(plane), r.whitening.plane(plane)
		for i, corner := range corners {
			pilot.cut(r.pilots[i*dim+plane*padded:], w, corner)
			whitening.apply(r.pilots[i*dim+plane*padded:][:area], r.scratch, false)
		}
	}
	r.grouper.split(r.pilots, dim, r.group, func(members []int32) {
		var passed, variance float32
		for _, m := range members {
			sigma := r.noisy.field.at(corners[m], w)
			variance += sigma * sigma
		}
		variance /= float32(len(members))
		for plane := range planeCount {
			pilots, noisy := r.filter.inputs(len(members))
			given, whitening := r.noisy.plane(plane), r.whitening.plane(plane)
			for i, m := range members {
				copy(pilots[i*padded:], r.pilots[int(m)*dim+plane*padded:][:padded])
				clear(noisy[i*padded+area : (i+1)*padded])
				given.cut(noisy[i*padded:], w, corners[m])
				whitening.apply(noisy[i*padded:][:area], r.scratch, false)
			}
			passed += r.filter.apply(len(members), r.noise*variance)
			for i := range members {
				copy(r.estimates[(i*planeCount+plane)*area:], noisy[i*padded:][:area])
			}
		}
		r.whitening.apply(r.estimates[:len(members)*planeCount*area], r.scratch, true)
		for i, m := range members {
			r.canvas.add(corners[m], r.estimates[i*planeCount*area:], 1/(1+passed)) // less noise, more weight
		}
	})
}
