// Package decode is the job that rebuilds samples, or whole images, from their codes.
package decode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store"
)

// Job is a job.Command.
type Job struct {
	Codes []string `arg:"" scope:"rank" help:"Codes from encode. The samples of several files follow one another. {rank} in a path stands for the files of encode's ranks."`
	Dict  string   `scope:"rank" required:"" placeholder:"MODEL" help:"The model that encode used."`
	Out   string   `scope:"rank" required:"" placeholder:"FILE|DIR" help:"A .h5 or .npy file for the rows. For codes of patches --ordered, a folder for the images, or the name of the only one."`

	Summary Summary `kong:"-"`

	decoding images.Decoding
	whole    []*images.CodedImage // nil if the output is rows
	listing
}

// Summary is over all ranks.
type Summary struct {
	Out     string  `json:"out"`
	Samples int64   `json:"samples"`
	Dim     int     `json:"dim"`
	Images  int64   `json:"images"`
	Seconds float64 `json:"seconds"`
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline {
	if j.toFolder() {
		return job.Outline{Rendezvous: job.OutputOf(j.Out, 0), Result: &j.Summary}
	}
	return job.Outline{Output: j.Out, Result: &j.Summary}
}

func (j *Job) toFolder() bool {
	info, err := os.Stat(j.Out)
	return err == nil && info.IsDir() || strings.HasSuffix(j.Out, "/") || raster.CheckName(j.Out) != nil
}

func (j *Job) toRows() bool {
	extension := strings.ToLower(filepath.Ext(j.Out))
	return !j.toFolder() && (extension == ".h5" || extension == ".hdf5" || extension == ".npy")
}

// Prepare opens the codes, and checks the outputs.
func (j *Job) Prepare(setup *job.Setup) (_ map[string]any, err error) {
	task := setup.Task
	dict, _ := ckio.ForRank(j.Dict, task.Rank)
	if err := setup.Read(j.Dict); err != nil {
		return nil, err
	}
	if j.decoding.Model, err = ckio.ReadModel(dict); err != nil {
		return nil, err
	}
	setup.Protect(j.Codes...)
	if j.listing, err = j.list(task); err != nil {
		return nil, err
	}
	if j.toRows() && j.lacking != nil {
		return nil, j.lacking[0]
	}
	for _, path := range j.paths {
		if err := setup.Guard.Watch(path); err != nil {
			return nil, err
		}
		codes, err := ckio.NewDecoder(path, j.decoding.Model)
		if err != nil {
			return nil, err
		}
		j.decoding.Codes = append(j.decoding.Codes, codes)
	}
	if j.own && !j.toFolder() && !job.HasRank(j.Out) {
		return nil, setting.Errorf("each rank has its own codes, so the path of <out> needs {rank}")
	}
	shared := map[string]any{"the command": "decode", "the use of {rank} in --out": job.HasRank(j.Out), "whether it sees only its own codes": j.own}
	shared["the run of encode that wrote the codes"] = j.runs
	if !j.toRows() {
		if err := j.listImages(setup); err != nil || j.toFolder() {
			return shared, err
		}
	}
	return shared, setup.Claim(j.Out)
}

func (j *Job) listImages(setup *job.Setup) (err error) {
	var partial []string
	if j.whole, partial, err = j.decoding.Images(); err != nil {
		return errors.Join(append(j.lacking, err)...)
	}
	for _, problem := range partial {
		j.lacking = append(j.lacking, errors.New("passed over "+problem))
	}
	if !j.toFolder() && len(j.whole) > 1 {
		return setting.Errorf("the codes hold %d images, so <out> must be a folder", len(j.whole))
	}
	if !j.toFolder() {
		return nil
	}
	var names []string
	for i, img := range j.whole {
		if j.own || i%setup.Task.Size == setup.Task.Rank {
			names = append(names, img.Name)
		}
	}
	out, _ := ckio.ForRank(j.Out, setup.Task.Rank)
	return setup.Guard.Ledger(out).Claim(names...)
}

func (j *Job) outputOf(r *job.Rank, img *images.CodedImage) (store.Output, error) {
	out, _ := ckio.ForRank(j.Out, r.Task.Rank)
	if !j.toFolder() {
		return r.Guard.At(out), nil
	}
	var codes []*store.Input
	for _, path := range img.Codes() {
		codes = append(codes, r.Guard.Watched(path))
	}
	output, err := r.Guard.Ledger(out).At(img.Name, nil)
	return output.From(codes...), err
}

// Work writes the rows or the images.
func (j *Job) Work(ctx context.Context, r *job.Rank) (err error) {
	const mostWarnings = 10 // a folder of JPEGs would have one for each
	var warnings atomic.Int64
	d := j.decoding
	for _, codes := range d.Codes {
		defer codes.Close()
	}
	d.Threads, d.Rank, d.Ranks, d.Stage = r.Threads, r.Task.Rank, r.Task.Size, r.Stage
	d.Warn = func(message string) {
		if warnings.Add(1) <= mostWarnings {
			r.Warnf("%s", message)
		}
	}
	// Rows are rebuilt faster than they are written, so one file is the work of one rank.
	if j.own || j.whole == nil && !job.HasRank(j.Out) {
		d.Rank, d.Ranks = 0, 1
	}
	totals := make([]float64, 3)
	if j.own || r.Task.Rank == 0 {
		totals = []float64{float64(d.Samples()), float64(len(j.whole)), float64(len(j.lacking))}
		for _, warning := range slices.Concat(j.warnings, j.lacking) {
			r.Warn(warning)
		}
	}
	if j.whole != nil {
		err = d.WriteImages(ctx, j.whole, func(img *images.CodedImage) (store.Output, error) { return j.outputOf(r, img) })
	} else if path := job.OutputOf(j.Out, r.Task.Rank); path != "" {
		err = j.writeRows(ctx, r, d, path)
	}
	if warnings.Load() > mostWarnings {
		r.Warnf("and %d more such warnings", warnings.Load()-mostWarnings)
	}
	if err == nil {
		err = r.Group.Sum(totals)
	}
	if err != nil || !r.Reports() {
		return err
	}
	s := Summary{j.Out, int64(totals[0]), d.Model.Dim, int64(totals[1]), r.Seconds()}
	if j.Summary = s; totals[2] > 0 {
		r.FallShort(fmt.Errorf("only the %s that the codes hold whole could be written", words.Counted(s.Images, "image")))
	}
	if j.whole != nil {
		r.Infof("wrote %s to %s", words.Counted(s.Images, "image"), j.Out)
	} else {
		r.Infof("wrote %s of dim %d to %s", words.Counted(s.Samples, "sample"), s.Dim, j.Out)
	}
	return nil
}

// writeRows is collective if each rank has a path.
func (j *Job) writeRows(ctx context.Context, r *job.Rank, d images.Decoding, path string) (err error) {
	var part ckio.Part
	if first, end := d.Share(); job.HasRank(j.Out) {
		if part, err = r.Part(store.VersionOf(j.paths...), end-first); err != nil {
			return err
		}
	}
	return d.WriteRows(ctx, r.Guard.At(path), part)
}
