package images

import (
	"cmp"
	"math"

	"example.com/cksvd/engine/geometry"
)

// Cut says how patches are taken from an image.
type Cut struct {
	Size, Stride int           // the side of a square patch, and the distance between patches along every axis
	Sides, Steps geometry.Size // the same for each axis; if set, they replace Size and Stride
	Color        bool          // all channels in one patch, instead of luma or a patch for each channel
	KeepMean     bool          // do not subtract each patch's mean
	KeepMissing  bool          // do not leave out patches that have cells without data
	MinStd       float64       // leave out patches whose pixels have a smaller standard deviation
}

func (c Cut) sides() geometry.Size { return cmp.Or(c.Sides, geometry.Size{1, c.Size, c.Size}) }

// steps are 1 along the axes that a patch does not have, so that a stride skips no page and no signal.
func (c Cut) steps() geometry.Size {
	sides, steps := c.sides(), cmp.Or(c.Steps, geometry.Size{c.Stride, c.Stride, c.Stride})
	if sides[0] == 1 {
		if steps[0] = 1; sides[1] == 1 && sides[2] > 1 {
			steps[1] = 1
		}
	}
	return steps
}

// finish filters a patch, and fills row with it less its mean, which it returns. Both go by the cells that have data.
// Rounding comes last, so that detail on top of a large offset is kept.
func (c Cut) finish(row []float32, patch []float64, channels int) (mean float64, verdict verdict) {
	mean, present := channelMean(patch, 0, 1)
	switch {
	case present < len(patch) && !c.KeepMissing:
		return 0, holed
	case c.MinStd > 0 && !(deviation(patch, channels) >= c.MinStd):
		return 0, flat
	case present == 0:
		verdict = empty
	case c.KeepMean:
		mean = 0
	}
	for i, v := range patch {
		row[i] = float32(v - mean)
	}
	return mean, verdict
}

type verdict int

const (
	kept verdict = iota
	flat
	holed // some cell has no data
	empty // none has
)

func channelMean(patch []float64, channel, channels int) (mean float64, present int) {
	var sum float64
	for i := channel; i < len(patch); i += channels {
		if v := patch[i]; v == v {
			sum, present = sum+v, present+1
		}
	}
	return sum / float64(present), present
}

// deviation is taken about each channel's own mean, so that a patch of blue sky is flat.
func deviation(patch []float64, channels int) float64 {
	var squares, cells float64
	for channel := range channels {
		mean, present := channelMean(patch, channel, channels)
		cells += float64(present)
		for i := channel; i < len(patch); i += channels {
			if d := patch[i] - mean; d == d {
				squares += d * d
			}
		}
	}
	return math.Sqrt(squares / cells)
}
