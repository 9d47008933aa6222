package denoise

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
)

// noisy is planes, and how their noise departs from white noise of σ = 1.
type noisy struct {
	planes
	spectra []spectrum // of each plane, or nil
	field   field
	// blotchy noise looks like the picture, and the first estimate keeps more of it.
	blotchy bool
}

func (n noisy) slice(first, count int) noisy {
	if n.planes = n.planes.slice(first, count); n.spectra != nil {
		n.spectra = n.spectra[first:][:count]
	}
	return n
}

// A whitening makes the noise of a patch white, or gives it its spectrum back. It scales each plane's DCT,
// so a patch without a mean stays so. It is empty for noise that is white already.
type whitening []struct{ forward, back *squareMatrix[float32] }

// newWhitening takes no frequency to have less than a share of the strongest one's noise.
func newWhitening(spectra []spectrum, window geometry.Size, floor float32) whitening {
	w, n := make(whitening, len(spectra)), window.Cells()
	if len(w) == 0 {
		return nil
	}
	dct, pixel := newDCT(window), make([]float32, n)
	var waves []float32 // a row for each pixel
	for i := range n {
		clear(pixel)
		pixel[i] = 1
		waves = append(waves, dct.apply(pixel)...)
	}
	for plane, s := range spectra {
		variances := s.variances(window)
		least := floor * slices.Max(variances)
		matrix := func(exponent float64) *squareMatrix[float32] {
			scaled, product := slices.Clone(waves), make([]float32, n*n)
			for k, v := range variances {
				factor := float32(math.Pow(float64(max(v, least)), exponent))
				for i := range n {
					scaled[i*n+k] *= factor
				}
			}
			blas.Correlate(product, scaled, waves, n)
			return newSquareMatrix(product, n)
		}
		w[plane].forward, w[plane].back = matrix(-0.5), matrix(0.5)
	}
	return w
}

// apply works in place on patches of one plane after another. The scratch has the length of one plane's.
func (w whitening) apply(patches, scratch []float32, back bool) {
	area := len(scratch)
	for i := 0; len(w) > 0 && i*area < len(patches); i++ {
		matrix, patch := w[i%len(w)].forward, patches[i*area:][:area]
		if back {
			matrix = w[i%len(w)].back
		}
		copy(scratch, patch)
		matrix.apply(patch, scratch)
	}
}

// plane is the whitening of one plane alone.
func (w whitening) plane(i int) whitening {
	if w == nil {
		return nil
	}
	return w[i : i+1]
}

// atoms returns a dictionary for whitened patches, or one made from it for the patches as they were.
func (w whitening) atoms(D engine.Matrix, back bool) engine.Matrix {
	if w == nil {
		return D
	}
	values := cast.Slice(make([]float32, len(D.Data)), D.Data)
	w.apply(values, make([]float32, D.Cols/len(w)), back)
	for atom := range slices.Chunk(values, D.Cols) {
		blas.Scale(float32(1/math.Sqrt(blas.SumSquares(atom))), atom, atom)
	}
	D.Data = cast.Slice(make([]float64, len(values)), values)
	return D
}
