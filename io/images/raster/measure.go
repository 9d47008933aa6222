package raster

// Measure describes a map of some quantity over the raster: float32, with its channels or with one.
func (i Info) Measure(channels bool) Info {
	if w := (Writer{to: i}); channels {
		w.dropAlpha()
		i = w.to
	} else {
		i = i.Gray()
	}
	i.Type, i.RGB, i.Inverted, i.Palette, i.NoData, i.TIFF = "float32", false, false, nil, nil, nil
	return i
}
