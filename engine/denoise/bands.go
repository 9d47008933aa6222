package denoise

import (
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
)

// The bands of frequencies.
const (
	lowBand = iota
	middleBand
	highBand
	// These are no bands, but the mean square and fourth power of the coefficients above the low one.
	squares
	fourths
	// spikes is the kurtosis of the pixels.
	spikes
)

type bandPowers [6]float32

func blockWindow(patch geometry.Size) geometry.Size {
	if patch.Axes() == 1 {
		return geometry.Size{1, 1, 64}
	}
	return geometry.Size{1, 8, 8}
}

// A bandMeter compares blocks with the spectra of their channels' noise.
type bandMeter struct {
	channels []channel
	dct      *separable
	band     []int       // of each coefficient but the first
	counts   [3]float32  // of each band's coefficients
	weights  [][]float32 // for each channel and coefficient
	block    []float32
}

func (m mixing) newBandMeter(w geometry.Size) bandMeter {
	meter := bandMeter{channels: m.channels, dct: newDCT(w), block: make([]float32, w.Cells())}
	for _, radius := range radii(w)[1:] {
		band := howMany([]float64{0.3, 0.5 + 0.1*float64(w.Axes())}, func(start float64) bool { return radius >= start })
		meter.band = append(meter.band, band)
		meter.counts[band]++
	}
	for _, c := range m.channels {
		weights := c.spectrum.variances(w)[1:]
		for k, variance := range weights {
			weights[k] = 1 / variance
		}
		meter.weights = append(meter.weights, weights)
	}
	return meter
}

// measure returns σ in the quieter half of a cell's blocks, and whether those look like nothing but noise. It is
// infinite if few blocks have the full noise in some channel.
func (m bandMeter) measure(given planes, cell geometry.Box) (sigma float32, sure bool) {
	var list []bandPowers
	count := 0
	for at := range cell.Tiles(m.dct.from) {
		if at.Size == m.dct.from {
			count++
			if powers, ok := m.powers(given, given.size.Index(at.At)); ok {
				list = append(list, powers)
			}
		}
	}
	if len(list) < max(count/3, 4) {
		return float32(math.Inf(1)), false
	}
	// White noise stands out most at high frequencies, where correlated noise has little.
	measured, other, correlated := highBand, middleBand, m.channels[0].Correlated
	if correlated {
		measured, other = middleBand, highBand
	}
	// The order leaves the measured band unbiased.
	slices.SortFunc(list, func(a, b bandPowers) int { return cmp.Compare(a[lowBand]+a[other], b[lowBand]+b[other]) })
	var quiet bandPowers
	list = list[:len(list)/2]
	for _, powers := range list {
		blas.Axpy(1/float32(len(list)), powers[:], quiet[:])
	}
	// Noise fills all coefficients alike, with a kurtosis of 3, where a fine pattern fills a few. And dots fill a few pixels.
	ratio := quiet[other] / quiet[measured]
	sure = ratio < 1.25 && ratio > 0.7 && quiet[fourths] < 3.8*quiet[squares]*quiet[squares] && quiet[spikes] < 4 &&
		(!correlated || quiet[lowBand] < 1.5*quiet[measured])
	return max(float32(math.Sqrt(float64(quiet[measured]))), 1e-3), sure
}

// powers are those of a block's bands, as multiples of the noise's, over the channels that are not clipped or masked there.
func (m bandMeter) powers(given planes, corner int) (powers bandPowers, ok bool) {
	var channels float32
	for i := range given.count {
		given.plane(i).cut(m.block, m.dct.from, corner)
		level := mean(m.block)
		if math.IsNaN(level) || m.channels[i].variance(level) < 0.8 || hasConstantEdge(m.block, m.dct.from) {
			continue
		}
		raise(m.block, float32(-level))
		var second, fourth float32
		for _, v := range m.block {
			second, fourth = second+v*v, fourth+v*v*v*v
		}
		powers[spikes] += fourth / second / second * float32(len(m.block))
		for k, v := range m.dct.apply(m.block)[1:] {
			power, n := v*v*m.weights[i][k], m.counts[middleBand]+m.counts[highBand]
			if powers[m.band[k]] += power / m.counts[m.band[k]]; m.band[k] != lowBand {
				powers[squares], powers[fourths] = powers[squares]+power/n, powers[fourths]+power*power/n
			}
		}
		channels++
	}
	blas.Scale(1/max(channels, 1), powers[:], powers[:])
	return powers, channels > 0
}
