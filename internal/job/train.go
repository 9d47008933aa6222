package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// neverConverged is the Tol that switches that stopping rule off.
const neverConverged = -1

// Training is the Job that learns a dictionary.
type Training struct {
	Out           string   `scope:"rank" required:"" placeholder:"MODEL" help:"The model to write. With {rank}, every rank writes its own."`
	Picture       string   `scope:"rank" placeholder:"PNG" help:"Also draw the atoms."`
	HoldoutShards []string `name:"holdout" scope:"rank" placeholder:"SHARD" sep:"none" help:"Shards, or with <size> images, to score but not train on, for a curve of held-out error. May be repeated."`
	HoldoutShare  float64  `json:"holdout_share,omitempty" placeholder:"X" least:"0" help:"Leave this share of the samples, such as 0.05, out of training, and score the model on them."`
	Memory        int64    `scope:"rank" unit:"bytes" placeholder:"SIZE" help:"Working arrays above this size per rank, such as 4G, go to files under <scratch>. Default: half the rank's memory."`

	Settings engine.Settings `embed:""`
	Asked
	Preprocessing
	MaxTime      time.Duration `json:"max_time,omitempty" scope:"run" group:"Learning" placeholder:"TIME" help:"Stop after the iteration in which this time, such as 90s, has passed."`
	ShareSamples string        `scope:"run" group:"Ranks" choices:"on,off" placeholder:"on|off" help:"Whether single samples may leave their rank, to start or replace an atom. Default: off with <peers>, else on."`
	Checkpointing
	SameData bool    `scope:"run" group:"Checkpoints" help:"Resume although the shards' times have changed, since they were only copied or touched. It is needed above 2^30 values."`
	Data     Samples `embed:"" scope:"rank"`

	InProcess `kong:"-"`

	// These are the results. An interrupted run without Checkpoint leaves the Model so far.
	Model   *ckio.Model  `kong:"-"`
	Summary TrainSummary `kong:"-"`
	State   engine.State `kong:"-"` // at the end, where there is no Out

	initFile string
	identity identity // what a resumed run must share with this one
	// coderIsUsual says that only the size of the job has chosen the coder shortlist.
	coderIsUsual bool
	ignored      []error // warnings about settings
}

// InProcess is what only a caller in this process can give a Training.
type InProcess struct {
	Holdout Samples     // in place of HoldoutShards
	Init    *ckio.Model // in place of a file as Settings.Init
	// Resume goes on from an earlier State on other samples, with the feature mean of Init.
	Resume       engine.State
	Unmeasured   bool // spares the coding that finds the model's final error, and leaves it the Usage of the last batch
	NoIterations bool // the model is the start itself, as when 0 is given for Iters
}

// Outline implements Command.
func (t *Training) Outline() Outline {
	return Outline{Output: t.Out, Seed: t.Settings.Seed, Result: &t.Summary}
}

// Prepare resolves the settings and checks the paths.
func (t *Training) Prepare(s *Setup) (_ map[string]any, err error) {
	task := s.Task
	t.initFile = TakeStartFile(&t.Settings)
	initFile, ownInit := ckio.ForRank(t.initFile, task.Rank)
	if err := s.Read(t.initFile); err != nil {
		return nil, err
	}
	if t.Init, err = ReadInit(initFile, t.Init, &t.Settings); err != nil {
		return nil, err
	}
	if err := t.resolveSettings(initFile, task); err != nil {
		return nil, err
	}
	// Opening the shards may take long, so this is asked now, and again when their dim is known.
	if err := cmp.Or(CheckGramFits(t.Settings.Coding, t.Settings.Atoms, 1, 1, task.LocalRanks), t.listData(s)); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.claimResult(t.Out), s.Claim(t.Picture), ckio.CheckName(t.Out, ".h5"), ckio.CheckName(t.Picture, ".png"), t.claim(s)); err != nil {
		return nil, err
	}
	if t.identity = t.Data.withCut(identityOf(t, setting.Result)); t.Init != nil {
		t.identity["--init"] = fingerprint(t.Init.D, t.Init.QInit, t.Init.DRef)
	}
	shared := map[string]any{
		"the command": "train", "--init": t.identity["--init"], "the use of --checkpoint": t.Checkpoint != "",
		"the use of --holdout": t.Holdout.given(), "the use of {rank} in shards": t.Data.Options.Own,
	}
	for flag, value := range t.Data.withCut(identity{}) {
		shared[flag] = value
	}
	if !t.exact() && ownInit {
		shared["--init"] = nil // sites' dictionaries may differ, so their starts may
	}
	return shared, nil
}

// These many patches are drawn from images, unless the user says otherwise. With so many an atom, more would teach it little.
const patchesAnAtom, leastPatches, heldOutPatches = 2048, 1 << 18, smallHoldout

// listData finds the samples, and those that are held out, which are of the same kind.
func (t *Training) listData(s *Setup) error {
	cuts := t.Data.Cut.Size != geometry.Size{}
	t.Data.Cut.KeepMissing = t.Data.Cut.KeepMissing || cuts && t.Settings.Missing == "mask"
	in := imageInput{seed: t.Settings.Seed, usual: max(patchesAnAtom*int64(t.Settings.Atoms), leastPatches)}
	if err := t.Data.listOrCut(s, "size", cuts, in); err != nil || t.HoldoutShards == nil {
		return err
	}
	t.Holdout.Cut, t.Holdout.Cut.Count, in.usual = t.Data.Cut, 0, heldOutPatches
	if err := t.Holdout.listOrCut(s, "size", cuts, in); err != nil {
		return setting.Errorf("<holdout>: %w", err)
	}
	return nil
}

// resolveSettings fills their gaps: with what shaped the start, which came from initFile, and then with the defaults.
func (t *Training) resolveSettings(initFile string, task slurm.Task) (err error) {
	s := &t.Settings
	if err := cmp.Or(t.resolve(), t.SpreadPositivity(&s.Positive, &s.PositiveAtoms)); err != nil {
		return err
	}
	t.Holdout.Shards, t.Holdout.Reading = t.HoldoutShards, t.Data.Reading
	switch {
	case t.HoldoutShare != 0 && t.Holdout.given():
		return setting.Errorf("give <holdout> or <holdout-share>, not both")
	case !(t.HoldoutShare >= 0 && t.HoldoutShare < 1):
		return setting.Errorf("<holdout-share> must be above 0 and below 1, such as 0.05, but is %g", t.HoldoutShare)
	}
	given := s.Coding
	if t.Init != nil {
		stored, err := inheritanceOf(t.Init, initFile)
		if err != nil {
			return err
		}
		stored.Precision = "" // it shapes no model
		if stored.Coder != "lasso" && (s.Preset != "" || s.Atoms > engine.MaxGramAtoms) {
			stored.Coder = "" // the preset names one
		}
		now := t.inheritance().inherit(stored, t.Given)
		s.Coding, s.PositiveAtoms, t.Preprocessing = now.Coding, now.PositiveAtoms, now.Preprocessing
	}
	if t.NoIterations = t.NoIterations || t.Given["iters"] && s.Iters == 0; t.MaxTime > 0 || t.Given["tol"] {
		s.Tol = cmp.Or(s.Tol, neverConverged)
	}
	s.KeepSamples = s.KeepSamples || t.ShareSamples == "off" || t.ShareSamples == "" && task.Launcher == slurm.Peers
	t.ShareSamples = cmp.Or(t.ShareSamples, map[bool]string{true: "off", false: "on"}[s.KeepSamples])
	unnamed := s.Coder == ""
	if *s, err = s.Resolve(); err != nil {
		return err
	}
	t.coderIsUsual = unnamed && s.Coder == "shortlist"
	if !slices.Contains([]string{"on", "off"}, t.ShareSamples) {
		return setting.Errorf("<share-samples> %q is neither on nor off", t.ShareSamples)
	}
	if s.Positive && s.PositiveAtoms && t.CenterFeatures {
		return setting.Errorf("<positive=both> cannot go with <center-features>: centred samples have negative values, which sums of positive atoms never have")
	}
	if t.ignored = ignoredIn(given, s.Coder); t.exact() && s.ConsensusIters != 0 {
		t.ignored = append(t.ignored, setting.Errorf("<consensus-iters> is ignored: it is for <consensus=plain> or chebyshev, and the consensus is exact"))
	}
	return nil
}

// Work trains, and writes the model.
func (t *Training) Work(ctx context.Context, r *Rank) error {
	run := &training{Training: t, Rank: r, history: history{started: r.watch.started}}
	return run.conclude(run.learn(ctx))
}

// StoresResiduals is true, once prepared, of the rules that take power steps on CBLAS.
func (t *Training) StoresResiduals() bool { return t.Settings.BytesPerSample(1) > 0 }

func (t *Training) exact() bool { return t.Settings.Consensus == "exact" }

// TakeStartFile returns the path that the settings give as Init, if they give one, and takes it out of them.
func TakeStartFile(s *engine.Settings) (path string) {
	if !slices.Contains([]string{"data", "random", "dct"}, s.Init) {
		path, s.Init = s.Init, ""
	}
	return path
}

// ReadInit returns the model that a run starts from: the one at path, if there is a
// path, or else the given one, which may be nil. The settings take at least its size.
func ReadInit(path string, model *ckio.Model, s *engine.Settings) (_ *ckio.Model, err error) {
	if path != "" {
		if model, err = ckio.ReadModel(path); err != nil {
			return nil, setting.Errorf("<init> takes data, random, dct or a file: %w", err)
		}
	}
	switch {
	case model == nil && s.Atoms == 0:
		return nil, setting.Errorf("<atoms> is needed, or an <init> file that gives it")
	case model == nil:
	case s.Atoms != 0 && s.Atoms < model.Atoms:
		return nil, setting.Errorf("<atoms> is %d, but %s has %d; a model can grow, but not shrink", s.Atoms, cmp.Or(path, "the start"), model.Atoms)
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
