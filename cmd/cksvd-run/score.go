package main

import (
	"context"
	"fmt"

	"example.com/cksvd/internal/job"
)

type scoreCmd struct {
	Shards []string `arg:"" name:"shard" help:"Files, folders or globs. {rank} in a path means each rank's own."`
	Dict   []string `required:"" sep:"none" placeholder:"MODEL" help:"A model, or any file with a matrix /D of atoms. Repeat it to compare several."`

	codingFlags
	shardFlags
	rankFlags
	threadsFlag
	seedFlag
	profileFlag
	jsonFlag
}

func (*scoreCmd) Help() string {
	return `Codes the shards as encode would, and prints the error instead of writing the codes.
Each dictionary is used with its own stored settings, unless flags give all the same.

Examples:

  cksvd-run score test/ --dict model.h5
  cksvd-run score test/ --dict small.h5 --dict large.h5 --sparsity 8 --json`
}

func (c *scoreCmd) Run(ctx context.Context) error {
	overrides, err := c.overrides()
	if err != nil {
		return err
	}
	var bar lazyProgress
	defer bar.Finish()
	s := &job.Scoring{
		Data: c.samples(c.Shards), Dicts: c.Dict, Overrides: overrides,
		Others: job.Others{Inputs: c.files(), Output: c.CPUProfile}, Progress: bar.showCoded,
	}
	err = c.run(ctx, s, jobSpec{threads: c.threadsFlag, seed: c.Seed, rendezvous: ".", profile: c.CPUProfile, summary: c.ifJSON(&s.Summary)})
	// The parent of --ranks has no scores, and of ranks that share an output only the first prints.
	if err != nil || c.JSON || s.Summary.Models == nil || console.follower.Load() != 0 {
		return err
	}
	bar.Finish()
	table := figureTable()
	fmt.Fprint(table, "dictionary\tatoms\trmse\trelative error\tnon-zeros a sample\n")
	for _, m := range s.Summary.Models {
		fmt.Fprintf(table, "%s\t%d\t%.5g\t%.5g\t%.4g\n", m.Dict, m.Atoms, m.RMSE, m.RelativeError, m.MeanSparsity)
	}
	return table.Flush()
}
