package denoise

import (
	"math"
	"slices"
)

// A camera smooths and compresses its pictures, which takes more noise from the quiet blocks than from the others.

// busyNoise is about how much more variance its noise has over all than in the quietest blocks.
const busyNoise = 1.7

// hasJPEGGrid takes the channels of a colour picture.
func hasJPEGGrid(channels []planes) bool {
	var grid float64
	for _, box := range channels {
		grid += (blockiness(box, 1) + blockiness(box, 2)) / float64(2*len(channels))
	}
	return grid > max(0.08, 22/math.Sqrt(float64(channels[0].size.Cells()))) // beyond chance
}

// isSmoothed reports whether the brightness lacks the finest noise, and a colour has less still.
func isSmoothed(spectra []spectrum) bool {
	return !slices.ContainsFunc(spectra, func(s spectrum) bool { return s.power == nil }) &&
		min(fineNoise(spectra[1]), fineNoise(spectra[2])) < 0.6*fineNoise(spectra[0]) && spectra[0].tilt() > 6
}

func fineNoise(s spectrum) float32 { return float32(mean(s.ring(0.4, 0.75))) }

// blockiness is how much more third differences along an axis weigh at some place in every 8 pixels than 4 further on.
func blockiness(p planes, axis int) (most float64) {
	const side = 8
	stride, runs := [3]int{0, p.size[2], 1}[axis], 0.0
	var shares [side]float64
	for first := range p.size.Cells() {
		if at := p.size.Place(first)[axis]; at%side != 0 || at+side+3 > p.size[axis] {
			continue
		}
		var sizes [side]float64
		var total float64
		for k := range sizes {
			var d float32
			for c := range p.count {
				v := p.pix[c*p.size.Cells()+first+k*stride:]
				d += v[0] - v[3*stride] + 3*(v[2*stride]-v[stride])
			}
			sizes[k] = math.Abs(float64(d))
			total += sizes[k]
		}
		if total > 0 {
			for k, size := range sizes {
				shares[k] += side * size / total
			}
			runs++
		}
	}
	for k := range side / 2 {
		most = max(most, math.Abs(shares[k]-shares[k+side/2])/max(runs, 1))
	}
	return most
}

// addSmoothedNoise turns the spectra of a camera's quiet blocks into those of the others.
func addSmoothedNoise(spectra []spectrum) {
	level, radius := fineNoise(spectra[0]), radii(spectra[0].window)
	for plane := range spectra {
		power := slices.Clone(spectra[plane].power)
		for k, own := range power {
			if power[k] = 0.7*own + 2*level; plane > 0 { // colours are stored at half the size
				power[k] = 2*own + 6*level/float32(1+math.Pow(radius[k]/0.4, 4))
			}
		}
		spectra[plane].power = power
	}
}
