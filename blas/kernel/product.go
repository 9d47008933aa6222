package kernel

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// A product's bits must not depend on where a row lies in its block, nor on the block's size.
// OpenBLAS's do: its Haswell kernel sums the rows of one tile in different orders. So the coders
// have a product of their own, which also packs the atoms once and not in every call.

const (
	// depthBytes of a row are summed before the sums go back to memory.
	depthBytes = 1 << 10
	// panelsAtOnce stay in the second-level cache while a block's rows go by.
	panelsAtOnce = 16
)

// Packed holds atoms for Correlate. Each stretch of depthBytes is cut
// into panels of a cache line of atoms, and each panel is transposed.
type Packed[T blas.Float] struct {
	width, dim int
	numbers    []T
}

// NewPacked returns a Width of zero atoms.
func NewPacked[T blas.Float](width, dim int) *Packed[T] {
	return &Packed[T]{width: width, dim: dim, numbers: dense.Aligned[T](width * dim)}
}

// Recycle gives up its memory.
func (p *Packed[T]) Recycle() {
	dense.Recycle(p.numbers)
	p.numbers = nil
}

// Set replaces the atoms from first on with rows. Both first and their number are Widths.
func (p *Packed[T]) Set(first int, rows []T) {
	line, deepest := Width[T](1), depthBytes/sizeOf[T]()
	for k := 0; k*p.dim < len(rows); k += line {
		for at := 0; at < p.dim; at += deepest {
			depth := min(deepest, p.dim-at)
			Transpose(p.numbers[at*p.width+(first+k)*depth:], line, rows[k*p.dim+at:], p.dim, line, depth)
		}
	}
}

// Correlate sets C[i·stride + k − from] to the inner product of row i of A with atom k,
// for from ≤ k < to, which are Widths.
func (p *Packed[T]) Correlate(C []T, stride int, A []T, from, to int) {
	p.correlate(C, stride, A, from, to, false)
}

// Add is Correlate that adds to C.
func (p *Packed[T]) Add(C []T, stride int, A []T, from, to int) {
	p.correlate(C, stride, A, from, to, true)
}

func (p *Packed[T]) correlate(C []T, stride int, A []T, from, to int, add bool) {
	if len(A) == 0 {
		return
	}
	rows, multiply := len(A)/p.dim, tier[T]().multiply
	if from != Width[T](from) || to != Width[T](to) || to > p.width || len(C) < (rows-1)*stride+to-from {
		panic("kernel: a product does not fit")
	}
	line, deepest := Width[T](1), depthBytes/sizeOf[T]()
	for k := from; k < to; k += panelsAtOnce * line {
		for at := 0; at < p.dim; at += deepest {
			depth := min(deepest, p.dim-at)
			multiply(C[k-from:], stride, A[at:], p.dim, rows, p.numbers[at*p.width+k*depth:], min(panelsAtOnce, (to-k)/line), depth, add || at > 0)
		}
	}
}

// Transpose sets to[j·toStride + i] = from[i·fromStride + j], for i below rows and j below columns.
func Transpose[T blas.Float](to []T, toStride int, from []T, fromStride, rows, columns int) {
	_, _ = to[(columns-1)*toStride+rows-1], from[(rows-1)*fromStride+columns-1]
	lanes := vectorBytes / sizeOf[T]()
	m, n := rows-rows%lanes, columns-columns%lanes
	tier[T]().transpose(to, toStride, from, fromStride, m, n)
	if m < rows {
		plainTranspose(to[m:], toStride, from[m*fromStride:], fromStride, rows-m, n)
	}
	if n < columns {
		plainTranspose(to[n*toStride:], toStride, from[n:], fromStride, rows, columns-n)
	}
}

func plainTranspose[T blas.Float](to []T, toStride int, from []T, fromStride, rows, columns int) {
	for i := range rows {
		for j, v := range from[i*fromStride:][:columns] {
			to[j*toStride+i] = v
		}
	}
}
