// Command cksvd-run learns sparse dictionaries with Cloud K-SVD.
package main

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"
)

type commands struct {
	Train   trainCmd   `cmd:"" help:"Learn a dictionary from shards."`
	Encode  encodeCmd  `cmd:"" help:"Compute the sparse codes of shards in a dictionary."`
	Patches patchesCmd `cmd:"" help:"Cut images into shards of patches."`
	Synth   synthCmd   `cmd:"" help:"Write shards drawn from a planted dictionary."`
	Inspect inspectCmd `cmd:"" help:"Say what a shard, model or codes file holds."`
	Sbatch  sbatchCmd  `cmd:"" help:"Print or submit a Slurm script that survives time limits."`
	Denoise denoiseCmd `cmd:"" help:"Remove noise from an image."`
	Report  reportCmd  `cmd:"" help:"Write an HTML page about a model."`
	Plan    planCmd    `cmd:"" help:"Estimate whether a run can work, and what it costs."`
	Audit   auditCmd   `cmd:"" help:"Measure how far Cloud K-SVD strays from centralized K-SVD."`
	Phase   phaseCmd   `cmd:"" help:"Measure dictionary recovery against its theory."`
}

func main() {
	if err := kong.Parse(&commands{}, kong.Name("cksvd-run")).Run(); err != nil {
		fmt.Fprintln(os.Stderr, "cksvd-run:", err)
		os.Exit(2)
	}
}
