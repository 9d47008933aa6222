// Package audit is the job that measures how far Cloud K-SVD strays from centralized K-SVD.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/theory/audit"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/plots"
	"example.com/cksvd/io/store"
)

// Job is a job.Command.
type Job struct {
	Shards    []string `arg:"" name:"shard" help:"Files, folders or globs, split over the ranks as in train."`
	Ranks     int      `above:"0" placeholder:"N" help:"Sites, all simulated in this process. Default: one for each file."`
	Topology  string   `default:"auto" help:"Their graph, as in train."`
	Target    float64  `default:"0.001" help:"The deviation from centralized K-SVD to stay within: the sine of the largest angle between matching atoms."`
	Subsample int      `above:"0" placeholder:"N" help:"Audit at most N samples. Default: from 2000 to 20000, fewer for a larger dictionary."`
	Out       string   `placeholder:"DIR" help:"Save the audited samples, the start, the centralized dictionary and a plot of the search."`
	engine.Settings
	job.Asked
	job.Preprocessing
	job.Reading

	Result Result `kong:"-"`
}

const (
	startName, centralName, plotName = "start.h5", "centralized.h5", "search.png"

	auditIters    = 3
	maxAuditRanks = 1024
	// auditProducts sizes the default subsample: its samples times the entries of the dictionary.
	auditProducts = 1 << 26
	// maxAuditValues bounds the subsample, of which the audit holds several copies.
	maxAuditValues = 1 << 27
)

// A Result is the audit's report, and how to repeat it.
type Result struct {
	Samples       int64   `json:"samples"`
	CorpusSamples int64   `json:"corpus_samples"`
	Ranks         int     `json:"ranks"`
	Target        float64 `json:"target"`
	*audit.Report
	TrainFlags string `json:"train_flags,omitempty"` // for the user's shards
	Reproduce  string `json:"reproduce,omitempty"`   // a whole command, for the samples in --out

	centralPath string
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline { return job.Outline{Result: &j.Result} }

// Prepare refuses what makes another problem than the theorems', so that an audit without it would say nothing.
func (j *Job) Prepare(*job.Setup) (map[string]any, error) {
	if err := j.SpreadPositivity(&j.Positive, &j.PositiveAtoms); err != nil {
		return nil, err
	}
	if uncovered := named(map[string]bool{
		"positive": j.Positive || j.PositiveAtoms, "lambda2": j.Lambda2 != 0, "missing": cmp.Or(j.Missing, "refuse") != "refuse",
		"center-features": j.CenterFeatures, "normalize": j.Normalize,
	}); uncovered != nil {
		return nil, fmt.Errorf("the theorems do not cover %w: they are about the plain lasso with free atoms, on complete samples as given; audit without it", uncovered)
	}
	return nil, nil
}

// named lists the settings that are true, or is nil.
func named(settings map[string]bool) error {
	maps.DeleteFunc(settings, func(_ string, is bool) bool { return !is })
	if len(settings) == 0 {
		return nil
	}
	return setting.Errorf("<" + strings.Join(slices.Sorted(maps.Keys(settings)), ">, <") + ">")
}

// Work runs the audit.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	task, shards, err := j.task(ctx, r)
	if err != nil {
		return err
	}
	j.Result = Result{CorpusSamples: shards.Total, Ranks: len(task.Sites), Target: j.Target}
	found := &j.Result
	for _, Y := range task.Sites {
		found.Samples += int64(Y.Rows)
	}
	if j.Out != "" {
		r.Guard.Protect(append(shards.Paths, j.Topology, j.Init)...)
		names := append(store.ShardNames(found.Ranks), startName, centralName)
		if err := cmp.Or(r.Guard.Corpus(j.Out).Claim(names...), j.ledger(r).Claim(plotName)); err != nil {
			return err
		}
		if err := r.Guard.Begin(); err != nil {
			return err
		}
	}
	r.Infof("auditing %d of %s on %s", found.Samples, words.Counted(found.CorpusSamples, "sample"), words.Counted(found.Ranks, "site"))
	done := r.Stage("iterations and trials", 0)
	task.Progress = func() { done(1) }
	if found.Report, err = task.Run(ctx); err != nil {
		return err
	}
	if j.Sparsity != 0 && found.Sparsity > j.Sparsity {
		r.Warnf("at <lambda> %g codes have up to %d atoms, more than <sparsity> %d, so the theorem is checked with T0 = %d", found.Lambda, found.Sparsity, j.Sparsity, found.Sparsity)
	}
	if found.Least != nil {
		found.TrainFlags = shellWords(append(j.trainFlags(task.Settings), j.sourceFlags()...))
	}
	if j.Out == "" {
		return nil
	}
	return j.save(r, task)
}

func (j *Job) task(ctx context.Context, r *job.Rank) (task audit.Audit, shards *job.Sites, err error) {
	task = audit.Audit{Settings: j.Settings, Target: j.Target, Threads: r.Threads}
	start, err := job.ReadInit(job.TakeStartFile(&task.Settings), nil, &task.Settings)
	if err != nil {
		return task, nil, err
	}
	task.Start = job.StartOf(start)
	if !j.Given["iters"] {
		task.Settings.Iters = auditIters
	}
	if unused := named(map[string]bool{
		"preset": cmp.Or(j.Preset, "paper") != "paper", "coder": cmp.Or(j.Coder, "lasso") != "lasso",
		"precision": cmp.Or(j.Precision, "f64") != "f64", "replace": cmp.Or(j.Replace, "off") != "off",
		"batch": cmp.Or(j.Batch, engine.All) != engine.All, "block": cmp.Or(j.Block, 1) != 1,
		"mean-sparsity": j.MeanSparsity != 0, "max-error": j.MaxError != 0, "tol": j.Tol > 0,
	}); unused != nil {
		r.Warnf("ignoring %w: the theorems are about the preset paper with the lasso, in f64, for a fixed number of iterations", unused)
	}
	paths, _, err := ckio.List(j.Shards, 0)
	if err != nil {
		return task, nil, err
	}
	ranks := cmp.Or(j.Ranks, len(paths))
	if ranks > maxAuditRanks {
		return task, nil, setting.Errorf("audit simulates up to %d sites, not %d; give a smaller <ranks>", maxAuditRanks, ranks)
	}
	if task.Graph, err = job.LoadGraph(j.Topology, ranks, j.Seed); err != nil {
		return task, nil, err
	}
	options := j.ReadOptions()
	options.Centered = task.Settings.Center
	if shards, err = r.OpenSites(ctx, j.Shards, options, ranks); err != nil {
		return task, nil, err
	}
	dim, atoms := int64(shards.Sample.Dim), int64(task.Settings.Atoms)
	if err := job.CheckGramFits(engine.Coding{}, task.Settings.Atoms, shards.Sample.Dim, 1, ranks); err != nil {
		return task, nil, err
	}
	count := min(shards.Total, cmp.Or(int64(j.Subsample), max(2000, min(20_000, auditProducts/dim/atoms))))
	if count > maxAuditValues/dim {
		return task, nil, setting.Errorf("audit holds up to %d samples of dim %d, not %d; give a smaller <subsample>", maxAuditValues/dim, dim, count)
	}
	for _, site := range shards.Corpora {
		if count < shards.Total {
			break
		} else if err := site.Verify(ctx); err != nil {
			return task, nil, err
		}
	}
	task.Settings.PatchShape = shards.Sample.Patch.Shape
	task.Sites, err = subsample(shards, count, j.Seed, task.Settings.Center)
	return task, shards, err
}

// trainFlags define the run that met the target, but for its samples and start.
func (j *Job) trainFlags(s engine.Settings) []string {
	r := j.Result
	flags := strings.Fields(fmt.Sprintf(
		"--preset paper --coder lasso --lambda %g --atoms %d --iters %d --power-iters %d --consensus plain --consensus-iters %d --seed %d --ranks %d",
		r.Lambda, s.Atoms, s.Iters, r.Least.PowerIters, r.Least.ConsensusIters, j.Seed, r.Ranks))
	return append(flags, "--topology", j.Topology)
}

// sourceFlags repeat how the user's samples were read and the start was made.
func (j *Job) sourceFlags() (flags []string) {
	for s := range setting.All(j) {
		if !slices.Contains([]string{"init", "dataset", "transpose", "last-axis", "center"}, s.Flag) || s.Value.IsZero() {
			continue
		}
		if flags = append(flags, "--"+s.Flag); s.Value.Kind() != reflect.Bool {
			flags = append(flags, s.String())
		}
	}
	return flags
}

// ledger takes a plot without a record for an earlier release's, if it lies beside that release's other files.
func (j *Job) ledger(r *job.Rank) store.Ledger {
	ledger := r.Guard.Ledger(j.Out)
	ledger.Disposable = func(name string) bool { return !ledger.Has(name) && store.IsResult(ledger.Path(centralName)) }
	return ledger
}

// save writes what train needs to repeat the measurement.
func (j *Job) save(rank *job.Rank, task audit.Audit) error {
	r, folder, names := &j.Result, rank.Guard.Corpus(j.Out), store.ShardNames(len(task.Sites))
	work, err := folder.Work(rand.Uint32(), true)
	part := ckio.Part{Run: ckio.RunOf(r.Samples, r.Ranks, r.Centralized), Parts: len(names)}
	for ; part.Index < len(names) && err == nil; part.Index++ {
		err = writeSamples(work.At(names[part.Index]), task.Sites[part.Index], part)
		part.First += int64(task.Sites[part.Index].Rows)
	}
	if err != nil {
		return err
	}
	for name, D := range map[string]engine.Matrix{startName: r.Start.D, centralName: r.Centralized} {
		if err := ckio.WriteModel(work.At(name), &ckio.Model{Atoms: D.Rows, Dim: D.Cols, D: D.Data, QInit: r.Start.QInit, DRef: r.Start.DRef}); err != nil {
			return err
		}
	}
	if err := folder.Commit(work, append(names, startName, centralName)...); err != nil {
		return err
	}
	r.centralPath = filepath.Join(j.Out, centralName)
	if r.Least != nil {
		command := []string{"cksvd-run", "train", filepath.Join(j.Out, "shard-{rank:04}.h5"), "--out", filepath.Join(j.Out, "site-{rank}.h5"), "--init", filepath.Join(j.Out, startName)}
		r.Reproduce = shellWords(append(command, j.trainFlags(task.Settings)...))
	}
	plot, err := j.ledger(rank).At(plotName, nil)
	if err != nil {
		return err
	}
	return plots.Write(plot, r.charts()...)
}

func writeSamples(out store.Output, Y engine.Matrix, part ckio.Part) error {
	shard, err := ckio.CreateShard(out, ckio.ShardOptions{Rows: int64(Y.Rows), Dim: Y.Cols, Float64: true, Part: part})
	if err != nil {
		return err
	}
	defer shard.Abort()
	if err := shard.WriteRows64(0, Y.Data); err != nil {
		return err
	}
	return shard.Commit()
}
