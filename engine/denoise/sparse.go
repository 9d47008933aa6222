package denoise

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/internal/coder"
)

// noiseBound is the residual norm at which coding stops: one that pure noise exceeds
// in a tenth of the patches. At dim 64 it is 1.1·√dim. Elad and Aharon's 1.15
// smooths textures more, and loses more to an overestimate of σ.
func noiseBound(dim int) float64 { return math.Sqrt(float64(dim)) + 0.8 }

// codeAndAverage sets estimate to the mean of the patches' sparse approximations in D.
// Atoms of one plane serve each of several.
func (s Settings) codeAndAverage(ctx context.Context, estimate, given planes, D engine.Matrix) (err error) {
	settings := coder.Settings{Method: coder.ORMP, Sparsity: max(1, D.Cols*3/4), MaxError: noiseBound(D.Cols), Masked: s.Inpaint}
	dictionary := coder.New[float32](settings, D.Rows, D.Cols)
	err = dictionary.SetAtoms(D.Data, 1, nil)
	for first, count := 0, D.Cols/s.Patch.Cells(); first < given.count && err == nil; first += count {
		c, part := newCanvas(estimate.slice(first, count), s.Patch), given.slice(first, count)
		if !s.Inpaint {
			err = s.code(ctx, c, part, dictionary)
			continue
		}
		smooth := part.clone()
		smooth.fillSmoothly()
		err = s.codeKnown(ctx, c, part, smooth, dictionary, settings)
		keepKnown(c.sum, part)
	}
	return err
}

func (s Settings) code(ctx context.Context, c *canvas, noisy planes, dictionary coder.Dictionary[float32]) error {
	area := c.window.Cells()
	dim := area * noisy.count
	return c.paint(ctx, s, "coding", s.recipe().coding, func() func([]int) {
		pursuit := dictionary.NewCoder()
		var codes coder.Codes[float32]
		Y, means, residual := make([]float32, coder.BlockRows*dim), make([]float32, coder.BlockRows*noisy.count), make([]float32, dim)
		return func(zone []int) {
			for corners := range slices.Chunk(zone, coder.BlockRows) {
				for i, corner := range corners {
					noisy.cut(Y[i*dim:], c.window, corner)
				}
				for i := range len(corners) * noisy.count {
					means[i] = center(Y[i*area:][:area])
				}
				pursuit.Code(Y[:len(corners)*dim], &codes)
				for i, corner := range corners {
					y, from, to := Y[i*dim:][:dim], codes.Start[i], codes.Start[i+1]
					left := blas.Residual(residual, y, dictionary.Atoms(), codes.Index[from:to], codes.Value[from:to])
					// Where the atoms fall short, no more is taken away than could be noise.
					blas.Axpy(-float32(min(1, noiseBound(dim)/math.Sqrt(left))), residual, y)
					for plane, level := range means[i*noisy.count:][:noisy.count] {
						raise(y[plane*area:][:area], level)
					}
					c.add(corner, y, 1) // more weight for sparser codes lost 0.1 dB
				}
			}
		}
	})
}
