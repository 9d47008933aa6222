package denoise

import (
	"context"
	"errors"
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

func maxAtoms(dim int) int { return max(1, dim*3/4) }

// codeAndAverage sets estimate to the mean of the patches' sparse approximations.
func (o Options) codeAndAverage(ctx context.Context, estimate, noisy planes) error {
	w := window{o.PatchShape[0], o.PatchShape[1]}
	var D engine.Matrix
	var err error
	if o.Dictionary.Rows == 0 {
		D, err = o.learn(ctx, noisy, w)
	} else {
		D, err = adapt(o.Dictionary, o.PatchShape)
	}
	if err != nil {
		return err
	}
	dictionary := coder.NewDictionary[float32](D.Rows, D.Cols)
	dictionary.Set(D.Data)
	if D.Cols == w.area()*noisy.count {
		return o.code(ctx, newCanvas(estimate, w), noisy, dictionary)
	}
	for i := range noisy.count { // gray atoms serve each plane of a colour image
		if err := o.code(ctx, newCanvas(estimate.plane(i), w), noisy.plane(i), dictionary); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) code(ctx context.Context, c *canvas, noisy planes, dictionary *coder.Dictionary[float32]) error {
	area := c.window.area()
	dim := area * noisy.count
	settings := coder.Settings{Method: coder.ORMP, Sparsity: maxAtoms(dim), MaxError: noiseBound(dim)}
	return c.paint(ctx, o, "coding tiles", tiling{size: 32}, func() func([]int) {
		pursuit := coder.New(dictionary, settings)
		var codes coder.Codes[float32]
		Y, means, residual := make([]float32, coder.BlockRows*dim), make([]float32, coder.BlockRows*noisy.count), make([]float32, dim)
		return func(tile []int) {
			for corners := range slices.Chunk(tile, coder.BlockRows) {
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
					blas.Axpy(-float32(min(1, settings.MaxError/math.Sqrt(left))), residual, y)
					for plane, level := range means[i*noisy.count:][:noisy.count] {
						raise(y[plane*area:][:area], level)
					}
					c.add(corner, y, 1) // more weight for sparser codes lost 0.1 dB
				}
			}
		}
	})
}

// adapt rewrites atoms, stored by row, column and channel, as patches of planes
// less their means. An atom that was nothing but means is dropped.
func adapt(given engine.Matrix, shape [3]int) (engine.Matrix, error) {
	D := engine.Matrix{Cols: given.Cols}
	atom := Image{shape[0], shape[1], shape[2], make([]float32, given.Cols)}
	for values := range slices.Chunk(given.Data, given.Cols) {
		norm := math.Sqrt(blas.SumSquares(values))
		for i, v := range values {
			atom.Pix[i] = float32(v / norm)
		}
		patch := scale{unit: 1}.toPlanes(atom, atom.Channels == 1)
		for i := range patch.count {
			center(patch.plane(i).pix)
		}
		if blas.SumSquares(patch.pix) > 1e-6 {
			for _, v := range patch.pix {
				D.Data = append(D.Data, float64(v))
			}
			D.Rows++
		}
	}
	if D.Rows == 0 {
		return D, errors.New("every atom of the dictionary is flat")
	}
	return D, nil
}
