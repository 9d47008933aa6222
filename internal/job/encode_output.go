package job

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// codesOutput is one rank's share in writing the codes. For a single file from
// several ranks, the others write hidden parts, which rank 0 appends to its own rows.
type codesOutput struct {
	*Rank
	writer *ckio.CodesWriter
	shards *ckio.Corpus // nil for samples in memory
	parts  []string     // of ranks 1 and up; nil where every rank has its own file
}

func (e *Encoding) codesOptions(threads int) ckio.CodesOptions {
	d := e.dictionary
	config, _ := json.Marshal(d.inheritance) // its numbers are finite
	return ckio.CodesOptions{
		Atoms: d.model.Atoms, Float64: d.Precision == "f64", Mean: d.Center, Compression: e.Compression, Threads: threads, Config: config,
		Dictionary: d.model.Digest(),
	}
}

// partOptions are for a file that will be appended to the output.
func partOptions(output ckio.CodesOptions) ckio.CodesOptions {
	return ckio.CodesOptions{Atoms: output.Atoms, Float64: output.Float64, Mean: output.Mean, Threads: output.Threads}
}

// createOutput is collective.
func (e *Encoding) createOutput(r *Rank, shards *ckio.Corpus) (_ *codesOutput, err error) {
	options := e.codesOptions(r.Threads)
	out := &codesOutput{Rank: r, shards: shards}
	if !HasRank(e.Out) {
		// Not from --seed: two jobs in one folder must draw different names.
		token := []float64{float64(rand.Uint32())}
		if err := r.Group.Sum(token); err != nil {
			return nil, err
		}
		dir, name := filepath.Split(e.Out)
		for rank := 1; rank < r.Task.Size; rank++ {
			out.parts = append(out.parts, fmt.Sprintf("%s.%.40s.%.0f.%d.part", dir, name, token[0], rank))
		}
	}
	path := OutputOf(e.Out, r.Task.Rank)
	if path == "" {
		path, options = out.parts[r.Task.Rank-1], partOptions(options)
	}
	out.writer, err = ckio.CreateCodes(new(store.Guard).At(path), options)
	return out, err
}

func (o *codesOutput) append(codes *engine.Codes) error {
	return o.writer.Append(codes.Start, codes.Index, codes.Value, codes.Mean)
}

// commit puts the codes in place once every rank has coded its samples. It is collective.
func (o *codesOutput) commit(ctx context.Context) error {
	if err := o.writer.AppendPlaces(ctx, o.shards, 0); err != nil {
		return err
	}
	isPart := o.parts != nil && o.Task.Rank > 0
	if isPart {
		if err := o.writer.Commit(); err != nil {
			return err
		}
	}
	if err := o.Barrier(); err != nil || isPart {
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
		if o.Task.Rank == 0 || o.Task.Rank == i+1 {
			os.Remove(part)
		}
	}
}
