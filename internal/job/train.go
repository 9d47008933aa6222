package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// NeverConverged is the Tol that switches that stopping rule off.
const NeverConverged = -1

// Training is the Job that learns a dictionary. It runs once.
type Training struct {
	Settings      engine.Settings
	Data, Holdout Samples
	InitFile      string      // a model to start from; {rank} means each rank's own
	Init          *ckio.Model // the same in memory
	NoIterations  bool        // the model is the start itself
	MaxTime       time.Duration

	Out, Picture    string // to write, unless empty; with {rank} every rank writes its own
	Others          Others
	Checkpoint      string // a folder
	CheckpointEvery time.Duration
	Memory          int64 // working arrays above this go to files under Data.Options.Scratch

	// Progress is called after each iteration, on the goroutine of Run.
	Progress func(Status)

	// These are the results. An interrupted run without Checkpoint leaves the Model so far.
	Model   *ckio.Model
	Summary TrainSummary

	identity identity // what a resumed run must share with this one
}

// Prepare resolves the settings and checks the paths.
func (t *Training) Prepare(task slurm.Task) (map[string]string, error) {
	if t.CheckpointEvery != 0 && t.Checkpoint == "" {
		return nil, errors.New("--checkpoint-every needs --checkpoint DIR")
	}
	t.CheckpointEvery = cmp.Or(t.CheckpointEvery, 5*time.Minute)
	initFile, ownInit := ckio.ForRank(t.InitFile, task.Rank)
	var err error
	if t.Init, err = ReadInit(initFile, t.Init, &t.Settings); err != nil {
		return nil, err
	}
	if t.MaxTime > 0 {
		t.Settings.Tol = cmp.Or(t.Settings.Tol, NeverConverged)
	}
	if t.Settings, err = t.Settings.Resolve(); err != nil {
		return nil, err
	}
	s := t.Settings
	// Opening the shards may take long, so this is asked now, and again when their dim is known.
	if err := cmp.Or(CheckGramFits(s.Coding, s.Atoms, 1, 1, task.LocalRanks), t.Data.list(task.Rank)); err != nil {
		return nil, err
	}
	if err := t.Holdout.list(task.Rank); err != nil {
		return nil, fmt.Errorf("--holdout: %w", err)
	}
	inputs := slices.Concat(t.Data.paths, t.Holdout.paths, t.Others.Inputs, []string{initFile})
	if err := CheckOutputs(task.Rank, inputs, t.Out, t.Picture, t.Others.Output); err != nil {
		return nil, err
	}

	t.identity = identityOf(s).with(map[string]any{"--batch": countOrWord(s.Batch), "--block": countOrWord(int64(s.Block))})
	if t.Init != nil {
		t.identity["--init"] = fingerprint(t.Init.D, t.Init.QInit, t.Init.DRef)
	}
	shared := t.identity.with(map[string]any{
		"the command": "train", "--max-time": t.MaxTime, "the use of --checkpoint": t.Checkpoint != "", "--checkpoint-every": t.CheckpointEvery,
		"the use of --holdout": t.Holdout.given(), "the use of {rank} in shards": t.Data.Options.Own,
	})
	for _, mayChange := range []string{"--iters", "--tol", "--patch-shape"} {
		delete(t.identity, mayChange)
	}
	if !t.exact() && ownInit {
		delete(shared, "--init") // sites' dictionaries may differ, so their starts may
	}
	return shared, nil
}

// Work trains, and writes the model.
func (t *Training) Work(ctx context.Context, r *Rank) error {
	run := &training{Training: t, Rank: r, history: history{started: r.watch.started}}
	return run.conclude(run.learn(ctx))
}

func (t *Training) exact() bool { return t.Settings.Consensus == "exact" }

// ReadInit returns the model that a run starts from: the one at path, if there is a
// path, or else the given one, which may be nil. The settings take its size.
func ReadInit(path string, model *ckio.Model, s *engine.Settings) (_ *ckio.Model, err error) {
	if path != "" {
		if model, err = ckio.ReadModel(path); err != nil {
			return nil, fmt.Errorf("--init takes data, random, dct or a file: %w", err)
		}
	}
	switch {
	case model == nil && s.Atoms == 0:
		return nil, errors.New("--atoms is needed, or an --init file that gives it")
	case model == nil:
	case s.Atoms != 0 && s.Atoms != model.Atoms:
		return nil, fmt.Errorf("--atoms is %d, but %s has %d", s.Atoms, cmp.Or(path, "the start"), model.Atoms)
	default:
		s.Atoms = model.Atoms
	}
	return model, nil
}

// StartOf is nil for a nil model.
func StartOf(model *ckio.Model) *engine.Start {
	if model == nil {
		return nil
	}
	return &engine.Start{D: DictionaryOf(model), QInit: model.QInit, DRef: model.DRef}
}

// DictionaryOf returns a model's atoms in place.
func DictionaryOf(model *ckio.Model) engine.Matrix {
	return engine.Matrix{Rows: model.Atoms, Cols: model.Dim, Data: model.D}
}
