package denoise

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/internal/coder"
)

// noiseBound is the residual norm at which coding stops: one that pure noise exceeds
// in a tenth of the patches. At dim 64 it is 1.1·√dim. Elad and Aharon's 1.15
// smooths textures more, and loses more to an overestimate of σ.
func noiseBound(dim int) float64 { return math.Sqrt(float64(dim)) + 0.8 }

// codingFloor is the least noise that coding assumes at any frequency, as a share of the most. Below it, atoms
// would be spent on detail that is too faint to matter.
const codingFloor = 0.03

// codingWhitening allows for the frequencies that have less noise than the floor, so that noiseBound holds.
func codingWhitening(spectra []spectrum, window geometry.Size) whitening {
	const leastScale = 0.8 // lower, the strong frequencies would keep too much noise
	spectra = slices.Clone(spectra)
	for i, s := range spectra {
		variances := s.variances(window)
		least := codingFloor * slices.Max(variances)
		for k, v := range variances {
			variances[k] = min(v/least, 1)
		}
		spectra[i].power = slices.Clone(s.power)
		blas.Scale(float32(max(mean(variances), leastScale)), spectra[i].power, spectra[i].power)
	}
	return newWhitening(spectra, window, codingFloor)
}

// codeAndAverage sets estimate to the mean of the patches' sparse approximations in D.
// Atoms of one plane serve each of several.
func (s Settings) codeAndAverage(ctx context.Context, estimate planes, given noisy, D engine.Matrix) error {
	settings := coder.Settings{Method: coder.ORMP, Sparsity: max(1, D.Cols*3/4), MaxError: noiseBound(D.Cols), Masked: s.Inpaint}
	if !s.Inpaint { // the time grows with the square, and so slight a noise leaves little to gain
		settings.Sparsity = min(settings.Sparsity, max(48, D.Cols/3))
	}
	dictionary := coder.New[float32](settings, D.Rows, D.Cols)
	for first, count := 0, D.Cols/s.Patch.Cells(); first < given.count; first += count {
		c, part := newCanvas(estimate.slice(first, count), s.Patch), given.slice(first, count)
		w := codingWhitening(part.spectra, s.Patch)
		var err error
		if first == 0 || w != nil {
			err = dictionary.SetAtoms(w.atoms(D, false).Data, 1, nil)
		}
		if err == nil && s.Inpaint {
			smooth := part.clone()
			smooth.fillSmoothly()
			err = s.codeKnown(ctx, c, part.planes, smooth, dictionary, settings)
			keepKnown(c.sum, part.planes)
		} else if err == nil {
			err = s.code(ctx, c, part, w, dictionary)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// code takes one patch in five of an image first. Where those need long codes the noise is slight beside
// the detail, and the others would cost much and add little.
func (s Settings) code(ctx context.Context, c *canvas, given noisy, w whitening, dictionary coder.Dictionary[float32]) error {
	first, corners, long := everyCorner, given.size.Corners(c.window), min(c.window.Cells()*given.count/3, 24)
	if s.Patch.Axes() == 2 {
		first = oneIn(5, 0).covering(c.window)
	}
	return c.paint(ctx, s, "coding", s.recipe().coding, func() func([]int) {
		code := newPatchCoder(c, given, w, dictionary)
		var some, rest []int
		return func(zone []int) {
			some, rest = some[:0], rest[:0]
			var at [3]int
			for i, corner := range zone {
				if at[2]++; i == 0 || corner != zone[i-1]+1 || at[2] == given.size[2] {
					at = given.size.Place(corner)
				}
				if first.takes(at, corners) {
					some = append(some, corner)
				} else {
					rest = append(rest, corner)
				}
			}
			if code(some) <= long*len(some) {
				code(rest)
			}
		}
	})
}

// newPatchCoder returns a function that adds the approximations of some patches to the canvas, and counts their atoms.
func newPatchCoder(c *canvas, given noisy, w whitening, dictionary coder.Dictionary[float32]) func(corners []int) int {
	area := c.window.Cells()
	dim, pursuit := area*given.count, dictionary.NewCoder()
	var codes coder.Codes[float32]
	Y, means, residual := make([]float32, coder.BlockRows*dim), make([]float32, coder.BlockRows*given.count), make([]float32, dim)
	sigmas := make([]float32, coder.BlockRows)
	return func(all []int) (atoms int) {
		for corners := range slices.Chunk(all, coder.BlockRows) {
			for i, corner := range corners {
				y := Y[i*dim:][:dim]
				given.cut(y, c.window, corner)
				for plane := range given.count {
					means[i*given.count+plane] = center(y[plane*area:][:area])
				}
				if sigmas[i] = given.field.at(corner, c.window); sigmas[i] != 1 {
					blas.Scale(1/sigmas[i], y, y)
				}
			}
			w.apply(Y[:len(corners)*dim], residual[:area], false)
			pursuit.Code(Y[:len(corners)*dim], &codes)
			for i, corner := range corners {
				y, from, to := Y[i*dim:][:dim], codes.Start[i], codes.Start[i+1]
				left := blas.Residual(residual, y, dictionary.Atoms(), codes.Index[from:to], codes.Value[from:to])
				// Where the atoms fall short, no more is taken away than could be noise.
				blas.Axpy(-float32(min(1, noiseBound(dim)/math.Sqrt(left))), residual, y)
				if w.apply(y, residual[:area], true); sigmas[i] != 1 {
					blas.Scale(sigmas[i], y, y)
				}
				for plane, level := range means[i*given.count:][:given.count] {
					raise(y[plane*area:][:area], level)
				}
				c.add(corner, y, 1) // more weight for sparser codes lost 0.1 dB
				atoms += int(to - from)
			}
		}
		return atoms
	}
}
