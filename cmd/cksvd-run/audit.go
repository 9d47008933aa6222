package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/theory/audit"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

type auditCmd struct {
	Shards    []string `arg:"" name:"shard" help:"Files, folders or globs, split over the ranks as in train."`
	Ranks     positive `placeholder:"N" help:"Sites, all simulated in this process. Default: one for each file."`
	Topology  string   `default:"auto" help:"Their graph, as in train."`
	Target    float64  `default:"0.001" help:"The deviation from centralized K-SVD to stay within: the sine of the largest angle between matching atoms."`
	Subsample positive `placeholder:"N" help:"Audit at most N samples. Default: from 2000 to 20000, fewer for a larger dictionary."`
	Out       string   `placeholder:"DIR" help:"Save the audited samples, the start, the centralized dictionary and a plot of the search."`
	engine.Settings
	job.Asked
	job.Preprocessing
	shardFlags
	threadsFlag
	jsonFlag
}

func (*auditCmd) Help() string {
	return `Runs the preset paper beside centralized K-SVD, both with the lasso and from one start, for 3 iterations
unless --iters says otherwise. Give --lambda, or --sparsity to have one chosen that keeps every code within it.
It checks the convergence theorem's assumptions, and finds the least --power-iters and --consensus-iters that meet --target.

Example:

  cksvd-run audit shards/ --atoms 64 --sparsity 4 --ranks 8 --topology ring --target 1e-3`
}

const (
	auditIters    = 3
	maxAuditRanks = 1024
	// auditProducts sizes the default subsample: its samples times the entries of the dictionary.
	auditProducts = 1 << 26
	// maxAuditValues bounds the subsample, of which the audit holds several copies.
	maxAuditValues = 1 << 27
)

// auditReport is the command's result.
type auditReport struct {
	Samples       int64   `json:"samples"`
	CorpusSamples int64   `json:"corpus_samples"`
	Ranks         int     `json:"ranks"`
	Target        float64 `json:"target"`
	*audit.Report
	TrainFlags string `json:"train_flags,omitempty"` // for the user's shards
	Reproduce  string `json:"reproduce,omitempty"`   // a whole command, for the samples in --out

	centralPath string
}

func (c *auditCmd) Run(ctx context.Context, parsed *kong.Context) error {
	give(c, parsed)
	task, shards, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	r := auditReport{CorpusSamples: shards.total, Ranks: len(task.Sites), Target: c.Target}
	for _, Y := range task.Sites {
		r.Samples += int64(Y.Rows)
	}
	var saved []string
	if c.Out != "" {
		inputs := append(shards.paths, c.Topology, c.Init)
		if saved, err = prepareShards(c.Out, r.Ranks, inputs); err != nil {
			return err
		}
		if err := prepareFolder(c.Out, inputs, "start.h5", "centralized.h5", "search.png"); err != nil {
			return err
		}
	}
	infof("auditing %d of %s on %s", r.Samples, counted(r.CorpusSamples, "sample"), counted(r.Ranks, "site"))
	bar := newProgress("iterations and trials", 0)
	defer bar.Finish()
	task.Progress = func() { bar.Add(1) }
	if r.Report, err = task.Run(ctx); err != nil {
		return err
	}
	bar.Finish()
	if c.Sparsity != 0 && r.Sparsity > int(c.Sparsity) {
		warnf("at --lambda %g codes have up to %d atoms, more than --sparsity %d, so the theorem is checked with T0 = %d", r.Lambda, r.Sparsity, c.Sparsity, r.Sparsity)
	}
	if r.Least != nil {
		r.TrainFlags = shellWords(append(c.trainFlags(r, task.Settings), c.sourceFlags()...))
	}
	if c.Out != "" {
		if err := c.save(&r, task, saved); err != nil {
			return err
		}
	}
	if c.JSON {
		return printJSON(r)
	}
	r.print()
	return nil
}

func (c *auditCmd) prepare(ctx context.Context) (task audit.Task, shards *siteShards, err error) {
	task = audit.Task{Target: c.Target, Threads: c.threads()}
	if err := c.SpreadPositivity(&c.Positive, &c.PositiveAtoms); err != nil {
		return task, nil, err
	}
	task.Settings = c.Settings
	start, err := job.ReadInit(job.TakeStartFile(&task.Settings), nil, &task.Settings)
	if err != nil {
		return task, nil, err
	}
	task.Start = job.StartOf(start)
	if !c.Given["iters"] {
		task.Settings.Iters = auditIters
	}
	if err := c.checkCovered(); err != nil {
		return task, nil, err
	}
	c.warnOfUnusedFlags(task.Settings)
	paths, _, err := ckio.List(c.Shards, 0)
	if err != nil {
		return task, nil, err
	}
	ranks := cmp.Or(int(c.Ranks), len(paths))
	if ranks > maxAuditRanks {
		return task, nil, fmt.Errorf("audit simulates up to %d sites, not %d; give a smaller --ranks", maxAuditRanks, ranks)
	}
	if task.Graph, err = job.LoadGraph(c.Topology, ranks, c.Seed); err != nil {
		return task, nil, err
	}
	options := c.options(c.threads())
	options.Centered = task.Settings.Center
	if shards, err = openSites(ctx, c.Shards, options, ranks); err != nil {
		return task, nil, err
	}
	dim, atoms := int64(shards.sample.Dim), int64(task.Settings.Atoms)
	if err := job.CheckGramFits(engine.Coding{}, task.Settings.Atoms, shards.sample.Dim, 1, ranks); err != nil {
		return task, nil, err
	}
	count := min(shards.total, cmp.Or(int64(c.Subsample), max(2000, min(20_000, auditProducts/dim/atoms))))
	if count > maxAuditValues/dim {
		return task, nil, fmt.Errorf("audit holds up to %d samples of dim %d, not %d; give a smaller --subsample", maxAuditValues/dim, dim, count)
	}
	task.Settings.PatchShape = shards.sample.Patch.Shape
	task.Sites, err = shards.subsample(count, c.Seed, task.Settings.Center)
	return task, shards, err
}

// checkCovered refuses what makes another problem than the theorems', so that an audit without it would say nothing.
func (c *auditCmd) checkCovered() error {
	for _, flag := range []struct {
		name string
		on   bool
	}{
		{"--positive", c.Positive || c.PositiveAtoms}, {"--lambda2", c.Lambda2 != 0},
		{"--missing", cmp.Or(c.Missing, "refuse") != "refuse"}, {"--center-features", c.CenterFeatures}, {"--normalize", c.Normalize},
	} {
		if flag.on {
			return fmt.Errorf("the theorems do not cover %s: they are about the plain lasso with free atoms, on complete samples as given; audit without it", flag.name)
		}
	}
	return nil
}

// warnOfUnusedFlags names those of train's flags that ask for something the theorems do not cover.
func (c *auditCmd) warnOfUnusedFlags(s engine.Settings) {
	var unused []string
	for _, flag := range []struct {
		name  string
		other bool
	}{
		{"--preset", cmp.Or(s.Preset, "paper") != "paper"}, {"--coder", cmp.Or(s.Coder, "lasso") != "lasso"},
		{"--precision", cmp.Or(s.Precision, "f64") != "f64"}, {"--replace", cmp.Or(s.Replace, "off") != "off"},
		{"--batch", cmp.Or(s.Batch, engine.All) != engine.All}, {"--block", cmp.Or(s.Block, 1) != 1},
		{"--mean-sparsity", s.MeanSparsity != 0}, {"--max-error", s.MaxError != 0}, {"--tol", s.Tol > 0},
	} {
		if flag.other {
			unused = append(unused, flag.name)
		}
	}
	if unused != nil {
		warnf("ignoring %s: the theorems are about the preset paper with the lasso, in f64, for a fixed number of iterations", strings.Join(unused, ", "))
	}
}

// trainFlags define the run that met the target, but for its samples and start.
func (c *auditCmd) trainFlags(r auditReport, s engine.Settings) []string {
	flags := strings.Fields(fmt.Sprintf(
		"--preset paper --coder lasso --lambda %g --atoms %d --iters %d --power-iters %d --consensus plain --consensus-iters %d --seed %d --ranks %d",
		r.Lambda, s.Atoms, s.Iters, r.Least.PowerIters, r.Least.ConsensusIters, c.Seed, r.Ranks))
	return append(flags, "--topology", c.Topology)
}

// sourceFlags repeat how the user's samples were read and the start was made.
func (c *auditCmd) sourceFlags() (flags []string) {
	if c.Init != "" {
		flags = append(flags, "--init", c.Init)
	}
	if c.Dataset != "" {
		flags = append(flags, "--dataset", c.Dataset)
	}
	if c.Transpose {
		flags = append(flags, "--transpose")
	}
	if c.Center {
		flags = append(flags, "--center")
	}
	return flags
}

// save writes what train needs to repeat the measurement.
func (c *auditCmd) save(r *auditReport, task audit.Task, shards []string) error {
	for i, Y := range task.Sites {
		if err := writeSamples(shards[i], Y); err != nil {
			return err
		}
	}
	start := filepath.Join(c.Out, "start.h5")
	r.centralPath = filepath.Join(c.Out, "centralized.h5")
	for path, D := range map[string]engine.Matrix{start: r.Start.D, r.centralPath: r.Centralized} {
		if err := ckio.WriteModel(new(store.Guard).At(path), &ckio.Model{Atoms: D.Rows, Dim: D.Cols, D: D.Data, QInit: r.Start.QInit, DRef: r.Start.DRef}); err != nil {
			return err
		}
	}
	if r.Least != nil {
		command := []string{"cksvd-run", "train", filepath.Join(c.Out, "shard-{rank:04}.h5"), "--out", filepath.Join(c.Out, "site-{rank}.h5"), "--init", start}
		r.Reproduce = shellWords(append(command, c.trainFlags(*r, task.Settings)...))
	}
	return writePlot(filepath.Join(c.Out, "search.png"), r.charts()...)
}

func writeSamples(path string, Y engine.Matrix) error {
	shard, err := ckio.CreateShard(new(store.Guard).At(path), ckio.ShardOptions{Rows: int64(Y.Rows), Dim: Y.Cols, Float64: true})
	if err != nil {
		return err
	}
	defer shard.Abort()
	if err := shard.WriteRows64(0, Y.Data); err != nil {
		return err
	}
	return shard.Commit()
}
