package engine

import (
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/learn"
)

// A Source is one rank's samples.
type Source = dense.Source

// A Matrix is Rows × Cols numbers in Data, row after row. It is a [Source].
type Matrix = dense.Matrix

// A Site is what a rank brings to a run besides its samples. Every field is optional.
type Site struct {
	// Group joins the ranks. Nil is a rank alone.
	Group *consensus.Group
	// Threads does not change the result. The default is GOMAXPROCS.
	Threads int
	// FeatureMean, unless nil, is subtracted from each sample before Coding.Center. Normalize then scales it to unit norm.
	FeatureMean []float64
	Normalize   bool
	// Start replaces Settings.Init. If it has fewer atoms than the run, samples make up the rest.
	Start *Start
	// Resume continues from an earlier Trainer's State, on the same corpus and settings.
	Resume State
	// Allocate gives the memory that grows with the batch, aligned to 8 bytes. It
	// must stay valid for the Trainer's life. The default is the heap.
	Allocate func(bytes int64) ([]byte, error)
	// Phase is told when a kind of work begins.
	Phase func(Phase)
	// Observe sees this rank's E for each atom before its power steps, and which of
	// the rank's samples its rows belong to. Settings that store no E never call it.
	Observe func(atom int, rows []int64, E Matrix)
}

// A Start is a given first dictionary. QInit and DRef, the paper's start of the
// power method and reference for signs, are drawn from the seed if nil.
type Start struct {
	D           Matrix
	QInit, DRef []float64
}

// A Phase is a kind of work.
type Phase int

// The phases. Each may include waiting for other ranks.
const (
	PhaseOther Phase = iota
	PhaseCoding
	PhaseUpdate
	// PhaseReading is the first look at samples, which brings them in from disk.
	PhaseReading
)

// An Iteration sums up one Step, over all ranks.
type Iteration = learn.Iteration
