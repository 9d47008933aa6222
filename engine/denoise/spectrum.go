package denoise

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
)

// A spectrum is the power of noise at the frequencies of a window's DCT. White noise has its variance at each.
// One without any power stands for white noise of σ = 1.
type spectrum struct {
	window geometry.Size
	power  []float32
}

// variances are those of the DCT coefficients of the noise in a patch.
func (s spectrum) variances(patch geometry.Size) []float32 {
	if s.power == nil {
		return slices.Repeat([]float32{1}, patch.Cells())
	}
	return newSeparable(s.window, patch, func(axis, k int) []float64 {
		shares, row, total := make([]float64, s.window[axis]), wave(k, patch[axis]), 0.0
		steps := 2 * (1 + len(row)/len(shares)) // within a bin, to miss no lobe of a long row
		for j := range len(shares) * steps {
			var re, im float64
			frequency := (float64(j) + 0.5) / float64(steps)
			for i, v := range row {
				sin, cos := math.Sincos(math.Pi * frequency * float64(i) / float64(len(shares)))
				re, im = re+v*cos, im+v*sin
			}
			shares[min(int(frequency+0.5), len(shares)-1)] += re*re + im*im
			total += re*re + im*im
		}
		blas.Scale(1/total, shares, shares)
		return shares
	}).apply(s.power)
}

// variance is that of a pixel.
func (s spectrum) variance() float64 { return float64(s.variances(geometry.Size{1, 1, 1})[0]) }

// ring has the powers at the frequencies from low to high.
func (s spectrum) ring(low, high float64) (powers []float32) {
	for i, radius := range radii(s.window) {
		if radius >= low && radius < high {
			powers = append(powers, s.power[i])
		}
	}
	return powers
}

// Below middleFrom a picture is seldom quiet, and from highFrom on it is weakest.
const middleFrom, highFrom = 0.25, 0.55

// tilt is 1 for white noise. It is how far the middle frequencies stand above the weakest high ones, or below most.
func (s spectrum) tilt() float64 {
	middle, high := mean(s.ring(middleFrom, highFrom)), s.ring(highFrom, 2)
	return max(middle/float64(quantile(high, 0.15)), float64(quantile(high, 0.5))/middle)
}

// slope is how far the low frequencies stand above the middle ones.
func (s spectrum) slope() float64 {
	return mean(s.ring(0.1, middleFrom)) / mean(s.ring(middleFrom, highFrom))
}

// climb is the slope as a power of the tilt: about 0.2 for blurred noise, and 0.5 or more for a picture.
func (s spectrum) climb() float64 { return math.Log(s.slope()) / math.Log(s.tilt()) }

// A quietSpectrum is what the quietest blocks of a plane have in common.
type quietSpectrum struct {
	spectrum
	// rise is how much more the next quietest blocks have at middle frequencies. Noise is a floor
	// that many blocks reach, whereas a texture has every strength.
	rise float64
	// chance is the tilt that white noise shows in so few blocks.
	chance float64
	// usual is the power that most coefficients of most blocks have at high frequencies. White noise has no more.
	usual float64
	// peaked tells that narrow peaks were left out. Those are a pattern's, however fine.
	peaked bool
	// whole is the variance with all that the blocks have at low frequencies, which the spectrum leaves to the picture.
	whole float64
	// lowest is the most power that the blocks have at a low frequency.
	lowest float64
	// kurtosis is that of a block's coefficients. Noise fills them all alike, and has 3. An edge or a ridge fills a few.
	kurtosis float64
}

// whiteFloor is the power that the highest frequencies are falling towards, by Aitken's extrapolation. White noise has
// no more. It is infinite if they have stopped falling.
func (q quietSpectrum) whiteFloor() float64 {
	a, b, c := mean(q.ring(0.7, 0.9)), mean(q.ring(0.9, 1.1)), mean(q.ring(1.1, 2))
	if !(b-c > 0.7*(q.chance-1)*c && a > b && q.tilt() > 1.8*q.chance) {
		return math.Inf(1)
	}
	return c - (b-c)*(b-c)/max(a-2*b+c, 0)
}

// spectrumWindow has a side along each axis of the patch that is long enough to tell frequencies apart.
func spectrumWindow(patch, size geometry.Size, sides [3]int) geometry.Size {
	w := geometry.Size{1, 1, 1}
	for axis := 3 - patch.Axes(); axis < 3; axis++ {
		if size[axis] >= 8 {
			w[axis] = min(sides[patch.Axes()-1], size[axis])
		}
	}
	return w
}

// quietShare is that of the blocks which a spectrum is measured in.
const quietShare = 0.125

// measureSpectrum reports false if the boxes, of one plane each, have too few blocks with noise all over.
//
// Coefficients that are even and odd about a block's centre are independent. So each half chooses the
// blocks that the other is measured in, and the choice does not bias it.
func measureSpectrum(boxes []planes, patch geometry.Size, share float64) (quietSpectrum, bool) {
	const mostValues, fewest, rounds = 1 << 20, 64, 3
	w := spectrumWindow(patch, boxes[0].size, [3]int{64, 16, 12})
	n, radius := w.Cells(), radii(w)
	var powers [][]float32
	boxes = withoutPinholes(boxes) // which would leave few blocks whole
	for power := range blockPowers(boxes, w, mostValues/n) {
		powers = append(powers, slices.Clone(power))
	}
	if n == 1 || len(powers) < fewest {
		return quietSpectrum{}, false
	}
	half := make([]int, n)
	for i := range half {
		at := w.Place(i)
		half[i] = (at[0] + at[1] + at[2]) % 2
	}
	q := quietSpectrum{spectrum: spectrum{w, slices.Repeat([]float32{1}, n)}}
	next, weights, scores := spectrum{w, make([]float32, n)}, make([]float32, n), make([]float32, len(powers))
	order, few := make([]int, len(powers)), max(int(share*float64(len(powers))), fewest/2)
	average := func(blocks []int) []float32 {
		sum := make([]float32, n)
		for _, b := range blocks {
			blas.Axpy(1/float32(len(blocks)), powers[b], sum)
		}
		return sum
	}
	for range rounds {
		last := slices.Clone(q.power)
		for measured := range 2 {
			for i := 1; i < n; i++ { // low frequencies are few, and show a picture best
				weights[i] = float32(half[i]^measured) / last[i] / float32((radius[i]+0.1)*math.Sqrt(radius[i]+0.1))
			}
			for b, power := range powers {
				order[b], scores[b] = b, blas.Dot(power, weights)
			}
			slices.SortFunc(order, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
			quiet, louder := average(order[:few]), average(order[few:min(3*few, len(order))])
			for i := range quiet {
				if half[i] == measured {
					q.power[i], next.power[i] = max(quiet[i], 1e-12), louder[i]
				}
			}
		}
	}
	q.rise = mean(next.ring(middleFrom, highFrom)) / mean(q.ring(middleFrom, highFrom))
	q.kurtosis = kurtosisOf(powers, order[:few], q.spectrum)
	// The taper leaves a block about half its side.
	apart := float64(len(boxes)*boxes[0].size.Corners(w).Cells()<<w.Axes()) / float64(n*len(powers))
	q.chance, q.usual = math.Exp(1.15*math.Sqrt(2/(float64(few)*min(apart, 1)))), usualPower(powers, radius)
	whole := spectrum{w, slices.Clone(q.power)}
	whole.power[0] = slices.Max(q.ring(1e-9, 0.2))
	q.lowest = float64(whole.power[0])
	q.dropPeaks(boxes, patch)
	q.boundLowBand(1)
	for i, power := range q.power {
		if radius[i] >= middleFrom {
			whole.power[i] = power
		}
	}
	q.whole = whole.variance()
	return q, isFinite(mean(q.power))
}

// kurtosisOf is the mean over some blocks, at the frequencies around the middle ones.
func kurtosisOf(powers [][]float32, blocks []int, s spectrum) (kurtosis float64) {
	radius := radii(s.window)
	for _, b := range blocks {
		var squares, fourths, count float64
		for i, power := range powers[b] {
			if v := float64(power / s.power[i]); radius[i] >= 0.15 && radius[i] < 0.7 {
				squares, fourths, count = squares+v, fourths+v*v, count+1
			}
		}
		kurtosis += count * fourths / (squares * squares) / float64(len(blocks))
	}
	return kurtosis
}

// withoutPinholes returns boxes in which each hole with few others around it is the mean of its neighbours.
func withoutPinholes(boxes []planes) (filled []planes) {
	for _, box := range boxes {
		if !slices.ContainsFunc(box.pix, isNaN) {
			filled = append(filled, box)
			continue
		}
		filled = append(filled, box.clone())
		for pixel, v := range box.pix {
			if !isNaN(v) || pixel >= 2 && isNaN(box.pix[pixel-1]) && isNaN(box.pix[pixel-2]) { // spares the inside of a mask
				continue
			}
			var sum, known float32
			box.around(pixel, 1, func(i int, _ [3]int) { sum, known = sum+box.pix[i], known+1 })
			if known > 0.55*float32(math.Pow(3, float64(box.size.Axes()))) {
				filled[len(filled)-1].pix[pixel] = sum / known
			}
		}
	}
	return filled
}

func usualPower(powers [][]float32, radius []float64) float64 {
	const looked, medianSquare = 1 << 13, 0.455 // of a normal variable
	var high []float32
	for b := 0; b < len(powers); b += 1 + len(powers)*len(radius)/looked {
		for i, power := range powers[b] {
			if radius[i] >= highFrom {
				high = append(high, power)
			}
		}
	}
	return float64(quantile(high, 0.5)) / medianSquare
}

// blockPowers yields the squared coefficients of about so many blocks, in storage that it reuses. It leaves out
// those with holes, and those that reach into a mask or are clipped.
func blockPowers(boxes []planes, w geometry.Size, count int) iter.Seq[[]float32] {
	return func(yield func([]float32) bool) {
		corners, step := boxes[0].size.Corners(w), geometry.Size{(w[0] + 3) / 4, (w[1] + 3) / 4, (w[2] + 3) / 4}
		for axis := 0; len(boxes)*((corners[0]-1)/step[0]+1)*((corners[1]-1)/step[1]+1)*((corners[2]-1)/step[2]+1) > max(count, len(boxes)); axis++ {
			step[axis%3] += 1 + step[axis%3]/8
		}
		dct, block := newTaperedDCT(w), make([]float32, w.Cells())
		for _, box := range boxes {
			for at := range (geometry.Box{Size: corners}).Tiles(step) {
				if box.cut(block, w, box.size.Index(at.At)); !isNoisyAllOver(block, w) {
					continue
				}
				center(block)
				power := dct.apply(block)
				for i, v := range power {
					power[i] = v * v
				}
				if !yield(power) {
					return
				}
			}
		}
	}
}

func isNoisyAllOver(block []float32, w geometry.Size) bool {
	low, high, ties := block[0], block[0], 0
	for _, v := range block {
		if v < low {
			low = v
		} else if v > high {
			high = v
		}
	}
	for _, v := range block {
		if v == low || v == high {
			ties++
		}
	}
	return 4*ties < len(block) && !isNaN(float32(mean(block))) && !hasConstantEdge(block[:w[1]*w[2]], w)
}

// dropPeaks finds them with larger blocks, in which a peak is too narrow to move the median around it.
func (q *quietSpectrum) dropPeaks(boxes []planes, patch geometry.Size) {
	const blocks, above = 32, 2.5
	if band := q.ring(middleFrom, 2); slices.Max(band) < above*quantile(band, 0.5) {
		return
	}
	var w geometry.Size
	var sharp []float32
	var count float32
	for _, sides := range [][3]int{{512, 64, 32}, {256, 32, 20}} { // a mask may leave no room for the largest
		w, count = spectrumWindow(patch, boxes[0].size, sides), 0
		sharp = make([]float32, w.Cells())
		for power := range blockPowers(boxes, w, blocks) {
			blas.Axpy(1, power, sharp)
			count++
		}
		if count >= float32(min(4, boxes[0].size.Corners(w).Cells())) {
			break
		}
	}
	if count == 0 {
		return
	}
	reach := [3]int{24, 10, 6}[patch.Axes()-1]
	logs, radius := newPlanes(q.window, 1), radii(q.window)
	var around []float32
	for i, power := range q.power {
		at := q.window.Place(i)
		for axis := range at {
			at[axis] = at[axis] * w[axis] / q.window[axis]
		}
		around = around[:0]
		for bin := range (geometry.Box{At: at, Size: geometry.Size{1, 1, 1}}).Grown(geometry.Size{reach, reach, reach}, w).Tiles(geometry.Size{3, 3, 3}) {
			around = append(around, sharp[w.Index(bin.At)]/count)
		}
		if logs.pix[i] = float32(math.Log(float64(power))); power > above*quantile(around, 0.5) {
			logs.pix[i], q.peaked = float32(math.NaN()), q.peaked || radius[i] >= middleFrom
		}
	}
	if q.peaked { // a peak's shoulders go with it
		for i, v := range slices.Clone(logs.pix) {
			if isNaN(v) {
				logs.erase(geometry.Box{At: q.window.Place(i), Size: geometry.Size{1, 1, 1}}.Grown(geometry.Size{1, 1, 1}, q.window))
			}
		}
		logs.fillSmoothly()
		for i, v := range logs.pix {
			q.power[i] = min(q.power[i], float32(math.Exp(float64(v))))
		}
	}
}

// boundLowBand lets the lowest frequencies, where even quiet blocks hold some of the picture, go on rising only
// by a power of the factor by which those above them do.
func (q *quietSpectrum) boundLowBand(exponent float64) {
	near, far := mean(q.ring(0.2, 0.32)), mean(q.ring(0.32, 0.51))
	bound := float32(near * math.Pow(max(near/far, 1), exponent))
	q.power[0] = slices.Max(q.ring(1e-9, 0.2)) // the blocks' means were taken out
	for i, radius := range radii(q.window) {
		if radius < 0.2 {
			q.power[i] = min(q.power[i], bound)
		}
	}
}

// neighbourNoise is the σ of the white noise whose neighbours in a row differ as much.
func (s spectrum) neighbourNoise() float64 {
	return math.Sqrt(float64(s.variances(geometry.Size{1, 1, 2})[1]))
}
