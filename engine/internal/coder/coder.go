// Package coder finds sparse codes x with y ≈ x·D, for samples y and atoms D that are rows.
// The rest of the engine sees only a [Dictionary] and its [Coder]s.
//
// Most methods here start from the correlations of a block of samples with the
// atoms, one product, and go on from the Gram matrix in package kernel.
// Samples are first scaled by a power of two to a norm near 1, and atoms to norm
// 1, so every tolerance is relative and no square overflows.
package coder

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/engine/consensus"
)

// A Dictionary holds atoms in whatever forms its Coders need. None of them may run while it is being set.
type Dictionary[T blas.Float] interface {
	// Bytes is about the memory that it and so many Coders come to use. None is taken until another method is called.
	Bytes(coders int) int64
	// SetAtoms replaces the atoms with the rows of D, which may have any finite norms. Codes fit D as
	// given, and never use a zero atom. A group, whose ranks all give the same D, may share the work.
	// It can fail only then.
	SetAtoms(D []float64, threads int, group *consensus.Group) error
	// Atoms returns those rows in T. They must not be changed.
	Atoms() []T
	// Cosines shows visit, for each atom k from lo up to hi, its cosines with all atoms, a stretch at a time. They last for that
	// call, and calls for different k may overlap. It may pass over those whose square is at most what visit last returned for k.
	Cosines(lo, hi, threads int, visit func(k, first int, cosines []T) (known T))
	// NewCoder returns a Coder that uses whatever atoms there are at the time of each call.
	NewCoder() Coder[T]
}

// A Coder codes samples on one thread, in scratch memory of its own.
type Coder[T blas.Float] interface {
	// Code overwrites out, reusing its storage, with the codes of a block of samples, the rows of Y.
	// A row's code has the same bits whichever rows come with it.
	Code(Y []T, out *Codes[T])
	// Adjust changes when a code stops and what is reported of it. Sparsity may not rise above the Dictionary's.
	Adjust(Settings)
}

// BlockRows is enough samples for a Coder to reach its full speed.
const BlockRows = 256

// FewRows is the most samples that a Brief dictionary is meant for.
const FewRows = 24

// New returns the dictionary of that shape for the settings. It has yet to be given its atoms.
func New[T blas.Float](s Settings, atoms, dim int) Dictionary[T] {
	switch {
	case s.Method == Shortlist:
		return &shortlistDictionary[T]{settings: s, atoms: atoms, dim: dim}
	case s.Sweeps(atoms):
		return &sweptDictionary[T]{unitAtoms: newUnitAtoms[T](atoms, dim), settings: s}
	}
	return newGramDictionary[T](s, atoms, dim)
}

func newGramDictionary[T blas.Float](s Settings, atoms, dim int) *gramDictionary[T] {
	return &gramDictionary[T]{unitAtoms: newUnitAtoms[T](atoms, dim), settings: s}
}
