package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

type trainCmd struct {
	Shards []string `arg:"" name:"shard" help:"Files, folders or globs. {rank} in a path means each rank's own."`
	Out    string   `required:"" placeholder:"MODEL" help:"The model to write. With {rank}, every rank writes its own."`

	Picture string   `placeholder:"PNG" help:"Also draw the atoms."`
	Holdout []string `placeholder:"SHARD" sep:"none" help:"Shards to score but not train on, for a curve of held-out error. May be repeated."`
	Memory  byteSize `placeholder:"SIZE" help:"Working arrays above this size per rank, such as 4G, go to files under --scratch. Default: half the rank's memory."`

	learningFlags
	MaxTime         duration `group:"Learning" placeholder:"TIME" help:"Stop after the iteration in which this time, such as 90s, has passed."`
	Checkpoint      string   `group:"Checkpoints" placeholder:"DIR" help:"Save here at intervals and on a signal. The same command resumes."`
	CheckpointEvery duration `group:"Checkpoints" placeholder:"TIME" help:"The most work that a crash may lose. Default: 5m."`

	shardFlags
	rankFlags
	threadsFlag
	profileFlag
	jsonFlag
}

func (*trainCmd) Help() string {
	return `With no --iters, --tol or --max-time, the run stops when the error no longer falls.

Examples:

  cksvd-run train shards/ --out model.h5 --atoms 256 --sparsity 8 --picture atoms.png
  srun cksvd-run train shards/ --out model.h5 --atoms 256 --sparsity 8 --checkpoint ckpt/`
}

func (c *trainCmd) Run(ctx context.Context) error {
	if c.Out == "" {
		return errors.New("--out is empty")
	}
	if c.CheckpointEvery != 0 && c.Checkpoint == "" {
		return errors.New("--checkpoint-every needs --checkpoint DIR")
	}
	c.CheckpointEvery = cmp.Or(c.CheckpointEvery, duration(5*time.Minute))
	t := &training{flags: c}
	defer func() {
		if t.checkpoints != nil {
			t.checkpoints.store.Close()
		}
	}()
	return c.run(ctx, jobSpec{
		threads: c.threadsFlag, seed: c.Seed, rendezvous: filepath.Dir(outputOf(c.Out, 0)),
		prepare: t.prepare,
		work: c.profiled(func(ctx context.Context, j *job) error {
			t.job = j
			return t.conclude(t.learn(ctx))
		}),
	})
}

// prepare resolves the flags and checks the paths.
func (t *training) prepare(task slurm.Task) (map[string]string, error) {
	c := t.flags
	learning := c.learningFlags
	learning.Init, _ = ckio.ForRank(c.Init, task.Rank)
	var err error
	if t.settings, t.start, err = learning.settings(); err != nil {
		return nil, err
	}
	if c.MaxTime > 0 {
		t.settings.Tol = cmp.Or(t.settings.Tol, neverConverged)
	}
	if t.settings, err = t.settings.Resolve(); err != nil {
		return nil, err
	}
	// Opening the shards may take long, so this is asked now, and again when their dim is known.
	if err := checkGramFits(t.settings.Coding, t.settings.Atoms, 1, 1, task.LocalRanks); err != nil {
		return nil, err
	}
	if t.shards, err = listShards(c.Shards, task.Rank); err != nil {
		return nil, err
	}
	if c.Holdout != nil {
		if t.holdoutShards, err = listShards(c.Holdout, task.Rank); err != nil {
			return nil, fmt.Errorf("--holdout: %w", err)
		}
	}
	inputs := slices.Concat(t.shards.paths, t.holdoutShards.paths, c.files(), []string{learning.startFile()})
	if err := checkOutputs(task.Rank, inputs, c.Out, c.Picture, c.CPUProfile); err != nil {
		return nil, err
	}

	t.identity = identityOf(t.settings, t.start)
	shared := maps.Clone(t.identity)
	maps.Copy(shared, spell(map[string]any{
		"the command": "train", "--iters": t.settings.Iters, "--tol": t.settings.Tol, "--max-time": time.Duration(c.MaxTime),
		"the use of --checkpoint": c.Checkpoint != "", "--checkpoint-every": time.Duration(c.CheckpointEvery),
		"the use of --holdout": c.Holdout != nil, "the use of {rank} in shards": t.shards.own,
	}))
	if !t.exact() && hasRank(c.Init) {
		delete(shared, "--init") // sites' dictionaries may differ, so their starts may
	}
	return shared, nil
}

func (t *training) exact() bool { return t.settings.Consensus == "exact" }

// identityOf lists, by flag, the settings that shape every iteration. The
// stopping rules are not among them. Checkpoints hold these names and spellings.
func identityOf(s engine.Settings, start *engine.Start) map[string]string {
	identity := codingIdentity(s.Coding)
	maps.Copy(identity, spell(map[string]any{
		"--preset": s.Preset, "--atoms": s.Atoms, "--batch": batchSize(s.Batch), "--block": blockSize(s.Block),
		"--power-iters": s.PowerIters, "--consensus": s.Consensus, "--consensus-iters": s.ConsensusIters,
		"--init": s.Init, "--replace": s.Replace, "--seed": s.Seed,
	}))
	if start != nil {
		identity["--init"] = fingerprint(start.D.Data, start.QInit, start.DRef)
	}
	return identity
}

func codingIdentity(c engine.Coding) map[string]string {
	return spell(map[string]any{
		"--coder": c.Coder, "--sparsity": c.Sparsity, "--mean-sparsity": c.MeanSparsity, "--lambda": c.Lambda,
		"--max-error": c.MaxError, "--solver": c.Solver, "--center": c.Center, "--precision": c.Precision,
	})
}

func spell(values map[string]any) map[string]string {
	texts := map[string]string{}
	for name, value := range values {
		texts[name] = fmt.Sprint(value)
	}
	return texts
}

// fingerprint stands for a file's numbers, wherever the file lies.
func fingerprint(arrays ...[]float64) string {
	hash := sha256.New()
	for _, array := range arrays {
		_ = binary.Write(hash, binary.LittleEndian, array) // a hash takes all it is given
	}
	return fmt.Sprintf("a file with the digest %.6x", hash.Sum(nil))
}
