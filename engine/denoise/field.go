package denoise

import (
	"math"

	"example.com/cksvd/engine/geometry"
)

// A field is the strength of noise that changes from place to place: σ in each cell of a grid over a box.
// Without cells it is 1 everywhere.
type field struct {
	box   geometry.Size
	cells planes
}

// at is σ at the centre of a patch.
func (f *field) at(corner int, window geometry.Size) float32 {
	if f.cells.pix == nil {
		return 1
	}
	return f.interpolate(corner, window)
}

func (f *field) interpolate(corner int, window geometry.Size) (sigma float32) {
	var first [3]int
	var along [3]float32
	for axis, at := range f.box.Place(corner) {
		n := float32(f.cells.size[axis])
		place := min(max((float32(at)+float32(window[axis])/2)*n/float32(f.box[axis])-0.5, 0), n-1)
		first[axis], along[axis] = int(place), place-float32(int(place))
	}
	for neighbour := range 8 {
		at, weight := first, float32(1)
		for axis, share := range along {
			if neighbour>>axis&1 == 0 {
				share = 1 - share
			} else {
				at[axis]++
			}
			weight *= share
		}
		if weight > 0 {
			sigma += weight * f.cells.pix[f.cells.size.Index(at)]
		}
	}
	return sigma
}

// measureField takes whitened channels. A cell is sure if its quieter blocks have the noise's spectrum. The
// others hold detail, and go by their neighbours, but have no more than they show.
func (m mixing) measureField(given planes, patch geometry.Size) (f field, sure, bounds []float32) {
	w, side := blockWindow(patch), geometry.Size{2, 32, 32}
	if patch.Axes() == 1 {
		side = geometry.Size{1, 1, 1024}
	}
	if !given.size.Holds(w) {
		return field{}, nil, nil
	}
	var grid geometry.Size
	for axis := range grid {
		grid[axis] = max(1, (given.size[axis]+side[axis]/2)/side[axis])
	}
	f, bounds = field{given.size, newPlanes(grid, 1)}, make([]float32, grid.Cells())
	meter := m.newBandMeter(w)
	for i, cell := range split(given.size, grid) {
		sigma, isSure := meter.measure(given, cell)
		if f.cells.pix[i], bounds[i] = float32(math.NaN()), sigma; isSure {
			f.cells.pix[i], sure = sigma, append(sure, sigma)
		}
	}
	if len(sure) == 0 {
		fill(f.cells.pix, 1)
	}
	f.cells.fillSmoothly()
	for i, bound := range bounds {
		f.cells.pix[i] = min(f.cells.pix[i], bound)
	}
	return f, sure, bounds
}

// varies reports whether the cells' σ differ by more than chance and a fine texture make them.
func varies(sure, bounds []float32, correlated bool) bool {
	fewest, factor := max(4, len(bounds)/16), float32(1.5)
	if correlated { // which a texture passes for more easily
		fewest, factor = max(fewest, len(bounds)/4), 1.7
	}
	if len(sure) < fewest {
		return false
	}
	// A cell or two may have the picture's own grain.
	weakest := quantile(bounds, 0.1)
	return howMany(sure, func(sigma float32) bool { return sigma > factor*weakest }) > max(len(sure)/10, min(len(bounds)/16, 2))
}
