package denoise

import (
	"cmp"
	"math"

	"example.com/cksvd/engine/geometry"
)

// typicalStep is the mean step from one known value to the next, in the units of inpainting.
// That makes a unit about one of a photograph's 255 levels.
const typicalStep = 10

// channelWithHoles has no noise to take its unit from, and takes it from its detail.
func channelWithHoles(l levels) channel {
	var step float64
	last := l.mean
	for v := range l.values() {
		step, last = step+math.Abs(v/2-last/2)/float64(l.count), v
	}
	return channel{
		index: l.channel, Noise: Noise{Sigma: cmp.Or(2*step/typicalStep, 1)},
		mean: l.mean, floor: l.floor, ceiling: l.ceiling, clip: noClipping.table(1),
	}
}

func keepKnown(estimate, known planes) {
	for i, v := range known.pix {
		if !isNaN(v) {
			estimate.pix[i] = v
		}
	}
}

// remoteHoles counts the values of a box that are missing, as is all within half a patch of them.
func remoteHoles(known planes, b geometry.Box, patch geometry.Size) (count int64) {
	near := make([]float32, known.size.Cells())
	for i := range known.count {
		for at, v := range known.plane(i).pix {
			if near[at] = 1; isNaN(v) {
				near[at] = 0
			}
		}
		sumWindows(near, known.size, geometry.Size{patch[0] | 1, patch[1] | 1, patch[2] | 1}.Within(known.size))
		for row := range b.Rows(known.size) {
			for x := range b.Size[2] {
				end := known.size.Place(row + x) // of the window around the pixel
				for axis := range end {
					end[axis] = min(end[axis]+patch[axis]/2, known.size[axis]-1)
				}
				if near[known.size.Index(end)] == 0 {
					count++
				}
			}
		}
	}
	return count
}
