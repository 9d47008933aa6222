package job

import (
	"cmp"
	"context"
	"fmt"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/internal/digest"
	"example.com/cksvd/internal/words"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// training is one rank's run of a Training.
type training struct {
	*Training
	*Rank
	corpus      *corpus
	holdout     *holdout     // nil without --holdout
	checkpoints *checkpoints // nil without --checkpoint
	trainer     *engine.Trainer

	history history
	// recent holds the last two iterations by parity. A pause may find some ranks
	// one iteration ahead, but no more, because each ends in an exchange among all.
	recent     [2]snapshot
	savedAt    float64 // on the history's clock
	replaced   int
	stopReason string // empty until the run has reached its end
}

// learn is the part of the run that a signal may interrupt anywhere.
func (t *training) learn(ctx context.Context) (err error) {
	// This comes first and does not wait for others, so even the earliest pause knows whether the run was resumed.
	if t.Checkpoint != "" {
		dir, own := ckio.ForRank(t.Checkpoint, t.Task.Rank)
		writes := t.Task.Rank == 0 || own || t.Task.Launcher == slurm.Peers || !t.exact()
		if t.checkpoints, err = t.openCheckpoints(dir, writes); err != nil {
			return err
		}
	}
	if err := t.openData(ctx); err != nil {
		return err
	}
	site := engine.Site{Group: t.Group, Threads: t.Threads, Start: StartOf(t.Init), Phase: t.beginPhase}
	site.Allocate = t.planMemory().allocate
	if t.checkpoints != nil {
		if site.Resume, err = t.resume(); err != nil {
			return err
		}
	}
	if t.trainer, err = engine.NewTrainer(ctx, t.corpus, t.Settings, site); err != nil {
		return err
	}
	return t.iterate(ctx)
}

func (t *training) beginPhase(phase engine.Phase) {
	t.watch.begin([...]activity{
		engine.PhaseOther: otherWork, engine.PhaseCoding: coding, engine.PhaseUpdate: updating, engine.PhaseReading: inputOutput,
	}[phase])
}

func (t *training) openData(ctx context.Context) (err error) {
	if t.corpus, err = t.openCorpus(ctx, t.Data); err != nil {
		return err
	}
	if err := CheckGramFits(t.Settings.Coding, t.Settings.Atoms, t.corpus.Dim(), t.Threads, t.Task.LocalRanks); err != nil {
		return err
	}
	if t.Init != nil {
		if err := t.corpus.checkFits(t.Init, cmp.Or(t.InitFile, "the start")); err != nil {
			return err
		}
	}
	if t.Holdout.given() {
		t.holdout = new(holdout)
		if t.holdout.corpus, err = t.openCorpus(ctx, t.Holdout); err != nil {
			return err
		}
		if held := t.holdout.corpus.sample; held.Dim != t.corpus.Dim() {
			return fmt.Errorf("the holdout %s has dim %d, but %s has %d", held.File, held.Dim, t.corpus.sample.File, t.corpus.Dim())
		}
	}
	s := &t.Settings
	s.PatchShape = t.corpus.sample.Patch.Shape

	t.announce(t.corpus)
	t.infof("preset %s: %s from %s of dim %d, by %s", s.Preset, words.Counted(s.Atoms, "atom"),
		words.Counted(t.corpus.total, "sample"), t.corpus.Dim(), describeCoding(s.Coding))
	problem := theory.Problem{
		Dim: t.corpus.Dim(), Atoms: s.Atoms, Sparsity: cmp.Or(s.MeanSparsity, float64(s.Sparsity)), Samples: t.corpus.total,
	}
	if warning := problem.Warning(); warning != "" && t.Reports() {
		t.warnf("%s", warning)
	}
	return nil
}

// resume returns the state to go on from, which is nil at iteration 0. It is collective.
func (t *training) resume() (engine.State, error) {
	if err := t.identifyData(); err != nil {
		return nil, err
	}
	saved, err := t.checkpoints.choose(t.exact(), t.identity)
	if saved == nil || err != nil {
		return nil, err
	}
	if iters := t.Settings.Iters; (iters > 0 || t.NoIterations) && iters < saved.Iteration {
		return nil, fmt.Errorf("cannot resume from %s: --iters is %d, but the checkpoint has %s behind it; raise --iters, or use another --checkpoint folder",
			t.checkpoints.dir, iters, words.Counted(saved.Iteration, "iteration"))
	}
	if !t.history.restore(saved.Arrays, saved.Iteration) {
		return nil, fmt.Errorf("cannot resume from %s: the checkpoint's history is not whole", t.checkpoints.dir)
	}
	if t.holdout != nil {
		t.holdout.resume(&t.history)
	}
	t.infof("resuming from iteration %d in %s", saved.Iteration, t.checkpoints.dir)
	if saved.Iteration == 0 {
		return nil, nil
	}
	return saved.Arrays, nil
}

// identifyData adds the corpus to the run's identity, and its layout if the result depends on that.
func (t *training) identifyData() error {
	t.watch.begin(inputOutput)
	defer t.watch.begin(otherWork)
	c := t.corpus
	sum := []float64{float64(digest.Of(c, c.first, c.total))}
	if err := cmp.Or(c.Err(), t.Group.Sum(sum)); err != nil {
		return err
	}
	t.identity["the data"] = fmt.Sprintf("%d x %d with the digest %08x", c.total, c.Dim(), uint32(uint64(sum[0])))
	if !t.exact() {
		t.identity["the number of ranks"] = fmt.Sprint(t.Task.Size)
		t.identity["the fingerprint of --topology"] = t.Graph.Fingerprint()
		t.identity["this rank's share of the data"] = words.Counted(c.Len(), "sample")
	}
	return nil
}
