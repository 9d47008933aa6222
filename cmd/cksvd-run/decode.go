package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/slurm"
)

type decodeCmd struct {
	Codes []string `arg:"" help:"Codes from encode. The samples of several files follow one another. {rank} in a path stands for the files of encode's ranks."`
	Dict  string   `required:"" placeholder:"MODEL" help:"The model that encode used."`
	Out   string   `required:"" placeholder:"FILE|DIR" help:"A .h5 or .npy file for the rows. For codes of patches --ordered, a folder for the images, or the name of the only one."`

	rankFlags
	threadsFlag
	jsonFlag
}

func (*decodeCmd) Help() string {
	return `Each sample is its code times the atoms, plus every mean that was taken from it. Missing cells are filled in.

Examples:

  cksvd-run decode codes.h5 --dict model.h5 --out rebuilt.npy
  srun cksvd-run decode codes.h5 --dict model.h5 --out images/`
}

// decoding is the job of a decodeCmd.
type decoding struct {
	*decodeCmd
	images.Decoding
	whole   []*images.CodedImage // nil if the output is rows
	partial []string
	own     bool // every rank has its own codes
	summary struct {
		Out     string  `json:"out"`
		Samples int64   `json:"samples"`
		Dim     int     `json:"dim"`
		Images  int64   `json:"images"`
		Seconds float64 `json:"seconds"`
	}
}

func (c *decodeCmd) Run(ctx context.Context) error {
	if c.Out == "" {
		return errors.New("--out is empty")
	}
	d := &decoding{decodeCmd: c}
	defer d.close()
	spec := jobSpec{threads: c.threadsFlag, rendezvous: job.OutputOf(c.Out, 0), summary: c.ifJSON(&d.summary)}
	if !c.toFolder() {
		spec.rendezvous, spec.output = filepath.Dir(spec.rendezvous), c.Out
	}
	return c.run(ctx, d, spec)
}

func (c *decodeCmd) toFolder() bool {
	info, err := os.Stat(c.Out)
	return err == nil && info.IsDir() || strings.HasSuffix(c.Out, "/") || raster.CheckName(c.Out) != nil
}

func (c *decodeCmd) toRows() bool {
	extension := strings.ToLower(filepath.Ext(c.Out))
	return !c.toFolder() && (extension == ".h5" || extension == ".hdf5" || extension == ".npy")
}

func (d *decoding) close() {
	for _, codes := range d.Decoding.Codes {
		codes.Close()
	}
}

func (d *decoding) Prepare(setup *job.Setup) (_ map[string]any, err error) {
	task := setup.Task
	dict, _ := ckio.ForRank(d.Dict, task.Rank)
	if d.Model, err = ckio.ReadModel(dict); err != nil {
		return nil, err
	}
	inputs := append(d.files(), dict)
	for _, path := range d.listCodes(task) {
		codes, err := ckio.NewDecoder(path, d.Model)
		if err != nil {
			return nil, err
		}
		d.Decoding.Codes, inputs = append(d.Decoding.Codes, codes), append(inputs, path)
	}
	if d.own && !d.toFolder() && !job.HasRank(d.Out) {
		return nil, errors.New("each rank has its own codes, so the path of --out needs {rank}")
	}
	shared := map[string]any{"the command": "decode", "the use of {rank} in --out": job.HasRank(d.Out), "whether it sees only its own codes": d.own}
	if !d.toRows() {
		if err := d.listImages(task.Rank, inputs); err != nil || d.toFolder() {
			return shared, err
		}
	}
	return shared, job.CheckOutputs(task.Rank, inputs, d.Out)
}

// listCodes takes {rank} for every rank's file where this rank sees them all, since an image may lie in several.
func (d *decoding) listCodes(task slurm.Task) (paths []string) {
	d.own = task.Launcher == slurm.Peers
	for _, pattern := range d.decodeCmd.Codes {
		mine, hasRank := ckio.ForRank(pattern, task.Rank)
		var all []string
		for rank := 0; hasRank; rank++ {
			path, _ := ckio.ForRank(pattern, rank)
			if _, err := os.Stat(path); err != nil {
				break
			}
			all = append(all, path)
		}
		if hasRank && len(all) >= task.Size && task.Launcher != slurm.Peers && !job.HasRank(d.Out) {
			paths = append(paths, all...)
		} else {
			paths, d.own = append(paths, mine), d.own || hasRank
		}
	}
	return paths
}

func (d *decoding) listImages(rank int, inputs []string) (err error) {
	if d.whole, d.partial, err = d.Images(); err != nil {
		return err
	}
	if !d.toFolder() && len(d.whole) > 1 {
		return fmt.Errorf("the codes hold %d images, so --out must be a folder", len(d.whole))
	}
	for _, img := range d.whole {
		path := d.pathOf(img, rank)
		if err := img.CheckOutput(path); err != nil {
			return err
		}
		if _, err := os.Stat(path); err == nil && filepath.Ext(path) == ".h5" {
			if err := ckio.CheckOutput(path, inputs); err != nil {
				return err
			}
		}
	}
	if out, _ := ckio.ForRank(d.Out, rank); d.toFolder() {
		return prepareFolder(out, nil)
	}
	return nil
}

func (d *decoding) pathOf(img *images.CodedImage, rank int) string {
	out, _ := ckio.ForRank(d.Out, rank)
	if d.toFolder() {
		return filepath.Join(out, img.Name)
	}
	return out
}

func (d *decoding) Work(ctx context.Context, r *job.Rank) (err error) {
	const mostWarnings = 10 // a folder of JPEGs would have one for each
	var bars stageProgress
	var warnings atomic.Int64
	d.Threads, d.Rank, d.Ranks, d.Stage = r.Threads, r.Task.Rank, r.Task.Size, bars.begin
	d.Warn = func(message string) {
		if warnings.Add(1) <= mostWarnings {
			warnf("%s", message)
		}
	}
	// Rows are rebuilt faster than they are written, so one file is the work of one rank.
	if d.own || d.whole == nil && !job.HasRank(d.Out) {
		d.Rank, d.Ranks = 0, 1
	}
	totals := []float64{0, 0}
	if d.own || r.Task.Rank == 0 {
		totals = []float64{float64(d.Samples()), float64(len(d.whole))}
		for _, problem := range d.partial {
			warnf("passing over %s", problem)
		}
	}
	if d.whole != nil {
		err = d.WriteImages(ctx, d.whole, func(img *images.CodedImage) string { return d.pathOf(img, r.Task.Rank) })
	} else if path := job.OutputOf(d.Out, r.Task.Rank); path != "" {
		err = d.WriteRows(ctx, path)
	}
	if bars.finish(); warnings.Load() > mostWarnings {
		warnf("and %d more such warnings", warnings.Load()-mostWarnings)
	}
	if err == nil {
		err = r.Group.Sum(totals)
	}
	if err != nil || !r.Reports() {
		return err
	}
	s := &d.summary
	s.Out, s.Samples, s.Dim, s.Images, s.Seconds = d.Out, int64(totals[0]), d.Model.Dim, int64(totals[1]), time.Since(processStart).Seconds()
	if d.whole != nil {
		infof("wrote %s to %s", counted(s.Images, "image"), d.Out)
	} else {
		infof("wrote %s of dim %d to %s", counted(s.Samples, "sample"), s.Dim, d.Out)
	}
	return nil
}
