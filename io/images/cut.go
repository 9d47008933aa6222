package images

import "math"

// Cut says how patches are taken from an image.
type Cut struct {
	Size, Stride int
	Color        bool    // three channels instead of luma
	KeepMean     bool    // do not subtract each patch's mean
	MinStd       float64 // leave out patches whose pixels have a smaller standard deviation
}

func (c Cut) channels() int {
	if c.Color {
		return 3
	}
	return 1
}

func (c Cut) dim() int { return c.Size * c.Size * c.channels() }

// along counts the patches that fit side by side in so many pixels.
func (c Cut) along(pixels int) int {
	if pixels < c.Size {
		return 0
	}
	return (pixels-c.Size)/c.Stride + 1
}

// take fills patch from the top left corner (x, y), and reports whether it passes the filter.
func (c Cut) take(patch []float32, img *Image, x, y int) bool {
	run := c.Size * img.Channels
	for row := range c.Size {
		copy(patch[row*run:][:run], img.Pix[((y+row)*img.Width+x)*img.Channels:])
	}
	if c.MinStd > 0 && deviation(patch, img.Channels) < c.MinStd {
		return false
	}
	if !c.KeepMean {
		mean := channelMean(patch, 0, 1)
		for i, v := range patch {
			patch[i] = float32(float64(v) - mean)
		}
	}
	return true
}

func channelMean(patch []float32, channel, channels int) float64 {
	var sum float64
	for i := channel; i < len(patch); i += channels {
		sum += float64(patch[i])
	}
	return sum / float64(len(patch)/channels)
}

// deviation is taken about each channel's own mean, so that a patch of blue sky is flat.
func deviation(patch []float32, channels int) float64 {
	var squares float64
	for channel := range channels {
		mean := channelMean(patch, channel, channels)
		for i := channel; i < len(patch); i += channels {
			d := float64(patch[i]) - mean
			squares += d * d
		}
	}
	return math.Sqrt(squares / float64(len(patch)))
}

// keyStream is the SplitMix64 sequence, which can be read at any place without the places before it.
type keyStream uint64

func (s keyStream) at(place int) uint64 {
	z := uint64(s) + uint64(place+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (s keyStream) branch(place int) keyStream { return keyStream(s.at(place)) }
