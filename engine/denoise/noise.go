package denoise

import (
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/blas"
)

// bandStarts are where the bands of a block's DCT begin, as shares of its highest
// diagonal frequency: 28, 10 and 6 of 64 coefficients. Each runs to the top.
var bandStarts = [...]float64{0.57, 0.78, 0.85}

// block is a patch of one channel, as mean squares of its DCT.
type block struct {
	mean   float64
	coarse float64 // below the first band
	fine   [len(bandStarts)]float64
}

// EstimateNoise returns the standard deviation that white noise in img had before
// any clipping. It is 0 for an image that is flat or smaller than 2 × 2.
//
// It measures the highest frequencies of the blocks whose other frequencies are
// weakest. Noise is independent between frequencies, so the choice does not bias it.
func EstimateNoise(img Image) float64 {
	blocks := transformBlocks(img)
	if len(blocks) == 0 {
		return 0
	}
	clip := findClipping(img.Pix)
	sigma := quietLevel(slices.Clone(blocks), 0)
	// What is quiet, and how much clipping has removed, depend on σ itself.
	for round, previous := 0, 0.0; round < 12 && sigma > 0 && math.Abs(sigma-previous) > sigma/1000; round++ {
		previous, sigma = sigma, quietLevel(clip.restore(blocks, sigma), sigma)
	}
	return sigma
}

// restore returns the blocks that clipping has touched least, scaled as if it had not.
func (c clipping) restore(blocks []block, sigma float64) []block {
	const enough = 0.8
	table := c.table(sigma)
	shares := make([]float64, len(blocks)) // of the noise's variance that is left
	for i, b := range blocks {
		_, variance := table.lookUp(b.mean)
		shares[i] = variance / (sigma * sigma)
	}
	least := min(enough, slices.Sorted(slices.Values(shares))[len(shares)/2])
	restored := make([]block, 0, len(blocks))
	for i, b := range blocks {
		if shares[i] >= least {
			b.coarse /= shares[i]
			for band := range b.fine {
				b.fine[band] /= shares[i]
			}
			restored = append(restored, b)
		}
	}
	return restored
}

// quietLevel measures the blocks whose coarse part could be noise of a given σ, or else the quietest few.
// A wide band is precise and a narrow one holds less of the picture, which can only add: it takes the lowest.
func quietLevel(blocks []block, sigma float64) float64 {
	const fewest, slack = 200, 1.2
	byCoarse := func(a, b block) int { return cmp.Compare(a.coarse, b.coarse) }
	slices.SortFunc(blocks, byCoarse)
	quiet, _ := slices.BinarySearchFunc(blocks, block{coarse: slack * sigma * sigma}, byCoarse)
	blocks = blocks[:min(len(blocks), max(fewest, quiet))]
	var sums [len(bandStarts)]float64
	for _, b := range blocks {
		for band, energy := range b.fine {
			sums[band] += energy
		}
	}
	return math.Sqrt(slices.Min(sums[:]) / float64(len(blocks)))
}

// transformBlocks takes blocks on a grid. It leaves out those with a constant
// edge, which reach into a frame or a mask that holds no noise.
func transformBlocks(img Image) []block {
	const maxBlocks = 1 << 15
	w := window{min(side, img.Height), min(side, img.Width)}
	if min(w.height, w.width) < 2 {
		return nil
	}
	basis, starts := frequencies(w)
	step := int(math.Ceil(math.Sqrt(float64(len(img.Pix)) / maxBlocks)))
	var blocks []block
	patch, spectrum := make([]float32, w.area()), make([]float32, w.area()-1)
	for y := 0; y+w.height <= img.Height; y += step {
		for x := 0; x+w.width <= img.Width; x += step {
			for c := range img.Channels {
				for i := range patch {
					patch[i] = img.Pix[((y+i/w.width)*img.Width+x+i%w.width)*img.Channels+c]
				}
				if hasConstantEdge(patch, w) {
					continue
				}
				b := block{mean: float64(center(patch))}
				for k := range spectrum {
					spectrum[k] = blas.Dot(patch, basis[k*len(patch):][:len(patch)])
				}
				b.coarse = meanSquare(spectrum[:starts[0]])
				for band, start := range starts {
					b.fine[band] = meanSquare(spectrum[start:])
				}
				blocks = append(blocks, b)
			}
		}
	}
	return blocks
}

func hasConstantEdge(patch []float32, w window) bool {
	constant := func(first, step, n int) bool {
		for i := range n {
			if patch[first+i*step] != patch[first] {
				return false
			}
		}
		return true
	}
	return constant(0, 1, w.width) || constant(w.area()-w.width, 1, w.width) ||
		constant(0, w.width, w.height) || constant(w.width-1, w.width, w.height)
}

func meanSquare(values []float32) float64 { return blas.SumSquares(values) / float64(len(values)) }

// frequencies is the orthonormal DCT less its flat row, by rising frequency, and the row at which each band starts.
func frequencies(w window) (basis []float32, starts [len(bandStarts)]int) {
	wave := func(k, i, n int) float64 {
		return math.Sqrt(float64(min(k+1, 2))/float64(n)) * math.Cos(math.Pi*float64(k)*(float64(i)+0.5)/float64(n))
	}
	top := w.height + w.width - 2
	for diagonal := 1; diagonal <= top; diagonal++ {
		for u := max(0, diagonal-w.width+1); u <= min(diagonal, w.height-1); u++ {
			for i := range w.area() {
				basis = append(basis, float32(wave(u, i/w.width, w.height)*wave(diagonal-u, i%w.width, w.width)))
			}
		}
		for band, share := range bandStarts {
			if float64(diagonal) < share*float64(top) {
				starts[band] = len(basis) / w.area()
			}
		}
	}
	return basis, starts
}
