package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/images"
	"example.com/cksvd/slurm"
)

type patchesCmd struct {
	Images      []string `arg:"" name:"image-or-dir" help:"PNG, JPEG, TIFF, BMP or WebP files, folders of them (searched at any depth), or globs."`
	Out         string   `required:"" placeholder:"DIR" help:"The folder for shard-NNNN.h5."`
	Size        positive `default:"8" help:"The side of a patch, in pixels."`
	Stride      positive `default:"1" help:"The distance between patches, in pixels."`
	Count       positive `placeholder:"N" help:"Keep a uniform sample of N patches. Default: all."`
	Shards      positive `placeholder:"N" help:"Files to split the patches over. Default: one a rank."`
	Color       bool     `help:"Keep red, green and blue. Default: Rec. 709 luma."`
	MinStd      float64  `placeholder:"S" help:"Leave out flat patches: those with a standard deviation below S, where white is 1."`
	KeepMean    bool     `help:"Do not subtract each patch's mean."`
	Compression string   `enum:"none,gzip,zstd" default:"none" help:"none, which train can map, gzip or zstd."`

	rankFlags
	threadsFlag
	seedFlag
	jsonFlag
}

func (*patchesCmd) Help() string {
	return `Patches are shuffled across all images. Files that cannot be used are named and passed over.

Examples:

  cksvd-run patches photos/ --out shards --size 8 --count 200000
  srun cksvd-run patches photos/ --out shards --size 12 --color --min-std 0.01`
}

const (
	maxPatchValues = 1 << 16 // the longest sample that a shard may have
	maxPatchShards = 100_000
)

func (c *patchesCmd) Run(ctx context.Context) error {
	return c.run(ctx, c, jobSpec{threads: c.threadsFlag, seed: c.Seed, rendezvous: c.Out})
}

func (c *patchesCmd) Prepare(task slurm.Task) (map[string]string, error) {
	largest := int(math.Sqrt(maxPatchValues))
	if c.Color {
		largest = int(math.Sqrt(maxPatchValues / 3))
	}
	switch {
	case int(c.Size) > largest:
		return nil, fmt.Errorf("--size %d is over the limit of %d, at which a patch has %d values", c.Size, largest, maxPatchValues)
	case c.Size == 1 && !c.KeepMean:
		return nil, errors.New("--size must be at least 2: one pixel less its mean is nothing")
	case !(c.MinStd >= 0 && c.MinStd <= 0.5):
		return nil, fmt.Errorf("--min-std must be from 0 to 0.5, since white is 1, but is %g", c.MinStd)
	case c.Shards > maxPatchShards:
		return nil, fmt.Errorf("--shards %d is over the limit of %d", c.Shards, maxPatchShards)
	case c.Out == "":
		return nil, errors.New("--out is empty")
	case job.HasRank(c.Out) || task.Launcher == slurm.Peers:
		return nil, errors.New("ranks shuffle patches through one shared --out, without {rank} or --peers; separate sites each run patches alone")
	}
	c.Shards = cmp.Or(c.Shards, positive(task.Size))
	if task.Rank == 0 {
		if _, err := prepareShards(c.Out, int(c.Shards), c.Images); err != nil {
			return nil, err
		}
	}
	return job.Spell(map[string]any{
		"the command": "patches", "--size": c.Size, "--stride": c.Stride, "--count": c.Count, "--shards": c.Shards,
		"--color": c.Color, "--min-std": c.MinStd, "--keep-mean": c.KeepMean, "--seed": c.Seed,
	}), prepareFolder(c.Out, nil)
}

func (c *patchesCmd) Work(ctx context.Context, r *job.Rank) error {
	shards := make([]string, c.Shards)
	for i := range shards {
		shards[i] = filepath.Join(c.Out, fmt.Sprintf("shard-%04d.h5", i))
	}
	var bars stageProgress
	counts, err := images.PatchJob{
		Cut:    images.Cut{Size: int(c.Size), Stride: int(c.Stride), Color: c.Color, KeepMean: c.KeepMean, MinStd: c.MinStd},
		Inputs: c.Images, Shards: shards, Count: int64(c.Count), Compression: c.Compression, Seed: c.Seed, Threads: r.Threads,
		Rank: r.Task.Rank, Ranks: r.Task.Size, Sum: r.Group.Sum,
		Warn: func(message string) { warnf("%s", message) }, Stage: bars.begin,
	}.Run(ctx)
	bars.finish()
	if err != nil || !r.Reports() {
		return err
	}
	if counts.Patches < int64(c.Count) {
		warnf("the images have only %d of the %d patches asked for", counts.Patches, c.Count)
	}
	infof("wrote %d patches of dim %d from %s to %s in %s", counts.Patches, counts.Dim, counted(counts.Images, "image"), counted(len(shards), "shard"), c.Out)
	if !c.JSON {
		return nil
	}
	return printJSON(struct {
		images.PatchCounts
		Shards []string `json:"shards"`
	}{counts, shards})
}

// stageProgress shows one part of the work after another.
type stageProgress struct{ current *progress }

func (s *stageProgress) begin(name string, total int64) (done func(n int64)) {
	s.finish()
	s.current = newProgress(name, total)
	return s.current.Add
}

func (s *stageProgress) finish() {
	if s.current != nil {
		s.current.Finish()
	}
}
