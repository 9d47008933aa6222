package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"example.com/cksvd/internal/job"
)

type trainCmd struct {
	Shards []string `arg:"" name:"shard" help:"Files, folders or globs. {rank} in a path means each rank's own."`
	Out    string   `required:"" placeholder:"MODEL" help:"The model to write. With {rank}, every rank writes its own."`

	Picture      string       `placeholder:"PNG" help:"Also draw the atoms."`
	Holdout      []string     `placeholder:"SHARD" sep:"none" help:"Shards to score but not train on, for a curve of held-out error. May be repeated."`
	HoldoutShare positiveReal `placeholder:"X" help:"Hold out this share of the samples, such as 0.05, in place of --holdout."`
	Memory       byteSize     `placeholder:"SIZE" help:"Working arrays above this size per rank, such as 4G, go to files under --scratch. Default: half the rank's memory."`

	learningFlags
	MaxTime      duration `group:"Learning" placeholder:"TIME" help:"Stop after the iteration in which this time, such as 90s, has passed."`
	ShareSamples *string  `group:"Ranks" enum:"on,off" placeholder:"on|off" help:"Whether single samples may leave their rank, to start or replace an atom. Default: off with --peers, else on."`
	checkpointFlags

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
	settings, err := c.settings()
	if err != nil {
		return err
	}
	if settings.KeepSamples = c.Peers != ""; c.ShareSamples != nil {
		settings.KeepSamples = *c.ShareSamples == "off"
	}
	var bar lazyProgress
	defer bar.Finish()
	t := &job.Training{
		Settings: settings, InitFile: c.startFile(), NoIterations: c.Iters != nil && *c.Iters == 0, MaxTime: time.Duration(c.MaxTime),
		Data: c.samples(c.Shards), Holdout: c.samples(c.Holdout), Out: c.Out, Picture: c.Picture, Others: job.Others{Inputs: c.files(), Output: c.CPUProfile},
		HoldoutShare: float64(c.HoldoutShare), CenterFeatures: isOn(c.CenterFeatures), Normalize: isOn(c.Normalize), Off: c.switchedOff(),
		Checkpoint: c.Checkpoint, CheckpointEvery: time.Duration(c.CheckpointEvery), Memory: int64(c.Memory),
		Progress: func(s job.Status) { bar.show(int64(1000*s.Done), 1000, s.String) },
	}
	bar.due = processStart // the first iteration always gets a line
	return c.run(ctx, t, jobSpec{
		threads: c.threadsFlag, seed: c.Seed, rendezvous: filepath.Dir(job.OutputOf(c.Out, 0)), output: c.Out, profile: c.CPUProfile, summary: c.ifJSON(&t.Summary),
	})
}
