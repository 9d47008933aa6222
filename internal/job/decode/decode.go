// Package decode is the job that rebuilds samples, or whole images, from their codes.
package decode

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/store"
)

// Job is a job.Command.
type Job struct {
	Codes []string `arg:"" scope:"rank" help:"Codes from encode. The samples of several files follow one another. {rank} in a path stands for the files of encode's ranks."`
	Dict  string   `scope:"rank" required:"" placeholder:"MODEL" help:"The model that encode used."`
	Out   string   `scope:"rank" required:"" placeholder:"FILE|DIR" help:"A .h5, .npy or .zarr for the rows. For codes of images, a folder for the images, or the name of the only one."`

	Summary Summary `kong:"-"`

	listing
	model   *ckio.Model
	codes   []*ckio.Decoder // whose samples follow one another
	samples int64
	whole   int                  // images in the codes
	images  []*images.CodedImage // this rank's share of those
	shared  []*images.CodedImage // those that all ranks write together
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
	return job.Outline{Output: strings.TrimSuffix(j.Out, "/"), Result: &j.Summary}
}

func (j *Job) toFolder() bool {
	return !store.IsFolderName(j.Out) && (input.IsFolder(j.Out) || strings.HasSuffix(j.Out, "/") || raster.CheckName(j.Out) != nil)
}

// toRows needs the codes to be open, since a Zarr may hold either.
func (j *Job) toRows() bool {
	if store.IsFolderName(j.Out) {
		return !slices.ContainsFunc(j.codes, func(codes *ckio.Decoder) bool { return len(codes.Runs) > 0 })
	}
	extension := strings.ToLower(filepath.Ext(j.Out))
	return !j.toFolder() && (extension == ".h5" || extension == ".hdf5" || extension == ".npy")
}

// Prepare opens the codes, and checks the outputs.
func (j *Job) Prepare(setup *job.Setup) (_ map[string]any, err error) {
	if store.IsFolderName(j.Out) {
		j.Out = strings.TrimSuffix(j.Out, "/")
	}
	task := setup.Task
	dict, _ := ckio.ForRank(j.Dict, task.Rank)
	if err := setup.Read(j.Dict); err != nil {
		return nil, err
	}
	if j.model, err = ckio.ReadModel(dict); err != nil {
		return nil, err
	}
	setup.Protect(j.Codes...)
	if j.listing, err = j.list(task); err != nil {
		return nil, err
	}
	for _, path := range j.paths {
		if err := setup.Guard.Watch(path); err != nil {
			return nil, err
		}
		codes, err := ckio.NewDecoder(path, j.model)
		if err != nil {
			return nil, err
		}
		j.codes, j.samples = append(j.codes, codes), j.samples+codes.Samples
	}
	if j.toRows() && j.lacking != nil {
		return nil, j.lacking[0]
	}
	if j.own && !j.toFolder() && !job.HasRank(j.Out) {
		return nil, setting.Errorf("each rank has its own codes, so the path of <out> needs {rank}")
	}
	// Such a file has no room for a record of its run, so nothing could later tell a stale part from the others.
	if stale, numbered := ckio.ForRank(j.Out, task.Size); numbered && isPlainArray(stale) && exists(stale) {
		return nil, fmt.Errorf("%s would pass for a further part of this run's rows; remove it, or write elsewhere", stale)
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

func (j *Job) listImages(setup *job.Setup) error {
	whole, partial, err := images.Coded(j.codes, j.model.Dim)
	if err != nil {
		return errors.Join(append(j.lacking, err)...)
	}
	for _, problem := range partial {
		j.lacking = append(j.lacking, errors.New("passed over "+problem))
	}
	var names []string
	for i, img := range whole {
		// With fewer images than ranks, all write the chunks of each Zarr.
		name := map[bool]string{true: img.Name, false: j.Out}[j.toFolder()]
		if !j.own && len(whole) < setup.Task.Size && raster.IsShared(name) && !job.HasRank(j.Out) {
			if j.shared = append(j.shared, img); setup.Task.Rank == 0 {
				names = append(names, img.Name)
			}
		} else if j.own || i%setup.Task.Size == setup.Task.Rank {
			j.images, names = append(j.images, img), append(names, img.Name)
		}
	}
	if j.whole = len(whole); j.toFolder() {
		out, _ := ckio.ForRank(j.Out, setup.Task.Rank)
		return setup.Guard.Ledger(out).Claim(names...)
	} else if j.whole > 1 {
		return setting.Errorf("the codes hold %d images, so <out> must be a folder", j.whole)
	}
	return nil
}

// Work writes the rows or the images.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	for _, codes := range j.codes {
		defer codes.Close()
	}
	totals := make([]int64, 3)
	if j.own || r.Task.Rank == 0 {
		totals = []int64{j.samples, int64(j.whole), int64(len(j.lacking))}
		for _, warning := range slices.Concat(j.warnings, j.lacking) {
			r.Warn(warning)
		}
	}
	write := j.writeImages
	if j.whole == 0 {
		write = j.writeRows
	}
	if err := write(ctx, r); err != nil {
		return err
	}
	if err := r.Group.SumIntegers(totals); err != nil || !r.Reports() {
		return err
	}
	j.Summary = Summary{j.Out, totals[0], j.model.Dim, totals[1], r.Seconds()}
	written := words.Counted(totals[1], "image")
	if j.whole == 0 {
		written = fmt.Sprintf("%s of dim %d", words.Counted(totals[0], "sample"), j.model.Dim)
	}
	if r.Infof("wrote %s to %s", written, j.Out); totals[2] > 0 {
		r.FallShort(fmt.Errorf("only the %s that the codes hold whole could be written", written))
	}
	return nil
}

func (j *Job) writeImages(ctx context.Context, r *job.Rank) error {
	const mostWarnings = 10 // a folder of JPEGs would have one for each
	var warnings atomic.Int64
	out, _ := ckio.ForRank(j.Out, r.Task.Rank)
	done := r.Stage("images rebuilt", int64(len(j.shared)+len(j.images)))
	write := func(ctx context.Context, img *images.CodedImage, team store.Team, threads int) (err error) {
		defer done(1)
		output := r.Guard.At(out)
		if j.toFolder() && team != nil && r.Task.Rank > 0 {
			output = r.Guard.At(r.Guard.Ledger(out).Path(img.Name))
		} else if j.toFolder() {
			if output, err = r.Guard.Ledger(out).At(img.Name, nil); err != nil {
				return err
			}
		}
		return img.Write(ctx, r.Guard, output, threads, raster.Output{Team: team, Warn: func(warning error) {
			if warnings.Add(1) <= mostWarnings {
				r.Warn(warning)
			}
		}})
	}
	for _, img := range j.shared {
		if err := write(ctx, img, r.Group, r.Threads); err != nil {
			return err
		}
	}
	err := parallel.Each(ctx, r.Threads, slices.Values(j.images), func(ctx context.Context, img *images.CodedImage) error {
		return write(ctx, img, nil, r.Threads/len(j.images))
	})
	if warnings.Load() > mostWarnings {
		r.Warnf("and %d more such warnings", warnings.Load()-mostWarnings)
	}
	return err
}
