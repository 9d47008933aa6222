package denoise

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/samples"
)

// maskedLimits stop the coding of a patch with so many known values before it fits them too closely.
func maskedLimits(known float64) (atoms int, maxError float64) {
	return max(1, int(known/3)), 3 * math.Sqrt(known)
}

// codeKnown averages the patches' sparse fits to their known pixels. A patch's mean is
// taken from the smooth fill, which also stands in where too little is known to fit.
func (s Settings) codeKnown(ctx context.Context, c *canvas, known, smooth planes, dictionary coder.Dictionary[float32], settings coder.Settings) error {
	area, zones := c.window.Cells(), s.recipe().coding
	dim := area * known.count
	return c.paint(ctx, s, "coding", zones, func() func([]int) {
		pursuit, settings := dictionary.NewCoder(), settings
		var codes coder.Codes[float32]
		y, guess, fit := make([]float32, dim), make([]float32, dim), make([]float32, dim)
		return func(zone []int) {
			for _, corner := range zone {
				known.cut(y, c.window, corner)
				smooth.cut(guess, c.window, corner)
				_, cells := samples.Present(y)
				share := float64(cells) / float64(dim)
				if share == 1 || share < 0.05 {
					c.add(corner, guess, 1e-4)
					continue
				}
				copy(fit, guess)
				for plane := range slices.Chunk(fit, area) {
					fill(plane, float32(mean(plane)))
				}
				blas.Axpy(-1, fit, y)
				settings.Sparsity, settings.MaxError = maskedLimits(share * float64(dim))
				pursuit.Adjust(settings)
				pursuit.Code(y, &codes)
				blas.Scale(-1, codes.Value, codes.Value)
				blas.Residual(fit, fit, dictionary.Atoms(), codes.Index, codes.Value)
				// A fit that strays far from the smooth fill has taken an atom whose bulk lies in the holes.
				blas.Axpy(-1, fit, guess)
				strays := blas.SumSquares(guess) / (float64(dim) * (1 - share) * typicalStep * typicalStep)
				trust := max(share/(1+strays), 1e-10)
				c.add(corner, fit, float32(trust*trust))
			}
		}
	})
}
