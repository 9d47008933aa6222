package images

import (
	"bytes"
	"math"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/raster"
)

// Cut says how patches are taken from images, and kept.
type Cut struct {
	Size        geometry.Size `default:"8" help:"A patch in pixels: 8 is a square, 4,16 an oblong, 6,6,6 a block of a volume, and 128, a window along a signal."`
	Stride      Strides       `default:"1" help:"The distance between patches in pixels: one number, or one for each axis."`
	Ordered     bool          `help:"Keep every patch in order, cover every pixel, and record where each is from, so that decode can give the images back."`
	Count       int64         `above:"0" placeholder:"N" help:"Keep a uniform sample of N patches. Default: all."`
	Color       bool          `help:"Put all channels in one patch. Default: the luma of red, green and blue, and other channels one by one."`
	MinStd      float64       `least:"0" placeholder:"S" help:"Leave out flat patches: those with a standard deviation below S, where white is 1 in 8 and 16 bits."`
	KeepMean    bool          `help:"Do not subtract each patch's mean."`
	KeepMissing bool          `help:"Keep the patches that have cells without data, as NaN, for train <missing=mask>. Default: leave them out, unless <ordered>."`
	Dataset     string        `placeholder:"PATH" help:"The array within HDF5 files. Default: /Y, or the only plausible one."`
	raster.Naming
	Compression string `enum:"none,gzip,zstd" default:"none" help:"none, which train can map, gzip or zstd."`
}

// Strides is a size in which one number stands for every axis.
type Strides struct{ geometry.Size }

// UnmarshalText takes what a Size does.
func (s *Strides) UnmarshalText(text []byte) error {
	err := s.Size.UnmarshalText(text)
	if !bytes.Contains(text, []byte(",")) {
		s.Size[0] = s.Size[2]
	}
	return err
}

// steps are 1 along the axes that a patch does not have, so that a stride skips no page and no signal.
func (c Cut) steps() geometry.Size {
	sides, steps := c.Size, c.Stride.Size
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
	removed := mean
	if len(row) > len(patch) { // it has room for the mean that it keeps
		whole, _ := channelMean(patch, 0, 1)
		removed = splitMean(row[len(patch):], whole)
	}
	for i, v := range patch {
		row[i] = float32(v - removed)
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
