package coder

import "example.com/cksvd/blas/kernel"

// Bytes is about the memory that a Dictionary and each of its Coders come to use, with numbers
// of the given size. For the lasso it is a guess, since memory is touched only as far as the codes reach.
func (s Settings) Bytes(atoms, dim, number int) (dictionary, coder int64) {
	K, n, size := int64(atoms), int64(dim), int64(number)
	dictionary = size * K * (K + 3*n)
	depth := min(K, n, int64(s.Sparsity))
	if s.Method == Lasso {
		depth = min(K, 8+n/2)
	}
	block := int64(blockRows(atoms, dim, number))
	rows := size * depth * (K + depth)
	coder = size*block*(K+n) + rows
	switch {
	case s.Method == Lasso:
		coder += size*block*n + (size+4)*block*depth + 8*depth*depth
	case s.Method == OMP && !s.Positive && kernel.ScreeningPays(atoms*number, s.Sparsity):
		dictionary += 2 * K * K
	}
	if s.Masked {
		dictionary += 2 * size * K * n
	}
	return dictionary, coder
}
