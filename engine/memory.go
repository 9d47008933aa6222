package engine

import (
	"cmp"
	"math"

	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/pass"
)

func (c Coding) numberBytes() int {
	if c.Precision == "f32" {
		return 4
	}
	return 8
}

// FixedBytes is about the memory that a rank needs however few its samples are:
// the Gram matrix, the copies of the atoms that training keeps, and each thread's scratch.
func (c Coding) FixedBytes(atoms, dim, threads int) int64 {
	K, n := int64(atoms), int64(dim)
	depth := int64(min(cmp.Or(c.Sparsity, atoms), dim))
	perThread := coder.BlockRows*(K+n) + 2*depth*(K+depth) + 2*pass.PieceRows*n
	bytes := int64(c.numberBytes())*(K*(K+2*n)+int64(threads)*perThread) + 4*8*K*n
	if cmp.Or(c.Coder, "omp") == "omp" {
		bytes += 2 * K * K // the coarse Gram matrix, which only a small dictionary does without
	}
	return bytes
}

// BytesPerSample is the working memory that resolved settings need for each sample
// of a batch, all of it taken through Site.Allocate. For the lasso it is an estimate.
func (s Settings) BytesPerSample(dim int) int64 {
	if s.descends() {
		return 0
	}
	number, nonZeros := float64(s.numberBytes()), s.typicalSparsity(dim)
	// The residual, the copies of it in a block's E, and the code by sample and by atom.
	copies := 1 + min(nonZeros, float64(s.blockAtoms()))
	return int64(math.Ceil(copies*float64(dim)*number + nonZeros*(12+2*number) + 12))
}
