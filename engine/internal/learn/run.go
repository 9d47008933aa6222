// Package learn is one rank's part in learning a dictionary. [Run.Step] is an iteration.
// Each rule that updates the atoms has a file: algorithm1.go and descent.go.
package learn

import (
	"context"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/pass"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/samples"
)

// The values of Plan.Batch and Plan.PowerIters that are not counts, as in package engine.
const all, growing, converge = -1, -2, -1

// The kinds of work, as in package engine.
const otherPhase, codingPhase, updatePhase, readingPhase = 0, 1, 2, 3

// A Plan is engine.Settings and engine.Site, resolved. Their fields are explained there.
type Plan struct {
	Schedule
	Coder                                      coder.Settings
	Steps                                      samples.Steps
	Iters, Block, PowerIters, ConsensusIters   int
	Tol, MeanSparsity                          float64
	Consensus                                  string
	Seed                                       uint64
	Replace, PositiveAtoms, KeepSamples, Holes bool
	// MeasureNonZeros says that the settings leave NonZeros to the data.
	MeasureNonZeros bool
	// Fast averages the atoms. Descent chooses that rule over Algorithm 1, whose power
	// steps start at q_init only with FromQInit.
	Fast, Descent, FromQInit bool

	// The first dictionary is Resume's. Else it begins with Start, and goes on with samples or with random atoms.
	Resume      map[string][]float64
	Start       dense.Matrix
	QInit, DRef []float64
	FromSamples bool

	Group    *consensus.Group
	Threads  int
	Allocate func(bytes int64) ([]byte, error)
	Phase    func(int)
	Observe  func(atom int, rows []int64, E dense.Matrix)
}

func (p *Plan) exact() bool { return p.Consensus == "exact" }

// A Run is a run in the precision T.
type Run[T blas.Float] struct {
	Plan
	corpus
	pass *pass.Pass[T]
	sums *pass.Sums
	// stale says that the atoms have changed since the pass was given them.
	stale bool
	// withheld marks, with KeepSamples, the atoms for which this rank keeps its sums to itself.
	withheld []bool

	// The rest is the state. Counts are float64 so that they can be part of it.
	atoms     dense.Matrix
	rule      rule
	average   dense.Matrix
	usage     []float64
	memory    atomMemory
	rmse      float64 // of the last batch, over the root of peak
	iteration float64
	work      float64 // the expected samples of all iterations so far
	// threshold, for MeanSparsity, is a share of peak.
	threshold  float64
	objectives []float64 // of the iterations so far
}

// New prepares a run on the corpus made of the ranks' data in rank order. The dictionary is one for the plan's Coder.
func New[T blas.Float](ctx context.Context, data dense.Source, d coder.Dictionary[T], plan Plan) (r *Run[T], err error) {
	atoms, dim := plan.Atoms, data.Dim()
	r = &Run[T]{
		Plan: plan, pass: pass.New(d, plan.Coder, plan.Steps, dim, plan.Threads), sums: pass.NewSums(atoms), stale: true,
		atoms: dense.New(atoms, dim), usage: make([]float64, atoms), memory: atomMemory{make([]float64, atoms), make([]float64, atoms)},
		withheld: make([]bool, atoms), threshold: pass.FirstThreshold,
	}
	r.sums.Lambda, r.sums.Lambda2 = r.Coder.Lambda, r.Coder.Lambda2
	if r.samples, err = r.pass.Join(data, r.Group); err != nil {
		return nil, err
	}
	if r.Descent {
		r.rule = newDescent(r)
	} else {
		r.rule = newAlgorithm1(r)
	}

	r.Phase(readingPhase)
	defer r.Phase(otherPhase)
	if err := r.openCorpus(ctx); err != nil {
		return nil, err
	}
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	if err := r.moveWindow(ctx, r.work); err != nil || r.wholeCorpus() {
		return r, err
	}
	err = r.Group.SumIntegers(r.sums.Window[:])
	r.census = *r.sums.Window
	return r, err
}

// Usage is the share of the corpus's samples that used each atom in the last iteration.
func (r *Run[T]) Usage() []float64 { return r.usage }

// eachAtom spreads work on the atoms from lo up to hi over the threads.
func (r *Run[T]) eachAtom(lo, hi int, work func(thread, k int)) {
	const task = 4
	parallel.Do(r.Threads, (hi-lo+task-1)/task, func(thread, i int) {
		for k := lo + i*task; k < min(hi, lo+(i+1)*task); k++ {
			work(thread, k)
		}
	})
}

// useAtoms gives the pass the atoms as they are now.
func (r *Run[T]) useAtoms() error {
	if !r.stale {
		return nil
	}
	r.stale = false
	return r.setAtoms(r.atoms)
}

func (r *Run[T]) setAtoms(D dense.Matrix) error {
	group := r.Group
	// Without exact consensus the ranks' atoms differ, and sites that keep their samples may be far apart.
	if !r.exact() || r.KeepSamples {
		group = nil
	}
	return r.pass.Dictionary.SetAtoms(D.Data, r.Threads, group)
}
