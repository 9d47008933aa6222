package raster

import (
	"slices"

	"example.com/cksvd/io/array"
)

// Measure describes a map of some quantity over the raster: float32, with its channels or with one, in the same place.
func (i Info) Measure(channels bool) Info {
	if w := (Writer{to: i}); channels {
		w.dropAlpha()
		i = w.to
	} else {
		i = i.Gray()
	}
	// A map is no copy, so nothing that it lacks is lost.
	extras := slices.DeleteFunc(slices.Clone(i.Extras), func(e array.Extra) bool { return e.Format != i.Format || !i.IsArray() })
	i.Type, i.Masked, i.Look = "float32", false, array.Look{Axes: i.Axes, Spacing: i.Spacing, Unit: i.Unit, Extras: extras}
	i.TIFF = i.plainTIFF()
	return i
}
