package engine

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/eigen"
)

// consensusTolerance is how far the default number of rounds shrinks the ranks' disagreement.
const consensusTolerance = 1e-6

// A Trainer is one rank's part in a run. NewTrainer and Step are collective: every
// rank of the group calls them in the same order. After an error it is spent.
type Trainer struct {
	settings Settings
	site     Site
	learner  learner
	window   *draw.Window
	mine     draw.Range
	samples  int64
	// peak is the largest squared norm of a sample: the unit of all squares.
	peak float64
	sums *tally

	// The rest is the State. Counts are float64 so that they can be part of it.
	atoms       Matrix
	qInit, dRef []float64
	usage       []float64
	memory      atomMemory
	descent     descent
	rmse        float64 // of the last batch, over the root of peak
	iteration   float64
	work        float64 // the expected samples of all iterations so far
	threshold   float64 // for MeanSparsity, as a share of peak
	plateau     plateau
}

// NewTrainer prepares a run on the corpus made of the ranks' data in rank order.
func NewTrainer(ctx context.Context, data Source, s Settings, site Site) (*Trainer, error) {
	if s.Atoms == 0 && site.Start != nil {
		s.Atoms = site.Start.D.Rows
	}
	s, err := s.Resolve()
	if err != nil {
		return nil, err
	}
	if err := data.Err(); err != nil {
		return nil, err
	}
	if int64(s.Atoms)*int64(data.Dim()) > maxValues {
		return nil, fmt.Errorf("%d atoms of dim %d are over the limit of %d values in a dictionary", s.Atoms, data.Dim(), maxValues)
	}
	site = site.withDefaults()
	if !s.exact() && s.ConsensusIters == 0 {
		s.ConsensusIters = site.Group.RoundsFor(s.Consensus, consensusTolerance)
	}
	t := &Trainer{
		settings: s, site: site, threshold: firstThreshold,
		usage: make([]float64, s.Atoms), memory: atomMemory{make([]float64, s.Atoms), make([]float64, s.Atoms)},
	}
	if t.mine, t.samples, err = placeInCorpus(data, site.Group); err != nil {
		return nil, err
	}
	t.atoms, t.sums = newMatrix(s.Atoms, data.Dim()), newTally(s, data.Dim())
	if s.Precision == "f32" {
		t.learner = newLearner[float32](data, t.mine.First, s, site)
	} else {
		t.learner = newLearner[float64](data, t.mine.First, s, site)
	}
	t.window = draw.NewWindow(t.key(forOrder), t.learner, t.mine, t.samples, data.Dim())

	site.Phase(PhaseReading)
	defer site.Phase(PhaseOther)
	if err := t.survey(ctx); err != nil {
		return nil, err
	}
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	if err := t.moveWindow(ctx, t.work); err != nil {
		return nil, err
	}
	if err := site.Group.Sum(t.sums.window); err != nil {
		return nil, err
	}
	return t, nil
}

func (site Site) withDefaults() Site {
	if site.Group == nil {
		site.Group = consensus.Alone()
	}
	if site.Phase == nil {
		site.Phase = func(Phase) {}
	}
	site.Threads = threadsOrAll(site.Threads)
	return site
}

func threadsOrAll(threads int) int {
	if threads > 0 {
		return threads
	}
	return runtime.GOMAXPROCS(0)
}

// Dictionary returns this rank's unit atoms so far. With the preset "fast" they are
// averaged over the latest iterations.
func (t *Trainer) Dictionary() Matrix {
	D := newMatrix(t.atoms.Rows, t.atoms.Cols)
	copy(D.Data, t.atoms.Data)
	for k := range D.Rows {
		if average := slices.Clone(t.descent.average.row(k)); t.settings.Preset == "fast" && eigen.Normalize(average) {
			copy(D.row(k), average)
		}
	}
	return D
}

// Usage is the share of the corpus's samples that used each atom in the last iteration.
func (t *Trainer) Usage() []float64 { return slices.Clone(t.usage) }

// Samples is the length of the corpus.
func (t *Trainer) Samples() int64 { return t.samples }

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
