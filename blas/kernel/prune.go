package kernel

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// Promise is about how far atom k would lower the energy of an order-recursive pursuit that has been run. It leaves the last atom taken out of account.
func (p *Pursuit[T]) Promise(k int) T {
	c := max(Strength(p.c[k], onlyPositive(p.signs)), 0)
	if promise := c * c / max(p.distance[k], p.minPivot); promise > 0 {
		return promise
	}
	return 0
}

// A Pruner is backward elimination. With H the inverse of the Gram matrix of a code's atoms, the loss of atom j
// raises the squared residual by x[j]² / H[j][j], and moves the others along H[j]. H is never formed: it is
// Σₛ weight[s]·rows[s]ᵀ·rows[s], first over the rows of L⁻¹, and then over one more for each atom that has left.
type Pruner[T blas.Float] struct {
	rows, weight, factors, diagonal []T
	counting                        []int32
}

// Prune takes a least-squares code x on p's atoms, and drops the atom that is missed least until at most size are left,
// and none that p's signs forbid. It leaves the least-squares code on those, with zeros for the others.
func (e *Pruner[T]) Prune(p *Pursuit[T], x []T, size int) {
	// blas.Residual is fastest on whole strips of eight vectors, whose sums do not wait for each other.
	strip := 8 * vectorBytes / sizeOf[T]()
	n, width := p.size, (p.size+strip-1)/strip*strip
	e.rows, e.weight, e.factors = dense.Sized(e.rows, 2*n*width), append(e.weight[:0], p.inverse[:n]...), dense.Sized(e.factors, 2*n)
	e.diagonal = dense.Sized(e.diagonal, n)
	for len(e.counting) < 2*n {
		e.counting = append(e.counting, int32(len(e.counting)))
	}
	diagonal := e.diagonal
	for s, weight := range e.weight {
		row := e.rows[s*width:][:width]
		clear(row)
		row[s], diagonal[s] = 1, 0
		blas.Residual(row, row, e.rows, e.counting[:s], p.lower[s*p.stride:][:s])
		for j, v := range row[:s+1] {
			diagonal[j] += weight * v * v
		}
	}
	for positive := onlyPositive(p.signs); len(e.weight) < 2*n; {
		leaving, least := -1, T(math.Inf(1))
		for j, h := range diagonal {
			if loss := x[j] * x[j]; h > 0 && loss != 0 {
				if positive && x[j] < 0 {
					loss = -loss
				}
				if loss < least*h {
					leaving, least = j, loss/h
				}
			}
		}
		count := len(e.weight)
		if leaving < 0 || 2*n-count <= size && least >= 0 {
			return
		}
		for s, weight := range e.weight {
			e.factors[s] = -weight * e.rows[s*width+leaving]
		}
		row := e.rows[count*width:][:width]
		clear(row)
		blas.Residual(row, row, e.rows, e.counting[:count], e.factors[:count])
		weight, step := -1/row[leaving], x[leaving]/row[leaving]
		for j, v := range row[:n] {
			if x[j] != 0 {
				x[j], diagonal[j] = x[j]-step*v, diagonal[j]+weight*v*v
			}
		}
		x[leaving], e.weight = 0, append(e.weight, weight)
	}
}
