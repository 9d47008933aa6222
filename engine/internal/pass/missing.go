package pass

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/samples"
)

// clearMissing zeroes the cells of an incomplete sample that are not to be fitted. It
// marks the masked ones in holes, unless that is nil.
func (r *reader[T]) clearMissing(y []T, holes []bool) {
	if r.skips {
		clear(y)
		return
	}
	for i, v := range y {
		if math.IsNaN(float64(v)) {
			if y[i] = 0; holes != nil {
				holes[i] = true
			}
		}
	}
}

// square is the squared norm of the cells that are to be fitted.
func (r *reader[T]) square(y []T) float64 {
	square := blas.SumSquares(y)
	switch {
	case !math.IsNaN(square) || !r.masks && !r.skips:
		return square
	case r.skips:
		return 0
	}
	square, _ = samples.Present(y)
	return square
}

// mendResiduals redoes the residuals and errors of the piece's incomplete samples.
func (r *reader[T]) mendResiduals(p *Piece[T]) {
	p.Holes = p.Holes[:0]
	if r.masks && len(p.Codes.Incomplete) > 0 {
		p.Holes = append(p.Holes, make([]bool, len(p.Rows)*r.dim)...)
	}
	for _, i := range p.Codes.Incomplete {
		var holes []bool
		if r.masks {
			holes = p.Holes[int(i)*r.dim:]
		}
		residual := p.Residuals[int(i)*r.dim:][:r.dim]
		r.clearMissing(residual, holes)
		p.Errors[i] = blas.SumSquares(residual)
	}
}
