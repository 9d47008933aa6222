package engine

import (
	"cmp"
	"math"

	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/pass"
)

// NumberBytes is the size of a number in the Precision.
func (c Coding) NumberBytes() int {
	if c.Precision == "f32" {
		return 4
	}
	return 8
}

// FixedBytes is about the memory that coding needs however few the samples are: the atoms,
// what the coder makes of them, and each thread's scratch. Training keeps several more copies of the atoms.
func (c Coding) FixedBytes(atoms, dim, threads int) int64 {
	c.Coder = cmp.Or(c.Coder, c.usualCoder("omp", atoms, dim))
	coding := coder.New[float64](c.forCoder(atoms, dim), atoms, dim).Bytes
	if c.Precision == "f32" {
		coding = coder.New[float32](c.forCoder(atoms, dim), atoms, dim).Bytes
	}
	pieces := pass.Slots(threads, dim) * pass.PieceRows * dim * c.NumberBytes()
	return 8*int64(atoms)*int64(dim) + coding(threads) + int64(pieces)
}

// GroupBytes is the memory in which the default rule holds residuals and codes until it adds them to its sums.
func (s Settings) GroupBytes(dim int) int64 {
	const entryBytes = 80 // in the codes, and sorted by part and by atom
	return int64(float64((pass.Group(s.Atoms, dim)-1)*pass.PieceRows) * (float64(dim*s.NumberBytes()) + entryBytes*s.typicalSparsity(dim)))
}

// BytesPerSample is the working memory that resolved settings need for each sample
// of a batch, all of it taken through Site.Allocate. For the lasso it is an estimate.
func (s Settings) BytesPerSample(dim int) int64 {
	if s.Descends() {
		return 0
	}
	number, nonZeros := float64(s.NumberBytes()), s.typicalSparsity(dim)
	// The residual, the copies of it in a block's E, and the code by sample and by atom.
	copies := 1 + min(nonZeros, float64(s.BlockAtoms()))
	return int64(math.Ceil(copies*float64(dim)*number + nonZeros*(12+2*number) + 12))
}
