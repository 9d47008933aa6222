package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/report"
	"example.com/cksvd/io/store"
)

type reportCmd struct {
	Models     []string `arg:"" name:"model" help:"Models, or any files with a matrix /D of atoms. Several stand side by side."`
	Out        string   `required:"" placeholder:"PAGE" help:"The HTML page to write."`
	PatchShape []int    `placeholder:"[DEPTH,]ROWS,COLUMNS[,CHANNELS]" help:"Draw the atoms in this shape: 8,8, or 8,8,3 for colour, or 4,4,4 for a block. Default: the shape that the model records, else curves."`
	Samples    []string `sep:"none" placeholder:"SHARD" help:"Take the examples and the relative error from this file, folder or glob; may be repeated. Default: the shards that the first model was trained on."`
	NoSamples  bool     `help:"Read no shard, so that the page holds no sample."`

	shardFlags
	jsonFlag
}

func (*reportCmd) Help() string {
	return `The page needs no other file. It shows samples beside their reconstructions, the relative error, the numbered atoms,
error against time, atom usage, coherence, time by phase and rank, and the settings.

Examples:

  cksvd-run report model.h5 --out report.html
  cksvd-run report small.h5 large.h5 --samples held-out/ --out report.html`
}

func (c *reportCmd) Run(ctx context.Context) error {
	if c.NoSamples && c.Samples != nil {
		return fmt.Errorf("--no-samples does not go with --samples %s", c.Samples[0])
	}
	entries, inputs := make([]report.Entry, len(c.Models)), slices.Concat(c.Models, c.Samples)
	for i, path := range c.Models {
		model, err := ckio.ReadModel(path)
		if err != nil {
			return err
		}
		if err := c.reshape(model); err != nil {
			return err
		}
		entries[i], inputs = report.Entry{Title: path, Model: model}, append(inputs, model.Inputs...)
	}
	if err := cmp.Or(ckio.CheckOutput(c.Out, inputs), ckio.CheckName(c.Out, ".html")); err != nil {
		return err
	}
	if !c.NoSamples {
		if err := c.tryModels(ctx, entries); err != nil {
			return err
		}
	}
	if err := new(store.Guard).At(c.Out).Write(func(w io.Writer) error { return report.WriteAll(ctx, w, entries) }); err != nil {
		return err
	}
	infof("wrote %s", c.Out)
	if c.JSON {
		return printJSON(map[string]any{"out": c.Out, "atoms": entries[0].Model.Atoms, "dim": entries[0].Model.Dim})
	}
	return nil
}

func (c *reportCmd) reshape(model *ckio.Model) error {
	shape, values := c.PatchShape, 1.0
	if shape == nil {
		return nil
	}
	for _, side := range shape {
		values *= float64(max(side, 0))
	}
	switch {
	case len(shape) > 4 || values != float64(model.Dim):
		return fmt.Errorf("--patch-shape %v is no patch of the %d values that an atom has", shape, model.Dim)
	case len(shape) == 3 && shape[2] != 1 && shape[2] != 3:
		shape = ckio.PatchShape([3]int(shape), 1)
	}
	model.Patch.Shape = shape
	return nil
}
