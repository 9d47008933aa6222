package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// codesOutput is one rank's share in writing the codes. For a single file from
// several ranks, the others write hidden parts, which rank 0 appends to its own rows.
type codesOutput struct {
	*job
	writer *ckio.CodesWriter
	parts  []string // of ranks 1 and up; nil where every rank has its own file
}

// createOutput is collective.
func (e *encoding) createOutput(j *job, coding engine.Coding) (*codesOutput, error) {
	config, err := json.Marshal(coding)
	if err != nil {
		return nil, err
	}
	options := ckio.CodesOptions{
		Atoms: e.dictionary.Rows, Float64: coding.Precision == "f64", Mean: coding.Center,
		Compression: e.flags.Compression, Threads: j.threads, Config: config,
	}
	out := &codesOutput{job: j}
	if !hasRank(e.flags.Out) {
		// Not from --seed: two jobs in one folder must draw different names.
		token := []float64{float64(rand.Uint32())}
		if err := j.group.Sum(token); err != nil {
			return nil, err
		}
		dir, name := filepath.Split(e.flags.Out)
		for rank := 1; rank < j.task.Size; rank++ {
			out.parts = append(out.parts, fmt.Sprintf("%s.%.40s.%.0f.%d.part", dir, name, token[0], rank))
		}
	}
	path := outputOf(e.flags.Out, j.task.Rank)
	if path == "" {
		path, options.Compression = out.parts[j.task.Rank-1], "none"
	}
	out.writer, err = ckio.CreateCodes(path, options)
	return out, err
}

// fill codes this rank's samples into its file.
func (o *codesOutput) fill(ctx context.Context, encoder *engine.Encoder, data *corpus) (engine.Fit, error) {
	label := "samples coded"
	if o.task.Size > 1 {
		label += fmt.Sprint(" on rank ", o.task.Rank)
	}
	bar := newProgress(label, data.Len())
	defer bar.Finish()
	advance, end := data.Sweep()
	defer end()
	var writing time.Duration
	fit, err := encoder.Encode(ctx, data, func(codes *engine.Codes) error {
		samples := int64(len(codes.Start) - 1)
		bar.Add(samples)
		advance(samples)
		began := time.Now()
		err := o.writer.Append(codes.Start, codes.Index, codes.Value, codes.Mean)
		writing += time.Since(began)
		return err
	})
	o.watch.begin(inputOutput)
	// While one thread writes, the others go on coding.
	writing /= time.Duration(o.threads)
	o.watch.spent[coding] -= writing
	o.watch.spent[inputOutput] += writing
	return fit, err
}

// commit puts the codes in place once every rank has coded its samples. It is collective.
func (o *codesOutput) commit(ctx context.Context) error {
	isPart := o.parts != nil && o.task.Rank > 0
	if isPart {
		if err := o.writer.Commit(); err != nil {
			return err
		}
	}
	if err := o.barrier(); err != nil || isPart {
		return err
	}
	for _, part := range o.parts {
		if err := o.writer.AppendFile(ctx, part); err != nil {
			return cmp.Or(context.Cause(ctx), err) // a rank that gives up takes its part away
		}
		os.Remove(part) // at once, so that the disk need not hold the codes twice
	}
	return o.writer.Commit()
}

// discard removes whatever is unfinished. Rank 0 also clears up after ranks that were killed.
func (o *codesOutput) discard() {
	o.writer.Abort()
	for i, part := range o.parts {
		if o.task.Rank == 0 || o.task.Rank == i+1 {
			os.Remove(part)
		}
	}
}
