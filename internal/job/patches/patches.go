// Package patches is the job that cuts images, volumes and signals into shards of patches.
package patches

import (
	"cmp"
	"context"
	"fmt"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/store"
	"example.com/cksvd/slurm"
)

// Job is a job.Command.
type Job struct {
	Images []string `arg:"" name:"image-or-dir" scope:"rank" help:"PNG, JPEG, TIFF, BMP or WebP images, HDF5 or .npy arrays, folders of them (searched at any depth), or globs."`
	Out    string   `scope:"rank" required:"" placeholder:"DIR" help:"The folder for shard-NNNN.h5."`
	Shards int      `above:"0" most:"100000" placeholder:"N" help:"Files to split the patches over. Default: one a rank."`
	images.Cut
	Ordered     bool   `help:"Keep every patch in order, cover every pixel, and record where each is from, so that decode can give the images back."`
	Dataset     string `placeholder:"PATH" help:"The array within files that have several. Default: /Y, or the only plausible one."`
	Compression string `enum:"none,gzip,zstd" default:"none" help:"none, which train can map, gzip or zstd."`
	job.Seeded

	Summary Summary `kong:"-"`
}

// Summary is over all ranks.
type Summary struct {
	images.PatchCounts
	Shards []string `json:"shards"`
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline {
	return job.Outline{Rendezvous: j.Out, Seed: j.Seed, Result: &j.Summary}
}

// Prepare checks the settings and the folder.
func (j *Job) Prepare(setup *job.Setup) (_ map[string]any, err error) {
	task := setup.Task
	j.Size = cmp.Or(j.Size, geometry.Size{1, 8, 8})
	if err := j.Check(); err != nil {
		return nil, err
	}
	if j.Ordered && j.Selects() {
		return nil, setting.Errorf("<ordered> keeps every patch, so it goes with neither <count> nor <min-std>")
	}
	if job.HasRank(j.Out) || task.Launcher == slurm.Peers {
		return nil, setting.Errorf("ranks shuffle patches through one shared <out>, without {rank} or <peers>; separate sites each run patches alone")
	}
	if j.Shards = cmp.Or(j.Shards, task.Size); task.Rank == 0 {
		err = setup.Guard.Corpus(j.Out).Claim(store.ShardNames(j.Shards)...)
	}
	return map[string]any{"the command": "patches"}, err
}

// Work writes the shards.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	shards := r.Guard.Corpus(j.Out).Paths(store.ShardNames(j.Shards)...)
	cutting := r.Cutting(j.Cut, j.Seed)
	cutting.Ordered, cutting.Dataset, cutting.Scratch = j.Ordered, j.Dataset, j.Out
	counts, err := images.PatchJob{Job: cutting, Inputs: j.Images, Out: j.Out, Shards: j.Shards, Compression: j.Compression}.Run(ctx)
	if err != nil || !r.Reports() {
		return err
	}
	if j.Summary = (Summary{counts, shards}); counts.Patches < j.Count {
		r.Warnf("the images have only %d of the %d patches asked for", counts.Patches, j.Count)
	}
	if counts.PassedOver > 0 {
		r.FallShort(fmt.Errorf("%s could not be used; the shards hold the patches of the others", words.Counted(counts.PassedOver, "image")))
	}
	r.Infof("wrote %d patches of dim %d from %s to %s in %s", counts.Patches, counts.Dim, words.Counted(counts.Images, "image"), words.Counted(len(shards), "shard"), j.Out)
	return nil
}
