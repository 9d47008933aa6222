package denoise

import (
	"math"

	"example.com/cksvd/engine/geometry"
)

// A recipe holds the sizes that differ between signals, images and volumes.
type recipe struct {
	patch  geometry.Size // unless another is asked for
	coding zoning
	// The passes' zones are out of step, so that no seam stays.
	noise []refinement
	holes refinement // the first pass
}

// recipes go by the axes of the patch.
var recipes = map[int]recipe{
	1: {
		patch: geometry.Size{1, 1, 64}, coding: zoning{geometry.Size{1, 1, 1024}, 0, everyCorner},
		noise: []refinement{
			{geometry.Size{1, 1, 32}, zoning{geometry.Size{1, 1, 1400}, 0, everyCorner}, 48, 0.45},
			{geometry.Size{1, 1, 32}, zoning{geometry.Size{1, 1, 1600}, 0.5, everyCorner}, 32, 1.1},
		},
		holes: refinement{geometry.Size{1, 1, 48}, zoning{geometry.Size{1, 1, 1024}, 0, everyCorner}, 80, 6},
	},
	2: {
		patch: geometry.Size{1, 8, 8}, coding: zoning{geometry.Size{1, 32, 32}, 0, everyCorner},
		noise: []refinement{
			{geometry.Size{1, 8, 8}, zoning{geometry.Size{1, 38, 38}, 0, oneIn(2, 1)}, 48, 0.45},
			{geometry.Size{1, 8, 8}, zoning{geometry.Size{1, 40, 40}, 0.5, oneIn(2, 0)}, 32, 1.1},
		},
		holes: refinement{geometry.Size{1, 8, 8}, zoning{geometry.Size{1, 24, 24}, 0, everyCorner}, 80, 6},
	},
	3: {
		patch: geometry.Size{6, 6, 6}, coding: zoning{geometry.Size{16, 16, 16}, 0, oneIn(7, 0)},
		noise: []refinement{
			{geometry.Size{5, 5, 5}, zoning{geometry.Size{12, 12, 12}, 0, oneIn(3, 1)}, 48, 0.3},
			{geometry.Size{4, 4, 4}, zoning{geometry.Size{12, 12, 12}, 0.5, oneIn(2, 0)}, 32, 0.9},
		},
		holes: refinement{geometry.Size{4, 4, 4}, zoning{geometry.Size{10, 10, 10}, 0, oneIn(2, 0)}, 128, 6},
	},
}

func (s Settings) recipe() recipe { return recipes[s.Patch.Axes()] }

// refinements for holes trust the known pixels more from pass to pass.
func (s Settings) refinements() []refinement {
	if !s.Inpaint {
		return s.recipe().noise
	}
	const largestWindow = 256 // the cost of a patch is the cube of its known pixels
	passes := make([]refinement, 4)
	for i := range passes {
		r, along := s.recipe().holes, float64(i)/float64(len(passes)-1)
		// The window grows with the patch, so that a larger one bridges wider holes.
		growth := min(float64(s.Patch.Cells())/float64(s.recipe().patch.Cells()), largestWindow/float64(r.window.Cells()))
		for axis, side := range r.window {
			if side > 1 {
				r.window[axis] = int(math.Round(float64(side) * math.Pow(max(growth, 1), 1/float64(s.Patch.Axes()))))
			}
		}
		r.zones.shift, r.zones.lattice.phase = float64(i*3%8)/16, i
		r.noise *= float32(math.Pow(0.1, along))
		passes[i] = r
	}
	return passes
}
