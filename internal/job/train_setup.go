package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/engine/words"
)

// training is one rank's run of a Training.
type training struct {
	*Training
	*Rank
	corpus      *corpus
	trainedOn   samples.Part // the corpus less what is held out
	featureMean []float64    // nil without --center-features
	dataRMS     float64      // of the samples as they are coded
	holdout     *holdout     // nil if nothing is held out
	checkpoints *checkpoints // nil without --checkpoint
	trainer     *engine.Trainer
	share       float64 // of the usual work, after which a trial is dropped; 0 for all of it

	history                           history
	recent                            [2]snapshot
	final                             measures
	savedAt                           float64 // on the history's clock
	loopStart                         time.Time
	doneAtStart                       float64 // the share of the run by then
	warnedOfRise, warnedOfWithholding bool
	replaced                          int
	stopReason                        string // empty until the run has reached its end
}

// learn is the part of the run that a signal may interrupt anywhere.
func (t *training) learn(ctx context.Context) (err error) {
	if t.Checkpoint != "" {
		if t.checkpoints, err = t.openCheckpoints(t.Checkpoint, !t.exact()); err != nil {
			return err
		}
		t.checkpoints.mayBeORMP = t.coderIsUsual
	}
	if err := t.openData(ctx); err != nil {
		return err
	}
	t.introduce()
	site := t.site()
	if t.checkpoints != nil {
		t.checkpoints.sameData = t.SameData
		if err := t.identifyAllData(ctx); err != nil {
			return err
		}
		if site.Resume, err = t.resume(); err != nil {
			return err
		}
		t.recent[0].state = site.Resume // its memory serves again
	}
	if err := t.verifyEarly(ctx); err != nil {
		return err
	}
	if err := t.prepareSamples(ctx); err != nil {
		return err
	}
	site.FeatureMean, site.Normalize = t.featureMean, t.Normalize
	if t.trainer, err = engine.NewTrainer(ctx, t.trainedOn.Source, t.Settings, site); err != nil {
		return err
	}
	if err := t.iterate(ctx); err != nil {
		return err
	}
	return t.verifyLate(ctx)
}

func (t *training) site() engine.Site {
	return engine.Site{Group: t.Group, Threads: t.Threads, Start: StartOf(t.Init), Resume: t.Resume, Phase: t.beginPhase, Allocate: t.planMemory().allocate}
}

func (t *training) beginPhase(phase engine.Phase) {
	t.watch.begin([...]activity{
		engine.PhaseOther: otherWork, engine.PhaseCoding: coding, engine.PhaseUpdate: updating, engine.PhaseReading: inputOutput,
	}[phase])
}

func (t *training) openData(ctx context.Context) (err error) {
	t.Data.Options.Centered, t.Data.Options.KeepMissing = t.Settings.Center, takesMissing(t.Settings.Coding)
	t.Data.Options.MayKeep = RankMemory(t.Task.LocalRanks) / 2
	if t.corpus, err = t.openCorpus(ctx, t.Data); err != nil {
		return err
	}
	if t.coderIsUsual { // it was chosen before the dim was known
		t.Settings.Coder = ""
		if t.Settings, err = t.Settings.ResolveFor(t.corpus.Dim()); err != nil {
			return err
		}
		t.identity["--coder"] = t.Settings.Coder
	}
	if err := t.claimMemory(); err != nil {
		return err
	}
	if t.Init != nil {
		if err := t.matchModel(t.corpus, t.Init, cmp.Or(t.initFile, "the start"), &t.Settings.Center, t.Given["center"]); err != nil {
			return err
		}
	}
	if err := t.holdOut(ctx); err != nil {
		return err
	}
	s := &t.Settings
	s.PatchShape = t.corpus.sample.Patch.Shape

	t.announce(t.corpus)
	if t.holdout != nil && t.holdout.corpus != nil {
		t.describeInput("holding out", t.holdout.corpus)
	}
	t.WarnOnce(t.ignored...)
	if s.Positive && s.PositiveAtoms && t.corpus.sample.Patch.MeanRemoved {
		t.WarnOnce(setting.Errorf("these patches had their means removed, so <positive=both> cannot fit their negative half; cut them with <keep-mean>"))
	}
	return nil
}

// introduce logs what is about to be learned, and warns if the samples are too few for it.
func (t *training) introduce() {
	s := &t.Settings
	t.Infof("preset %s: %s from %s of dim %d, by %s", s.Preset, words.Counted(s.Atoms, "atom"),
		words.Counted(t.trainedOn.Total, "sample"), t.corpus.Dim(), t.inheritance().describe())
	if t.HoldoutShare > 0 {
		t.Infof("holding out %s", words.Counted(t.holdout.Total, "more sample"))
	}
	t.WarnOnce(t.checkHeldApart())
	t.warnOfIdleCores()
	problem := theory.Problem{
		Dim: t.corpus.Dim(), Atoms: s.Atoms, Sparsity: cmp.Or(s.MeanSparsity, float64(s.Sparsity)), Samples: t.trainedOn.Total,
	}
	if warning := problem.Warning(); warning != "" && t.Resume == nil {
		t.WarnOnce(errors.New(warning))
	}
}

// identifyAllData adds the corpus and the holdout to the identity. It is collective.
func (t *training) identifyAllData(ctx context.Context) error {
	if err := t.identifyData(ctx, t.identity, t.corpus); err != nil {
		return err
	}
	if held := (identity{}); t.Holdout.given() { // or else its curve would be of two sets
		if err := t.identifyData(ctx, held, t.holdout.corpus); err != nil {
			return err
		}
		for name, value := range held {
			t.identity[name+" of --holdout"] = value
		}
	}
	return t.identifyFiles()
}

// resume returns the state to go on from, which is nil at iteration 0. It is collective.
func (t *training) resume() (engine.State, error) {
	if !t.exact() { // the result then depends on the layout
		t.identity["the number of ranks"] = fmt.Sprint(t.Task.Size)
		t.identity["the fingerprint of --topology"] = t.Graph.Fingerprint()
		t.identity["this rank's share of the data"] = words.Counted(t.corpus.Len(), "sample")
	}
	saved, err := t.checkpoints.choose(t.exact(), t.identity)
	if saved == nil || err != nil {
		return nil, err
	}
	if iters := t.Settings.Iters; (iters > 0 || t.NoIterations) && iters < saved.Iteration {
		return nil, setting.Errorf("cannot resume from %s: <iters> is %d, but the checkpoint has %s behind it; raise <iters>, or use another <checkpoint> folder",
			t.checkpoints.dir, iters, words.Counted(saved.Iteration, "iteration"))
	}
	if !t.history.restore(saved.Arrays, saved.Iteration) {
		return nil, fmt.Errorf("cannot resume from %s: the checkpoint's history is not whole", t.checkpoints.dir)
	}
	if mean := saved.Arrays[featureMeanKey]; len(mean) == t.corpus.Dim() {
		t.featureMean = mean
		delete(saved.Arrays, featureMeanKey)
	}
	if t.holdout != nil {
		t.holdout.resume(&t.history)
	}
	t.Infof("resuming from iteration %d in %s", saved.Iteration, t.checkpoints.dir)
	if coder := saved.Identity["--coder"]; t.coderIsUsual && coder != t.Settings.Coder {
		t.Infof("going on by %s and not %s, since the run began with it", coder, t.Settings.Coder)
		t.Settings.Coder, t.identity["--coder"] = coder, coder
		if err := t.claimMemory(); err != nil {
			return nil, err
		}
	}
	if saved.Iteration == 0 {
		return nil, nil
	}
	return saved.Arrays, nil
}
