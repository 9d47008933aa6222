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
	x, squares, zeros               []T
	counting                        []int32
	left                            []int
}

// Prune takes a least-squares code x on p's atoms, and drops the atom that is missed least until at most size are left,
// and none that p's signs forbid. It leaves the least-squares code on those, with zeros for the others, and returns how far the squared residual has risen.
func (e *Pruner[T]) Prune(p *Pursuit[T], x []T, size int) (loss T) {
	n, positive := p.size, onlyPositive(p.signs)
	if n <= size && !positive {
		return 0
	}
	e.start(p)
	// The vectors are whole, so that no kernel has a tail.
	whole := Width[T](n)
	e.x, e.left = append(e.x[:0], x...), e.left[:0]
	e.x = append(e.x, e.zeros[:whole-n]...)
	for len(e.left) < n {
		leaving, least := weakest(e.x[:n], e.diagonal[:n], positive)
		if leaving < 0 || n-len(e.left) <= size && least >= 0 {
			break
		}
		for s, weight := range e.weight {
			e.factors[s] = -weight * e.rows[s*len(e.zeros)+leaving]
		}
		row := e.next(e.factors[:len(e.weight)])
		blas.Axpy(-e.x[leaving]/row[leaving], row[:whole], e.x)
		e.add(row[:whole], -1/row[leaving])
		e.left, loss = append(e.left, leaving), loss+abs(least)
		for _, j := range e.left {
			e.x[j], e.diagonal[j] = 0, 0
		}
	}
	copy(x, e.x)
	return loss
}

// start sets the rows of L⁻¹.
func (e *Pruner[T]) start(p *Pursuit[T]) {
	// blas.Residual is fastest on whole strips of eight vectors, whose sums do not wait for each other.
	strip := 8 * vectorBytes / sizeOf[T]()
	n, width := p.size, (p.size+strip-1)/strip*strip
	e.rows, e.factors, e.squares = dense.Sized(e.rows, 2*n*width), dense.Sized(e.factors, 2*n), dense.Sized(e.squares, width)
	e.zeros, e.weight = dense.Sized(e.zeros, width), e.weight[:0]
	e.diagonal = append(e.diagonal[:0], e.zeros...)
	for len(e.counting) < 2*n {
		e.counting = append(e.counting, int32(len(e.counting)))
	}
	for s, weight := range p.inverse[:n] {
		e.zeros[s] = 1
		row := e.next(p.lower[s*p.stride:][:s])
		e.zeros[s] = 0
		e.add(row[:Width[T](s+1)], weight)
	}
}

// next sets the next row to e.zeros less the rows so far, times their factors.
func (e *Pruner[T]) next(factors []T) []T {
	row := e.rows[len(factors)*len(e.zeros):][:len(e.zeros)]
	blas.Residual(row, e.zeros, e.rows, e.counting[:len(factors)], factors)
	return row
}

// add makes that row a term of H.
func (e *Pruner[T]) add(row []T, weight T) {
	e.weight = append(e.weight, weight)
	ScaleEach(e.squares[:len(row)], row, row, 1)
	blas.Axpy(weight, e.squares[:len(row)], e.diagonal[:len(row)])
}

// weakest is the atom with the least loss, or −1. If codes must be positive, that of a negative value counts as negative.
func weakest[T blas.Float](x, diagonal []T, positive bool) (atom int, least T) {
	atom, least = -1, T(math.Inf(1))
	for j, h := range diagonal[:len(x)] {
		loss := x[j] * x[j]
		if positive && x[j] < 0 {
			loss = -loss
		}
		if loss < least*h && h > 0 {
			atom, least = j, loss/h
		}
	}
	return atom, least
}
