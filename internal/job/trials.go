package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/checkpoint"
	"example.com/cksvd/io/store"
	"example.com/cksvd/slurm"
)

// These are the stop reasons that only a trial has.
const (
	Dropped    = "dropped"
	EmptyCodes = "empty codes"
)

// Trials are trainings that differ only in their size. They share one opening of the corpus, all of which
// every rank reads, and each is the work of one rank alone. So no result depends on the ranks.
type Trials struct {
	Held engine.Source // the samples that no trial is trained on
	// Stamp stands for the data, and for the settings of the Training.
	Stamp string
	// Advanced says that a checkpoint has been left with new iterations in it.
	Advanced bool

	opened *training
}

// PrepareTrials is Prepare for them.
func (t *Training) PrepareTrials(s *Setup) (map[string]any, error) {
	const why = "each rank trains its trials on all the samples"
	if s.Task.Launcher == slurm.Peers {
		return nil, setting.Errorf(why + ", so <peers> cannot be used")
	}
	if slices.ContainsFunc(slices.Concat(t.Data.Shards, t.HoldoutShards), HasRank) {
		return nil, setting.Errorf(why + ", so write * in place of {rank}, and keep the files where all ranks see them")
	}
	return t.Prepare(s)
}

// OpenTrials follows PrepareTrials. Unless the settings say, it holds out a fifth of the samples, up to usualHeld.
// Without stamped, the Stamp is left out, since it costs a pass over the data.
func (t *Training) OpenTrials(ctx context.Context, r *Rank, stamped bool) (*Trials, error) {
	const usualShare, usualHeld = 5, 1 << 13
	run := &training{Training: t, Rank: r.apart()}
	if r.Reports() {
		run.listener = r.listener
	}
	defer func() { r.releases, r.lacking = append(r.releases, run.releases...), run.lacking }()
	if err := run.openData(ctx); err != nil {
		return nil, err
	}
	if err := run.checkHeldApart(); err != nil { // it would favour the largest model
		return nil, err
	}
	if total := run.corpus.Total; run.holdout == nil {
		if total < 2*usualShare {
			return nil, setting.Errorf("%s are too few to hold any out", words.Counted(total, "sample"))
		}
		rows := min(total/usualShare, usualHeld)
		run.holdout, t.HoldoutShare = new(holdout), float64(rows)/float64(total)
		run.trainedOn, run.holdout.Part = samples.Split(run.corpus.Part, rows, t.Settings.Seed)
	}
	held := run.holdout.Part
	if held.Total > smallHoldout { // a number is kept for each of them, in every trial
		_, held = samples.Split(held, smallHoldout, t.Settings.Seed)
	}
	run.Infof("training on %s of dim %d, and judging by %d others", words.Counted(run.trainedOn.Total, "sample"), run.corpus.Dim(), held.Total)
	ts := &Trials{Held: inMemory(held.Source), opened: run}
	mark := float64(store.Digest(ts.Held, 0, 0, held.Total)) + float64(run.corpus.Total)
	marks := []float64{mark, -mark}
	if err := cmp.Or(held.Err(), r.Group.Max(marks)); err != nil {
		return nil, err
	} else if marks[0] != -marks[1] {
		return nil, fmt.Errorf("the ranks find different samples in %s; all must see the same", run.corpus.sample.File)
	}
	if stamped {
		if err := run.identifyAllData(ctx); err != nil {
			return nil, err
		}
		// A trial that has ended cannot be extended, so the rules for stopping count too.
		ts.Stamp = store.Hash(Commit, t.identity, t.Settings.Iters, t.Settings.Tol, t.MaxTime)
	}
	if err := run.verifyEarly(ctx); err != nil {
		return nil, err
	}
	return ts, run.prepareSamples(ctx)
}

// inMemory copies samples, unless they are too many. Scattered ones would cost every trial all the chunks of a corpus.
func inMemory(source engine.Source) engine.Source {
	const mostValues = 1 << 25
	rows, dim := int(source.Len()), source.Dim()
	if rows*dim > mostValues {
		return source
	}
	return copied{engine.Matrix{Rows: rows, Cols: dim, Data: source.Rows64(0, rows, make([]float64, rows*dim))}, source}
}

// copied samples still say where they came from.
type copied struct {
	engine.Matrix
	from engine.Source
}

func (c copied) Locate(row int64) (string, int64) { return c.from.Locate(row) }

// apart is a rank that has r's threads and files, but no neighbour and no listener.
func (r *Rank) apart() *Rank {
	return &Rank{
		Task: slurm.Task{Size: 1, LocalRanks: r.Task.LocalRanks}, Graph: alone(), Group: consensus.NewGroup(alone(), 0, nil), Guard: r.Guard,
		Threads: r.Threads, among: r.Task.Size, topology: "auto", watch: newStopwatch(time.Now(), 0, func() time.Duration { return 0 }),
	}
}

// A Trial is one of them.
type Trial struct {
	// Settings are the Training's, with another size.
	Settings engine.Settings
	// Share, unless it is 0, drops the trial after so much of its work.
	Share float64
	// Folder, unless it is empty, has its checkpoints under its Number, which is above 0.
	Folder string
	Number int
}

// Train gives a trial's model. If ctx ends, it leaves a checkpoint.
func (ts *Trials) Train(ctx context.Context, trial Trial) (_ *ckio.Model, err error) {
	from, asked := ts.opened, *ts.opened.Training
	if asked.Settings, err = trial.Settings.Resolve(); err != nil {
		return nil, err
	}
	// The identity names the largest trial's coder, which a smaller one must not take over as it resumes.
	asked.Unmeasured, asked.identity, asked.coderIsUsual = trial.Share > 0, maps.Clone(asked.identity), false
	t := &training{
		Training: &asked, Rank: from.apart(), corpus: from.corpus, trainedOn: from.trainedOn, featureMean: from.featureMean,
		dataRMS: from.dataRMS, share: trial.Share, history: history{started: time.Now()},
	}
	defer func() {
		for _, release := range t.releases {
			release()
		}
	}()
	site := t.site()
	if site.FeatureMean, site.Normalize = t.featureMean, t.Normalize; trial.Folder != "" {
		if site.Resume, err = t.resumeTrial(trial); err != nil {
			return nil, err
		}
	}
	if t.trainer, err = engine.NewTrainer(ctx, t.trainedOn.Source, t.Settings, site); err != nil {
		return nil, err
	}
	switch err = t.iterate(ctx); {
	case errors.Is(err, engine.ErrEmptyCodes): // a finding about this size, and no reason to give up the others
		t.stopReason, t.Unmeasured = EmptyCodes, true
		err = t.measureModel(ctx)
	case err != nil && ctx.Err() != nil && t.checkpoints != nil && t.history.iterations() > t.history.resumedAt:
		if err := t.saveCheckpoint(); err != nil {
			return nil, err
		}
		ts.Advanced = true
	case err == nil && trial.Share == 0:
		err = t.verifyLate(ctx)
	}
	if t.checkpoints = nil; err == nil {
		err = t.finish()
	}
	return t.Model, err
}

func (t *training) resumeTrial(trial Trial) (_ engine.State, err error) {
	c := &checkpoints{Rank: t.Rank, dir: trial.Folder, writes: true, saved: noCheckpoint}
	if c.store, err = checkpoint.Open(t.Guard, c.dir, trial.Number); err == nil {
		c.held, _, err = c.store.Load() // with none that is sound, the trial begins anew
	}
	if t.checkpoints = c; err != nil {
		return nil, Failure(err)
	}
	return t.resume()
}

// dropped is the stop reason of a trial that has had its share of the work, and otherwise empty.
func (t *training) dropped() string {
	const unforeseen = 8 // iterations, where the trainer cannot tell how many it will take
	if t.share == 0 {
		return ""
	}
	done := t.trainer.Progress()
	if t.MaxTime > 0 {
		done = max(done, t.history.last(secondsColumn)/t.MaxTime.Seconds())
	}
	if done >= t.share || done == 0 && t.history.iterations() >= unforeseen {
		return Dropped
	}
	return ""
}
