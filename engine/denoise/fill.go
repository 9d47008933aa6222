package denoise

import (
	"slices"

	"example.com/cksvd/engine/geometry"
)

func isNaN(v float32) bool { return v != v }

// fillSmoothly gives every NaN a value between those around it. A plane with no value becomes 0.
func (p planes) fillSmoothly() {
	for i := range p.count {
		fillPlane(p.plane(i))
	}
}

// fillPlane starts the holes from a plane of half the size, filled likewise, and lets their neighbours diffuse in.
func fillPlane(p planes) {
	const sweeps = 12
	if !slices.ContainsFunc(p.pix, isNaN) {
		return
	}
	if len(p.pix) == 1 {
		p.pix[0] = 0
		return
	}
	half := newPlanes(geometry.Size{(p.size[0] + 1) / 2, (p.size[1] + 1) / 2, (p.size[2] + 1) / 2}, 1)
	counts := make([]float32, len(half.pix))
	for row := range (geometry.Box{Size: p.size}).Rows(p.size) {
		at := p.size.Place(row)
		above := half.size.Index([3]int{at[0] / 2, at[1] / 2})
		for x, v := range p.pix[row:][:p.size[2]] {
			if !isNaN(v) {
				half.pix[above+x/2] += v
				counts[above+x/2]++
			}
		}
	}
	for i, n := range counts {
		half.pix[i] /= n // NaN where there was none
	}
	fillPlane(half)
	holes := make([]bool, len(p.pix))
	for i, v := range p.pix {
		if holes[i] = isNaN(v); holes[i] {
			at := p.size.Place(i)
			p.pix[i] = half.pix[half.size.Index([3]int{at[0] / 2, at[1] / 2, at[2] / 2})]
		}
	}
	for range sweeps {
		diffuse(p, holes)
	}
}

// diffuse sets each hole to the mean of its neighbours.
func diffuse(p planes, holes []bool) {
	strides := [3]int{p.size[1] * p.size[2], p.size[2], 1}
	for row := range (geometry.Box{Size: p.size}).Rows(p.size) {
		for at, i := p.size.Place(row), row; at[2] < p.size[2]; at[2], i = at[2]+1, i+1 {
			if !holes[i] {
				continue
			}
			var sum, n float32
			for axis, stride := range strides {
				if at[axis] > 0 {
					sum, n = sum+p.pix[i-stride], n+1
				}
				if at[axis] < p.size[axis]-1 {
					sum, n = sum+p.pix[i+stride], n+1
				}
			}
			p.pix[i] = sum / n
		}
	}
}
