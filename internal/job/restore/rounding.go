package restore

import (
	"math"
	"slices"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/images/raster"
)

// mostShift is the share of the sum that rounding may add or lose.
const mostShift = 0.005

// sumAndShift takes one channel of so many.
func sumAndShift(values []float64, channels int, darkness float64) (sum, shift float64) {
	for i := 0; i < len(values); i += channels {
		if v := values[i]; math.Abs(v) < 1<<52 { // larger ones are whole, or markers
			sum, shift = sum+math.Abs(v-darkness), shift+math.Floor(v+0.5)-v
		}
	}
	return sum, shift
}

// spoiltByRounding is true of a few counts, whose result is far finer than a level, and of any picture so faint
// that rounding moves its sum by a share.
func (f findings) spoiltByRounding(share float64) bool {
	all := f.overChannels()
	return all.Noisy > 0 && math.Abs(all.Shift) > share*all.Sum || slices.ContainsFunc(f.Channels, func(c noiseTally) bool {
		return 2*c.Poisson > c.Noisy && c.Gain > 0.2 && (c.Sigma < 2*min(c.Gain, 1) || math.Abs(c.Shift) > share*c.Sum)
	})
}

// output is how a result is written, unless rounding would spoil it.
func (j *Job) output(in *input) raster.Output {
	return raster.Output{White: j.White, Type: map[string]raster.Type{"same": in.Type, "float32": "float32"}[j.resultType]}
}

// foreseeRounding refuses, before the work, an output that cannot hold the result.
func (r *run) foreseeRounding(in *input, out string) error {
	switch {
	case raster.HoldsFloats(out):
		return nil
	case r.resultType == "float32":
		return setting.Errorf("%s cannot hold <type> float32; write .tif, .npy or .h5", out)
	case r.resultType != "auto" || !r.output(in).Rounds(in.Info, out):
		return nil
	}
	plan, means, err := denoise.Sketch(in.volume(0), r.settings, 0.5/mostShift)
	if err != nil {
		return named(in, err)
	} else if plan != nil && findingsOf(plan, means).spoiltByRounding(10*mostShift) { // less is left to roundCarrying
		return setting.Errorf("%s is so faint that rounding to %s would spoil the result, and %s cannot hold float32; "+
			"write .tif, .npy or .h5, or give <type> same", in.Path, in.Type, out)
	}
	return nil
}

// roundCarrying adds what rounding takes from each value to the next of its channel, which keeps the sum.
func roundCarrying(values []float64, channels int) {
	for c := range channels {
		var carry float64
		for i := c; i < len(values); i += channels {
			if v := values[i] + carry; math.Abs(v) < 1<<52 && values[i] != math.Round(values[i]) { // whole ones may be masks
				values[i] = math.Floor(v + 0.5)
				carry = v - values[i]
			}
		}
	}
}
