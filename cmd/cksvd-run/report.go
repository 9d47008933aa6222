package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/report"
)

type reportCmd struct {
	Model      string `arg:"" help:"A model, or any file with a matrix /D of atoms."`
	Out        string `required:"" placeholder:"PAGE" help:"The HTML page to write."`
	PatchShape []int  `placeholder:"ROWS,COLUMNS[,3]" help:"Draw the atoms as images of this shape. Default: the shape that the model records, else curves."`

	jsonFlag
}

func (*reportCmd) Help() string {
	return `The page needs no other file. It shows the atoms, error against time, atom usage,
coherence, time by phase and rank, and the settings.

Example:

  cksvd-run report model.h5 --out report.html`
}

func (c *reportCmd) Run(ctx context.Context) error {
	model, err := ckio.ReadModel(c.Model)
	if err != nil {
		return err
	}
	if err := cmp.Or(ckio.CheckOutput(c.Out, append([]string{c.Model}, model.Inputs...)), ckio.CheckName(c.Out, ".html")); err != nil {
		return err
	}
	if c.PatchShape != nil {
		if !images.IsPicture(model.Dim, c.PatchShape) {
			return fmt.Errorf("--patch-shape %v is no gray or colour image of the %d values that an atom has", c.PatchShape, model.Dim)
		}
		model.Patch.Shape = c.PatchShape
	}
	if err := ckio.WriteFile(c.Out, func(w io.Writer) error { return report.Write(ctx, w, c.Model, model) }); err != nil {
		return err
	}
	infof("wrote %s", c.Out)
	if c.JSON {
		return printJSON(map[string]any{"out": c.Out, "atoms": model.Atoms, "dim": model.Dim})
	}
	return nil
}
