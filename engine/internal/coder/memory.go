package coder

import (
	"unsafe"

	"example.com/cksvd/blas/kernel"
)

// Bytes is a guess for the lasso, since memory is touched only as far as the codes reach.
func (d *gramDictionary[T]) Bytes(coders int) int64 {
	s, number := d.settings, int(unsafe.Sizeof(T(0)))
	K, n, size := int64(d.atoms), int64(d.dim), int64(number)
	dictionary := size * K * (K + 3*n)
	depth := min(K, n, int64(s.Sparsity))
	if s.Method == Lasso {
		depth = min(K, 8+n/2)
	}
	block := int64(d.blockRows())
	coder := size*block*(K+n) + size*depth*(K+depth)
	if s.Method == OMP && !s.Positive && kernel.ScreeningPays(d.atoms*number, s.Sparsity) {
		dictionary += 2 * K * K
	}
	if s.maySweep() && s.Solver == Auto && d.longPath() > 0 {
		coder += d.sweepsBytes()
	}
	if s.Masked {
		dictionary += 2 * size * K * n
	}
	return dictionary + int64(coders)*coder
}
