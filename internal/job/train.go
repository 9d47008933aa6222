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
	HoldoutShare  float64     // of Data, in place of Holdout
	InitFile      string      // a model to start from; {rank} means each rank's own
	Init          *ckio.Model // the same in memory
	// Resume goes on from an earlier State on other samples, with the feature mean of Init.
	Resume       engine.State
	NoIterations bool // the model is the start itself
	MaxTime      time.Duration

	CenterFeatures bool // removes the corpus's mean vector
	Normalize      bool // scales every sample to unit norm
	// Off lists the keys of the start's config that are not inherited, such as "center".
	Off []string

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
	State   engine.State // at the end, where there is no Out

	identity identity // what a resumed run must share with this one
	ignored  []string // warnings about settings
}

// Prepare resolves the settings and checks the paths.
func (t *Training) Prepare(task slurm.Task) (_ map[string]string, err error) {
	if t.CheckpointEvery, err = checkpointInterval(t.Checkpoint, t.CheckpointEvery); err != nil {
		return nil, err
	}
	if t.HoldoutShare != 0 && t.Holdout.given() {
		return nil, errors.New("give --holdout or --holdout-share, not both")
	}
	if !(t.HoldoutShare >= 0 && t.HoldoutShare < 1) {
		return nil, fmt.Errorf("--holdout-share must be above 0 and below 1, such as 0.05, but is %g", t.HoldoutShare)
	}
	initFile, ownInit := ckio.ForRank(t.InitFile, task.Rank)
	if t.Init, err = ReadInit(initFile, t.Init, &t.Settings); err != nil {
		return nil, err
	}
	given := t.Settings
	if err := t.inheritFromStart(initFile); err != nil {
		return nil, err
	}
	if t.MaxTime > 0 {
		t.Settings.Tol = cmp.Or(t.Settings.Tol, NeverConverged)
	}
	if t.Settings, err = t.Settings.Resolve(); err != nil {
		return nil, err
	}
	s := t.Settings
	if s.Positive && s.PositiveAtoms && (s.Center || t.CenterFeatures) {
		return nil, fmt.Errorf("--positive both cannot go with %s: centred samples have negative values, which sums of positive atoms never have",
			map[bool]string{true: "--center", false: "--center-features"}[s.Center])
	}
	if t.ignored = ignoredIn(given.Coding, s.Coder); t.exact() && s.ConsensusIters != 0 {
		t.ignored = append(t.ignored, "--consensus-iters is ignored: it is for --consensus plain or chebyshev, and the consensus is exact")
	}
	// Opening the shards may take long, so this is asked now, and again when their dim is known.
	shards, err := t.Data.list(task.Rank, t.Out)
	if err = cmp.Or(CheckGramFits(s.Coding, s.Atoms, 1, 1, task.LocalRanks), err); err != nil {
		return nil, err
	}
	held, err := t.Holdout.list(task.Rank, t.Out)
	if err != nil {
		return nil, fmt.Errorf("--holdout: %w", err)
	}
	inputs := slices.Concat(shards, held, t.Others.Inputs, []string{initFile})
	if err := cmp.Or(CheckOutputs(task.Rank, inputs, t.Out, t.Picture, t.Others.Output), ckio.CheckName(t.Out, ".h5"), ckio.CheckName(t.Picture, ".png")); err != nil {
		return nil, err
	}

	t.identity = identityOf(s).with(map[string]any{
		"--batch": countOrWord(s.Batch), "--block": countOrWord(int64(s.Block)),
		"--center-features": t.CenterFeatures, "--normalize": t.Normalize, "--holdout-share": t.HoldoutShare,
		"--share-samples": map[bool]string{true: "off", false: "on"}[s.KeepSamples],
	})
	delete(t.identity, "--keep-samples")
	if t.Init != nil {
		t.identity["--init"] = fingerprint(t.Init.D, t.Init.QInit, t.Init.DRef)
	}
	shared := t.identity.with(map[string]any{
		"the command": "train", "--max-time": t.MaxTime, "the use of --checkpoint": t.Checkpoint != "", "--checkpoint-every": t.CheckpointEvery,
		"the use of --holdout": t.Holdout.given(), "the use of {rank} in shards": t.Data.Options.Own,
	})
	for _, mayChange := range []string{"--iters", "--tol", "--patch-shape", "--share-samples"} {
		delete(t.identity, mayChange)
	}
	if !t.exact() && ownInit {
		delete(shared, "--init") // sites' dictionaries may differ, so their starts may
	}
	return shared, nil
}

// inheritFromStart fills the gaps in the settings with what shaped the start.
func (t *Training) inheritFromStart(path string) error {
	if t.Init == nil {
		return nil
	}
	stored, err := inheritanceOf(t.Init, path, t.Off)
	s := &t.Settings
	stored.Precision = "" // it shapes no model
	if s.Preset != "" && stored.Coder != "lasso" {
		stored.Coder = "" // the preset names one
	}
	s.Coding = inherit(s.Coding, stored.Coding)
	s.PositiveAtoms = s.PositiveAtoms || stored.PositiveAtoms
	t.CenterFeatures, t.Normalize = t.CenterFeatures || stored.CenterFeatures, t.Normalize || stored.Normalize
	return err
}

// Work trains, and writes the model.
func (t *Training) Work(ctx context.Context, r *Rank) error {
	run := &training{Training: t, Rank: r, history: history{started: r.watch.started}}
	return run.conclude(run.learn(ctx))
}

// StoresResiduals is true, once prepared, of the rules that take power steps on CBLAS.
func (t *Training) StoresResiduals() bool { return t.Settings.BytesPerSample(1) > 0 }

func (t *Training) exact() bool { return t.Settings.Consensus == "exact" }

// ReadInit returns the model that a run starts from: the one at path, if there is a
// path, or else the given one, which may be nil. The settings take at least its size.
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
	case s.Atoms != 0 && s.Atoms < model.Atoms:
		return nil, fmt.Errorf("--atoms is %d, but %s has %d; a model can grow, but not shrink", s.Atoms, cmp.Or(path, "the start"), model.Atoms)
	default:
		s.Atoms = max(s.Atoms, model.Atoms)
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
