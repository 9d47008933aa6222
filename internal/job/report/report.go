// Package report is the job that writes an HTML page about models.
package report

import (
	"cmp"
	"context"
	"io"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/report"
)

// Job is a job.Command.
type Job struct {
	Models     []string `arg:"" name:"model" help:"Models, or any files with a matrix /D of atoms. Several stand side by side."`
	Out        string   `required:"" placeholder:"PAGE" help:"The HTML page to write."`
	PatchShape []int    `placeholder:"[DEPTH,]ROWS,COLUMNS[,CHANNELS]" help:"Draw the atoms in this shape: 8,8, or 8,8,3 for colour, or 4,4,4 for a block. Default: the shape that the model records, else curves."`
	Samples    []string `sep:"none" placeholder:"SHARD" help:"Take the examples and the relative error from this file, folder or glob of shards or images; may be repeated. Default: the shards that the first model was trained on."`
	NoSamples  bool     `help:"Read no shard, so that the page holds no sample."`
	job.Reading

	Summary Summary `kong:"-"`

	entries []report.Entry
}

// Summary is of the first model.
type Summary struct {
	Atoms int    `json:"atoms"`
	Dim   int    `json:"dim"`
	Out   string `json:"out"`
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline { return job.Outline{Output: j.Out, Result: &j.Summary} }

// Prepare reads the models.
func (j *Job) Prepare(s *job.Setup) (map[string]any, error) {
	if j.NoSamples && j.Samples != nil {
		return nil, setting.Errorf("<no-samples> does not go with <samples> %s", j.Samples[0])
	}
	if err := s.Read(j.Models...); err != nil {
		return nil, err
	}
	s.ProtectShards(j.Samples)
	for _, path := range j.Models {
		model, err := ckio.ReadModel(path)
		if err == nil {
			err = j.reshape(model)
		}
		if err != nil {
			return nil, err
		}
		j.entries = append(j.entries, report.Entry{Title: path, Model: model})
	}
	return nil, cmp.Or(s.Claim(j.Out), ckio.CheckName(j.Out, ".html"))
}

// Work writes the page.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	if !j.NoSamples {
		if err := j.tryModels(ctx, r); err != nil {
			return err
		}
	}
	if err := r.Guard.At(j.Out).Write(func(w io.Writer) error { return report.WriteAll(ctx, w, j.entries, r.Threads) }); err != nil {
		return err
	}
	j.Summary = Summary{j.entries[0].Model.Atoms, j.entries[0].Model.Dim, j.Out}
	r.Infof("wrote %s", j.Out)
	return nil
}

func (j *Job) reshape(model *ckio.Model) error {
	shape, values := j.PatchShape, 1.0
	if shape == nil {
		return nil
	}
	for _, side := range shape {
		values *= float64(max(side, 0))
	}
	switch {
	case len(shape) > 4 || values != float64(model.Dim):
		return setting.Errorf("<patch-shape> %v is no patch of the %d values that an atom has", shape, model.Dim)
	case len(shape) == 3 && shape[2] != 1 && shape[2] != 3:
		shape = ckio.PatchShape([3]int(shape), 1)
	}
	model.Patch.Shape = shape
	return nil
}
