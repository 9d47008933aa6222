package denoise

import (
	"slices"

	"example.com/cksvd/engine/geometry"
)

// planeSpectra measures them anew after the rotation, since a camera's channels share much of their noise.
func (m mixing) planeSpectra(channels []planes, patch geometry.Size, compressed, varying bool) (spectra []spectrum) {
	rotated := make([]planes, len(channels))
	for i, box := range channels {
		rotated[i] = box.clone()
		m.rotate(rotated[i], false)
	}
	for i, c := range m.channels {
		boxes, share := make([]planes, len(rotated)), quietShare/3 // which hold less of the picture
		for b, box := range rotated {
			boxes[b] = box.plane(i)
		}
		switch colour := i > 0 && m.rotation != nil; {
		case colour && compressed: // the quietest blocks have lost their noise, above all in the colours
			share = 0.4
		case colour || compressed || varying: // a field is a multiple of what that share has
			share = quietShare
		}
		if q, ok := measureSpectrum(boxes, patch, share); ok && !c.Rician { // whose quietest blocks are the background
			q.boundLowBand(0.5)
			c.spectrum = q.spectrum
		}
		spectra = append(spectra, c.spectrum)
	}
	return spectra
}

// sharedWhite returns flat spectra if the channels share most of their white noise, and else none.
func sharedWhite(spectra []spectrum) []spectrum {
	levels := make([]float32, len(spectra))
	for i, s := range spectra {
		if s.power == nil {
			return nil
		}
		levels[i] = max(quantile(s.ring(highFrom, 2), 0.5), 0.01)
		fill(s.power, levels[i])
	}
	if slices.Max(levels) < 1.6 || slices.Min(levels) > 0.4 {
		return nil
	}
	return spectra
}
