package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"example.com/cksvd/internal/job"
)

type encodeCmd struct {
	Shards      []string `arg:"" name:"shard" help:"Files, folders or globs. {rank} in a path means each rank's own."`
	Dict        string   `required:"" placeholder:"MODEL" help:"A model, or any file with a matrix /D of atoms."`
	Out         string   `required:"" placeholder:"CODES" help:"The codes to write. With {rank}, every rank writes its own."`
	Compression string   `enum:"none,gzip,zstd" default:"none" help:"none, gzip or zstd."`

	codingFlags
	checkpointFlags
	shardFlags
	rankFlags
	threadsFlag
	seedFlag
	profileFlag
	jsonFlag
}

func (*encodeCmd) Help() string {
	return `The coder, its settings and the precision default to those stored with the dictionary.

Examples:

  cksvd-run encode shards/ --dict model.h5 --out codes.h5
  cksvd-run encode shards/ --dict model.h5 --out codes.h5 --coder lasso --lambda 0.1`
}

func (c *encodeCmd) Run(ctx context.Context) error {
	if c.Out == "" {
		return errors.New("--out is empty")
	}
	overrides, err := c.overrides()
	if err != nil {
		return err
	}
	var bar lazyProgress
	defer bar.Finish()
	e := &job.Encoding{
		Data: c.samples(c.Shards), Dict: c.Dict, Overrides: overrides,
		Checkpoint: c.Checkpoint, CheckpointEvery: time.Duration(c.CheckpointEvery),
		Out: c.Out, Compression: c.Compression, Others: job.Others{Inputs: c.files(), Output: c.CPUProfile},
		Progress: bar.showCoded,
	}
	return c.run(ctx, e, jobSpec{
		threads: c.threadsFlag, seed: c.Seed, rendezvous: filepath.Dir(job.OutputOf(c.Out, 0)), output: c.Out, profile: c.CPUProfile, summary: c.ifJSON(&e.Summary),
	})
}

func (f codingFlags) overrides() (job.Overrides, error) {
	if f.Positive.ofAtoms() {
		return job.Overrides{}, fmt.Errorf("--positive %s is for train, since the atoms are given here; use --positive codes", f.Positive)
	}
	return job.Overrides{Coding: f.coding(), CenterFeatures: isOn(f.CenterFeatures), Normalize: isOn(f.Normalize), Off: f.switchedOff()}, nil
}

func (l *lazyProgress) showCoded(done, total int64) {
	l.show(done, total, func() string { return fmt.Sprintf("samples coded on this rank: %d of %d", done, total) })
}
