package decode

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store"
)

// blockValues bounds the samples that a thread rebuilds at a time.
const blockValues = 1 << 18

// writeRows writes this rank's share of the samples. They are rebuilt faster than
// they are written, so one file is the work of one rank. With {rank} it is collective.
func (j *Job) writeRows(ctx context.Context, r *job.Rank) error {
	path, first, end, dim := job.OutputOf(j.Out, r.Task.Rank), int64(0), j.samples, int64(j.model.Dim)
	if path == "" {
		return nil
	}
	if rank, ranks := int64(r.Task.Rank), int64(r.Task.Size); job.HasRank(j.Out) && !j.own {
		first, end = end*rank/ranks, end*(rank+1)/ranks
	}
	out, err := j.createRows(ctx, r, path, end-first)
	if err != nil {
		return err
	}
	defer out.Abort()
	type block struct {
		codes   *ckio.Decoder
		row, at int64 // in the codes, and in the output
		values  []float64
	}
	blocks := func(yield func(block) bool) {
		start, most := int64(0), max(blockValues/dim, 1)
		for _, codes := range j.codes {
			for row, last := max(first, start), min(end, start+codes.Samples); row < last; row += most {
				if !yield(block{codes, row - start, row - first, make([]float64, min(most, last-row)*dim)}) {
					return
				}
			}
			start += codes.Samples
		}
	}
	done := r.Stage("samples rebuilt", end-first)
	err = parallel.InOrder(ctx, r.Threads, blocks, func(b block) (block, error) {
		_, err := b.codes.Rebuild(b.row, b.values)
		return b, err
	}, func(b block) error {
		done(int64(len(b.values)) / dim)
		return out.WriteRows64(b.at, b.values)
	})
	if err != nil {
		return err
	}
	return out.Commit()
}

// isPlainArray tells a NumPy file and a Zarr from a shard of ours.
func isPlainArray(path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".npy") || store.IsFolderName(path)
}

// rowWriter is a shard or a plain array.
type rowWriter interface {
	WriteRows64(first int64, rows []float64) error
	Commit() error
	Abort()
}

func (j *Job) createRows(ctx context.Context, r *job.Rank, path string, rows int64) (_ rowWriter, err error) {
	options := ckio.ShardOptions{Rows: rows, Dim: j.model.Dim, Patch: j.model.Patch}
	options.Patch.MeanRemoved = options.Patch.MeanRemoved && len(j.codes[0].Runs) == 0
	for i := 0; i < len(j.codes) && !options.Float64 && err == nil; i++ {
		options.Float64, err = j.codes[i].NeedsFloat64(ctx)
	}
	if j.own && err == nil { // each rank has seen only its own codes
		options.Float64, err = r.Any(options.Float64)
	}
	if job.HasRank(j.Out) && err == nil {
		options.Part, err = r.Part(store.VersionOf(j.paths...), rows)
	}
	switch {
	case err != nil:
		return nil, err
	case !isPlainArray(path):
		return ckio.CreateShard(r.Guard.At(path), options)
	case rows == 0:
		return nil, fmt.Errorf("%s would have no rows; use fewer ranks", path)
	}
	matrix := raster.Matrix(int(rows), options.Dim, map[bool]raster.Type{false: "float32", true: "float64"}[options.Float64])
	w, err := raster.Create(r.Guard.At(path), matrix, raster.Output{})
	return npyRows{w, options.Dim}, err
}

type npyRows struct {
	*raster.Writer
	dim int
}

func (w npyRows) WriteRows64(first int64, rows []float64) error {
	return w.Write(geometry.Box{At: [3]int{0, int(first), 0}, Size: geometry.Size{1, len(rows) / w.dim, w.dim}}, rows)
}
