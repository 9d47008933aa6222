package images

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/images/raster"
)

// Cut says how patches are taken from images. Every job that cuts them has these settings.
type Cut struct {
	Size        geometry.Size `placeholder:"SIZE" help:"A patch in pixels: 8 is a square, 4,16 an oblong, 6,6,6 a block of a volume, and 128, a window along a signal. Default: 8 for patches, and the model's for encode and score."`
	Stride      Strides       `placeholder:"N" help:"The distance between patches in pixels: one number, or one for each axis. Default: 1."`
	Count       int64         `above:"0" placeholder:"N" help:"Take a uniform sample of N patches. Default: all, but for train 2,048 an atom, up to 1 GiB."`
	Color       bool          `help:"Put all channels in one patch. Default: the luma of red, green and blue, and other channels one by one."`
	MinStd      float64       `least:"0" placeholder:"S" help:"Leave out flat patches: those with a standard deviation below S, where white is 1 in 8 and 16 bits."`
	KeepMean    bool          `help:"Do not subtract each patch's mean."`
	KeepMissing bool          `help:"Keep the patches that have cells without data, as NaN, for <missing=mask>. Default: leave them out, unless patches are taken in order."`
	raster.Naming
}

// Check refuses settings that no image could meet.
func (c Cut) Check() error {
	sides, steps := c.Size, c.steps()
	switch {
	case min(slices.Min(sides[:]), slices.Min(steps[:])) < 1 || slices.Max(steps[:]) > math.MaxInt32:
		return setting.Errorf("<size> and <stride> must be from 1 to %d", math.MaxInt32)
	case sides == geometry.Size{1, 1, 1} && !c.KeepMean && !c.Color:
		return setting.Errorf("<size> must be at least 2: one pixel less its mean is nothing")
	}
	return checkDim(sides, 1)
}

// checkDim refuses a patch that is longer than a sample may be.
func checkDim(s geometry.Size, channels int) error {
	const maxDim = 1 << 16
	if float64(s[0])*float64(s[1])*float64(s[2])*float64(channels) > maxDim {
		return setting.Errorf("a <size> of %s with %s is over %d values a patch; a square has a limit of %d pixels a side",
			s, words.Counted(channels, "channel"), maxDim, int(math.Sqrt(float64(maxDim/channels))))
	}
	return nil
}

// Selects is true of settings that leave patches out.
func (c Cut) Selects() bool { return c.Count > 0 || c.MinStd > 0 }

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
	sides, steps := c.Size, cmp.Or(c.Stride.Size, geometry.Size{1, 1, 1})
	if sides[0] == 1 {
		if steps[0] = 1; sides[1] == 1 && sides[2] > 1 {
			steps[1] = 1
		}
	}
	return steps
}

// finish filters a patch, and fills row with it less its mean, which it returns. Both go by the cells that have data.
// Rounding comes last, so that detail on top of a large offset is kept.
func (c *Cut) finish(row []float32, patch []float64, channels int) (mean float64, verdict verdict) {
	whole, present := patchMean(patch)
	switch mean = whole; {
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
		removed = splitMean(row[len(patch):], whole)
	}
	row = row[:len(patch)]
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

// patchMean adds in four chains, which do not wait for each other.
func patchMean(patch []float64) (mean float64, present int) {
	var a, b, c, d float64
	rest := patch
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d = a+rest[0], b+rest[1], c+rest[2], d+rest[3]
	}
	for _, v := range rest {
		a += v
	}
	if sum := a + b + (c + d); sum == sum {
		return sum / float64(len(patch)), len(patch)
	}
	return channelMean(patch, 0, 1)
}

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
