package denoise

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
)

// bandStarts are where the bands of a block's DCT begin, as shares of its highest
// diagonal frequency: 28, 10 and 6 of 64 coefficients. Each runs to the top.
var bandStarts = [...]float64{0.57, 0.78, 0.85}

// block is 8 × 8 pixels of one channel, or 64 of a signal, as mean squares of its DCT.
type block struct {
	mean, peak      float64
	zeros           float64 // the share of values that are 0 or less
	coarse          float64 // below the first band
	middle          float64 // the upper half of coarse
	fine            [len(bandStarts)]float64
	sparse, specked bool
}

// over returns the block in units of a variance.
func (b block) over(variance float64) block {
	b.coarse, b.middle = b.coarse/variance, b.middle/variance
	for band := range b.fine {
		b.fine[band] /= variance
	}
	return b
}

// blocks are those of one channel, on a grid.
type blocks struct {
	// whole may hold noise all over. The rest have a constant edge, so they reach into a frame or
	// a mask, or the counts are so low that most are 0.
	whole, edged []block
	// constant ones have one value, and drawn ones have areas of one value, which noise does not leave.
	constant, drawn int
	// independent is the share of the blocks that would be left if none overlapped.
	independent float64
}

// transformBlocks takes about so many blocks, with values in a given unit. It leaves out those with holes.
func transformBlocks(pieces []piece, patchSize geometry.Size, channel, count int, unit float64) blocks {
	size := pieces[0].size
	w := geometry.Size{1, 8, 8}.Within(size)
	if patchSize.Axes() == 1 || size[1] == 1 {
		w = geometry.Size{1, 1, 64}.Within(size)
	}
	if w.Cells() < 4 {
		return blocks{}
	}
	pixelsEach := float64(size.Cells()*len(pieces)) / float64(count)
	step := geometry.Size{1, 1, int(math.Ceil(pixelsEach))}
	if w[1] > 1 {
		step[1] = int(math.Ceil(math.Sqrt(pixelsEach)))
		step[2] = step[1]
	}
	all := blocks{independent: float64(step.Within(w).Cells()) / float64(w.Cells())}
	dct, starts := frequencies(w)
	patch, spectrum := make([]float64, w.Cells()), make([]float64, w.Cells())
	for _, p := range pieces {
		for z := range size[0] {
			for y := 0; y+w[1] <= size[1]; y += step[1] {
				for x := 0; x+w[2] <= size[2]; x += step[2] {
					for row := range w[1] {
						from := p.values[size.Index([3]int{z, y + row, x})*p.channels+channel:]
						for i := range w[2] {
							patch[row*w[2]+i] = from[i*p.channels] / unit
						}
					}
					all.add(patch, w, dct, starts, spectrum)
				}
			}
		}
	}
	return all
}

func (all *blocks) add(patch []float64, w geometry.Size, dct *squareMatrix[float64], starts [len(bandStarts)]int, spectrum []float64) {
	b := block{peak: math.Inf(-1)}
	for _, v := range patch {
		if b.mean += v / float64(len(patch)); v > b.peak {
			b.peak = v
		}
		if v <= 0 {
			b.zeros += 1 / float64(len(patch))
		}
	}
	switch near, far := changes(patch, w); {
	case !isFinite(b.mean):
		return
	case near == 0:
		all.constant++
		return
	case near < 0.7*far:
		all.drawn++
		return
	}
	dct.apply(spectrum, patch)
	spectrum = spectrum[1:]
	b.coarse, b.middle = meanSquare(spectrum[:starts[0]]), meanSquare(spectrum[starts[0]/2:starts[0]])
	b.sparse, b.specked = specks(patch, w)
	for band, start := range starts {
		b.fine[band] = meanSquare(spectrum[start:])
	}
	if hasConstantEdge(patch, w) {
		all.edged = append(all.edged, b)
	} else {
		all.whole = append(all.whole, b)
	}
}

func meanSquare(values []float64) float64 { return blas.SumSquares(values) / float64(len(values)) }

// frequencies is the orthonormal DCT by rising frequency, with 0 for the flat row, and where each band starts after that.
func frequencies(w geometry.Size) (dct *squareMatrix[float64], starts [len(bandStarts)]int) {
	height, width, n := w[1], w[2], w.Cells()
	top, columns, k := height+width-2, make([]float64, n*n), 0
	for diagonal := 1; diagonal <= top; diagonal++ {
		for u := max(0, diagonal-width+1); u <= min(diagonal, height-1); u++ {
			down, across := wave(u, height), wave(diagonal-u, width)
			k++
			for i := range n {
				columns[i*n+k] = down[i/width] * across[i%width]
			}
		}
		for band, share := range bandStarts {
			if float64(diagonal) < share*float64(top) {
				starts[band] = k
			}
		}
	}
	return newSquareMatrix(columns, n), starts
}
