package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/images"
	"example.com/cksvd/slurm"
)

type patchesCmd struct {
	Images      []string      `arg:"" name:"image-or-dir" help:"PNG, JPEG, TIFF, BMP or WebP images, HDF5 or .npy arrays, folders of them (searched at any depth), or globs."`
	Out         string        `required:"" placeholder:"DIR" help:"The folder for shard-NNNN.h5."`
	Size        geometry.Size `default:"8" help:"A patch in pixels: 8 is a square, 4,16 an oblong, 6,6,6 a block of a volume, and 128, a window along a signal."`
	Stride      strides       `default:"1" help:"The distance between patches in pixels: one number, or one for each axis."`
	Ordered     bool          `help:"Keep every patch in order, cover every pixel, and record where each is from, so that decode can give the images back."`
	Count       positive      `placeholder:"N" help:"Keep a uniform sample of N patches. Default: all."`
	Shards      positive      `placeholder:"N" help:"Files to split the patches over. Default: one a rank."`
	Color       bool          `help:"Put all channels in one patch. Default: the luma of red, green and blue, and other channels one by one."`
	MinStd      float64       `placeholder:"S" help:"Leave out flat patches: those with a standard deviation below S, where white is 1 in 8 and 16 bits."`
	KeepMean    bool          `help:"Do not subtract each patch's mean."`
	KeepMissing bool          `help:"Keep the patches that have cells without data, as NaN, for train --missing mask. Default: leave them out, unless --ordered."`
	Dataset     string        `placeholder:"PATH" help:"The array within HDF5 files. Default: /Y, or the only plausible one."`
	Compression string        `enum:"none,gzip,zstd" default:"none" help:"none, which train can map, gzip or zstd."`

	rankFlags
	threadsFlag
	seedFlag
	jsonFlag
}

func (*patchesCmd) Help() string {
	return `Patches are shuffled across all images. Files that cannot be used are named and passed over.

Examples:

  cksvd-run patches photos/ --out shards --size 8 --count 200000
  srun cksvd-run patches photos/ --out shards --size 12 --color --min-std 0.01
  cksvd-run patches volume.tif --out blocks --size 6,6,6 --stride 3 --ordered`
}

const maxPatchShards = 100_000

// strides is a size in which one number stands for every axis.
type strides struct{ geometry.Size }

func (s *strides) UnmarshalText(text []byte) error {
	err := s.Size.UnmarshalText(text)
	if !bytes.Contains(text, []byte(",")) {
		s.Size[0] = s.Size[2]
	}
	return err
}

func (c *patchesCmd) Run(ctx context.Context) error {
	return c.run(ctx, c, jobSpec{threads: c.threadsFlag, seed: c.Seed, rendezvous: c.Out})
}

func (c *patchesCmd) Prepare(setup *job.Setup) (map[string]any, error) {
	task := setup.Task
	cut := images.PatchJob{Cut: c.cut(), Count: int64(c.Count), Ordered: c.Ordered}
	if err := cut.Check(); err != nil {
		return nil, err
	}
	switch {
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
	return map[string]any{
		"the command": "patches", "--size": c.Size, "--stride": c.Stride, "--count": c.Count, "--shards": c.Shards,
		"--color": c.Color, "--min-std": c.MinStd, "--keep-mean": c.KeepMean, "--seed": c.Seed,
		"--ordered": c.Ordered, "--keep-missing": c.KeepMissing, "--dataset": c.Dataset,
	}, prepareFolder(c.Out, nil)
}

func (c *patchesCmd) cut() images.Cut {
	return images.Cut{Sides: c.Size, Steps: c.Stride.Size, Color: c.Color, KeepMean: c.KeepMean, KeepMissing: c.KeepMissing, MinStd: c.MinStd}
}

func (c *patchesCmd) Work(ctx context.Context, r *job.Rank) error {
	shards := make([]string, c.Shards)
	for i := range shards {
		shards[i] = filepath.Join(c.Out, fmt.Sprintf("shard-%04d.h5", i))
	}
	var bars stageProgress
	counts, err := images.PatchJob{
		Cut: c.cut(), Ordered: c.Ordered, Dataset: c.Dataset,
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
