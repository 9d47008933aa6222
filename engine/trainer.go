package engine

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/learn"
	"example.com/cksvd/engine/internal/pass"
	"example.com/cksvd/engine/samples"
)

// A Trainer is one rank's part in a run. NewTrainer and Step are collective: every
// rank of the group calls them in the same order. After an error it is spent, but with
// the preset "fast" its Dictionary is still that of the last whole iteration.
type Trainer struct {
	settings Settings
	run      interface {
		Step(context.Context) (Iteration, error)
		Stopped() string
		Progress() float64
		Dictionary(room []float64) Matrix
		Idle() []float64
		State(room map[string][]float64) map[string][]float64
		Measure(ctx context.Context, D Matrix, data Source, size int64) (Measure, error)
		Usage() []float64
	}
}

// A State is all that a Trainer remembers between iterations, as named arrays.
// Under exact consensus it is the same on all ranks.
type State map[string][]float64

// ErrEmptyCodes is in the error of a first Step in which no sample used any atom.
var ErrEmptyCodes = learn.ErrEmptyCodes

// NewTrainer prepares a run on the corpus made of the ranks' data in rank order.
func NewTrainer(ctx context.Context, data Source, s Settings, site Site) (*Trainer, error) {
	if s.Atoms == 0 && site.Start != nil {
		s.Atoms = site.Start.D.Rows
	}
	s, err := s.ResolveFor(data.Dim())
	if err != nil {
		return nil, err
	}
	if err := data.Err(); err != nil {
		return nil, err
	}
	if err := s.CheckDim(data.Dim()); err != nil {
		return nil, err
	}
	if site.Group == nil {
		site.Group = consensus.Alone()
	}
	s.ConsensusIters = cmp.Or(s.ConsensusIters, s.ConsensusRounds(site.Group.Graph()))
	plan, err := s.plan(site, data.Dim())
	t := &Trainer{settings: s}
	switch {
	case err != nil:
	case s.Precision == "f32":
		t.run, err = learn.New(ctx, data, coder.New[float32](plan.Coder, s.Atoms, max(data.Dim(), 1)), plan)
	default:
		t.run, err = learn.New(ctx, data, coder.New[float64](plan.Coder, s.Atoms, max(data.Dim(), 1)), plan)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Schedule sizes the batches of resolved settings on a corpus of that shape.
func (s Settings) Schedule(dim int, samples int64) *learn.Schedule {
	return learn.Schedule{Atoms: s.Atoms, Batch: s.Batch, NonZeros: s.typicalSparsity(dim)}.For(samples)
}

// plan is where presets and other names become choices.
func (s Settings) plan(site Site, dim int) (p learn.Plan, err error) {
	p = learn.Plan{
		Coder: s.forCoder(s.Atoms, dim), Schedule: *s.Schedule(dim, 0), MeanSparsity: s.MeanSparsity,
		Steps: samples.Steps{FeatureMean: site.FeatureMean, Center: s.Center, Normalize: site.Normalize},
		Iters: s.Iters, Tol: s.Tol, Block: s.BlockAtoms(), PowerIters: s.PowerIters,
		Consensus: s.Consensus, ConsensusIters: s.ConsensusIters, Seed: s.Seed, Replace: s.Replace == "on",
		Fast: s.Preset == "fast", Descent: s.Descends(), FromQInit: s.Preset == "paper", FromSamples: s.Init == "data",
		MeasureNonZeros: s.MeanSparsity == 0 && (s.MaxError > 0 || s.Lambda > 0), PositiveAtoms: s.PositiveAtoms, KeepSamples: s.KeepSamples,
		Holes:  s.Missing != "",
		Resume: site.Resume, Group: site.Group, Threads: threadsOrAll(site.Threads), Allocate: site.Allocate, Observe: site.Observe, Phase: func(int) {},
	}
	if p.Coder.Rough = true; site.Phase != nil {
		p.Phase = func(phase int) { site.Phase(Phase(phase)) }
	}
	switch {
	case site.Resume != nil:
	case site.Start != nil:
		p.Start, err = site.Start.unitAtoms(s.Atoms, dim)
		p.QInit, p.DRef, p.FromSamples = site.Start.QInit, site.Start.DRef, true
	case s.Init == "dct" && dim > 0:
		p.Start = DCT(s.Atoms, shapeOf(s.PatchShape, dim))
	}
	return p, err
}

func threadsOrAll(threads int) int {
	if threads > 0 {
		return threads
	}
	return runtime.GOMAXPROCS(0)
}

// Step runs one iteration. Its last exchange is exact, so no rank ends it before
// all have nearly done so. It returns soon after ctx ends, with the cause.
func (t *Trainer) Step(ctx context.Context) (Iteration, error) { return t.run.Step(ctx) }

// Stopped is "" until the settings end the run, and the same on all ranks. Then it is "iters",
// "converged", or "limit" if a run without Iters has taken its most iterations and still gains more than Tol.
func (t *Trainer) Stopped() string { return t.run.Stopped() }

// Dictionary returns this rank's unit atoms so far. With the preset "fast" they are
// averaged over the latest iterations.
func (t *Trainer) Dictionary() Matrix { return t.DictionaryInto(Matrix{}) }

// DictionaryInto is Dictionary in the memory of an earlier result, which it overwrites.
func (t *Trainer) DictionaryInto(old Matrix) Matrix { return t.run.Dictionary(old.Data) }

// BorrowDictionary is Dictionary in memory that the next Step takes back.
func (t *Trainer) BorrowDictionary() Matrix { return t.run.Dictionary(t.run.Idle()) }

// A Measure is how a dictionary fits a corpus.
type Measure = pass.Measure

// WantedError is the Measure.StandardError that [Trainer.Measure] strives for.
const WantedError = pass.WantedError

// Measure tells how atoms of the run's shape fit the ranks' data, with the run's coding. It codes at least size samples,
// drawn afresh from all of the data, and more if their errors scatter. It is collective, and leaves the run as it was.
func (t *Trainer) Measure(ctx context.Context, D Matrix, data Source, size int64) (Measure, error) {
	return t.run.Measure(ctx, D, data, size)
}

// State returns a copy of what the Trainer remembers, for Site.Resume.
func (t *Trainer) State() State { return t.StateInto(nil) }

// StateInto is State in the memory of an earlier result, which it overwrites.
func (t *Trainer) StateInto(old State) State { return t.run.State(old) }

// Progress is a guess at the share of the run's work that is done, or 0 if there is none.
func (t *Trainer) Progress() float64 { return t.run.Progress() }

// Usage is the share of the corpus's samples that used each atom in the last iteration.
func (t *Trainer) Usage() []float64 { return slices.Clone(t.run.Usage()) }

// Settings are those of the run, with every default filled in.
func (t *Trainer) Settings() Settings { return t.settings }

// Train learns a dictionary in this process, on all its threads. The settings must end the run.
func Train(ctx context.Context, data Source, s Settings) (Matrix, error) {
	t, err := NewTrainer(ctx, data, s, Site{})
	for err == nil && t.Stopped() == "" {
		_, err = t.Step(ctx)
	}
	if err != nil {
		return Matrix{}, err
	}
	return t.Dictionary(), nil
}
