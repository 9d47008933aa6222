// Package learn is one rank's part in learning a dictionary. [Run.Step] is an iteration.
// Each rule that updates the atoms has a file: algorithm1.go and descent.go.
package learn

import (
	"context"
	"errors"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/dense"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/pass"
)

// The values of Plan.Batch and Plan.PowerIters that are not counts, as in package engine.
const all, growing, converge = -1, -2, -1

// The kinds of work, as in package engine.
const otherPhase, codingPhase, updatePhase, readingPhase = 0, 1, 2, 3

// A Plan is engine.Settings and engine.Site, resolved. Their fields are explained there.
type Plan struct {
	Coder                                           coder.Settings
	Atoms, Iters, Block, PowerIters, ConsensusIters int
	Batch                                           int64
	Tol, MeanSparsity                               float64
	Consensus                                       string
	Seed                                            uint64
	Center, Replace                                 bool
	// NonZeros is about how many atoms a sample uses.
	NonZeros float64
	// Fast averages the atoms. Descent chooses that rule over Algorithm 1, whose power
	// steps start at q_init only with FromQInit.
	Fast, Descent, FromQInit bool

	// The first dictionary is Resume's, or Start, or samples with FromSamples, or random.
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
	pass    *pass.Pass[T]
	window  *draw.Window
	samples int64
	// peak is the largest squared norm of a sample: the unit of all squares.
	peak float64
	sums *pass.Sums

	// The rest is the state. Counts are float64 so that they can be part of it.
	atoms     dense.Matrix
	rule      rule
	average   average
	usage     []float64
	memory    atomMemory
	rmse      float64 // of the last batch, over the root of peak
	iteration float64
	work      float64 // the expected samples of all iterations so far
	threshold float64 // for MeanSparsity, as a share of peak
	plateau   plateau
}

// New prepares a run on the corpus made of the ranks' data in rank order.
func New[T blas.Float](ctx context.Context, data pass.Source, plan Plan) (r *Run[T], err error) {
	atoms, dim := plan.Atoms, data.Dim()
	r = &Run[T]{
		Plan: plan, pass: pass.New[T](atoms, max(dim, 1), plan.Coder, plan.Threads), threshold: pass.FirstThreshold,
		atoms: dense.New(atoms, dim), usage: make([]float64, atoms), memory: atomMemory{make([]float64, atoms), make([]float64, atoms)},
	}
	if r.samples, err = r.pass.Join(data, r.Center, r.Group); err != nil {
		return nil, err
	}
	r.window = draw.NewWindow(r.key(forOrder), r.pass, r.pass.Mine(), r.samples, dim)
	gradientValues, classes := 0, 0
	if r.Batch != all {
		classes = draw.Levels
	}
	if r.Descent {
		r.rule, gradientValues = &descent[T]{r, dense.New(atoms, dim), 1}, atoms*dim
	} else {
		r.rule = newAlgorithm1(r)
	}
	r.sums = pass.NewSums(atoms, gradientValues, classes)

	r.Phase(readingPhase)
	defer r.Phase(otherPhase)
	if err := r.findScale(ctx); err != nil {
		return nil, err
	}
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	if err := r.moveWindow(ctx, r.work); err != nil {
		return nil, err
	}
	return r, r.Group.Sum(r.sums.Window)
}

// Usage is the share of the corpus's samples that used each atom in the last iteration.
func (r *Run[T]) Usage() []float64 { return r.usage }

// Samples is the length of the corpus.
func (r *Run[T]) Samples() int64 { return r.samples }

// checkedValues is the size up to which a corpus is checked whole before training.
// Of a larger one, rows are checked as they are first read.
const checkedValues = 1 << 28

// findScale sets the peak.
func (r *Run[T]) findScale(ctx context.Context) (err error) {
	if r.samples*int64(r.atoms.Cols) > checkedValues {
		r.peak, err = r.pass.Peak(ctx, r.window.Opening(), r.Group)
	}
	if err == nil && r.peak == 0 {
		r.peak, err = r.pass.Peak(ctx, r.pass.Runs(), r.Group)
	}
	_, single := any(T(0)).(float32)
	switch {
	case err != nil:
		return err
	case r.peak == 0 && r.Center:
		return errors.New("the samples are all zero once their means are removed: there is nothing to learn")
	case r.peak == 0 && single:
		return errors.New("the samples are all zero, or too small for precision f32: there is nothing to learn")
	case r.peak == 0:
		return errors.New("the samples are all zero: there is nothing to learn")
	case r.peak < 1e-62 && single:
		return errors.New("the samples' norms are all below 1e-31, too small for precision f32; use f64")
	case r.peak < 1e-260:
		return errors.New("the samples' norms are all below 1e-130; rescale the data")
	}
	return nil
}
