// Package synth is the job that writes shards drawn from a planted dictionary.
package synth

import (
	"context"
	"encoding/json"
	"math"
	"math/bits"
	"math/rand/v2"
	"path/filepath"
	"sync"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/theory/planted"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// Job is a job.Command.
type Job struct {
	Out string `required:"" help:"Folder for shard-NNNN.h5 and the true dictionary truth.h5." placeholder:"DIR"`
	planted.Model
	planted.WhiteNoise
	Shards      int    `default:"1" least:"1" most:"100000" help:"Files to split the samples over. The corpus is the same for any number."`
	Precision   string `default:"f32" enum:"f32,f64" help:"How samples are stored: f32 or f64."`
	Compression string `default:"none" enum:"none,gzip,zstd" help:"none, which train can map, gzip or zstd."`

	Summary Summary `kong:"-"`

	corpus *planted.Corpus
}

// Summary says what was written.
type Summary struct {
	Atoms   int      `json:"atoms"`
	Dim     int      `json:"dim"`
	Samples int64    `json:"samples"`
	Shards  []string `json:"shards"`
	Truth   string   `json:"truth"`
}

const (
	truthName = "truth.h5"
	// plantedBlock is about how many values a thread draws at a time.
	plantedBlock = 1 << 18
)

// Outline implements job.Command.
func (j *Job) Outline() job.Outline { return job.Outline{Result: &j.Summary} }

// Prepare draws the dictionary, and checks the folder.
func (j *Job) Prepare(s *job.Setup) (_ map[string]any, err error) {
	j.Noise = j.Energy()
	if j.corpus, err = j.Plant(); err != nil {
		return nil, err
	}
	folder, names := s.Guard.Corpus(j.Out), store.ShardNames(j.Shards)
	j.Summary = Summary{j.Atoms, j.Dim, j.Samples, folder.Paths(names...), filepath.Join(j.Out, truthName)}
	return nil, folder.Claim(append(names, truthName)...)
}

// Work writes the shards and the truth, which appear together.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	folder, names := r.Guard.Corpus(j.Out), store.ShardNames(j.Shards)
	work, err := folder.Work(rand.Uint32(), true)
	if err != nil {
		return err
	}
	done := r.Stage("samples", j.Samples)
	for i, name := range names {
		if err := j.writeShard(ctx, work.At(name), i, r.Threads, done); err != nil {
			return err
		}
	}
	if err := j.writeTruth(work.At(truthName)); err != nil {
		return err
	}
	if err := folder.Commit(work, append(names, truthName)...); err != nil {
		return err
	}
	r.Infof("wrote %d samples of dim %d to %s, and their %d atoms to %s", j.Samples, j.Dim, filepath.Join(j.Out, "shard-*.h5"), j.Atoms, j.Summary.Truth)
	return nil
}

// firstRow is ⌊shard·samples/shards⌋, whose product may not fit in 64 bits.
func (j *Job) firstRow(shard int) int64 {
	high, low := bits.Mul64(uint64(shard), uint64(j.Samples))
	row, _ := bits.Div64(high, low, uint64(j.Shards))
	return int64(row)
}

// writeShard draws blocks on all threads, and writes them in order as compression needs.
func (j *Job) writeShard(ctx context.Context, out store.Output, index, threads int, done func(int64)) error {
	first, end := j.firstRow(index), j.firstRow(index+1)
	shard, err := ckio.CreateShard(out, ckio.ShardOptions{
		Rows: end - first, Dim: j.Dim, Float64: j.Precision == "f64", Compression: j.Compression, Threads: threads,
		Part: ckio.Part{Run: ckio.RunOf(j.Model, j.Shards, j.Precision), Index: index, Parts: j.Shards, First: first},
	})
	if err != nil {
		return err
	}
	defer shard.Abort()
	block := int64(max(1, plantedBlock/j.Dim))
	buffers, written := sync.Pool{New: func() any { return new(make([]float64, min(block, end-first)*int64(j.Dim))) }}, int64(0)
	err = parallel.InOrder(ctx, threads, parallel.Range(first, end, block), func(row int64) (*[]float64, error) {
		Y := buffers.Get().(*[]float64)
		j.corpus.Rows(row, (*Y)[:min(block, end-row)*int64(j.Dim)], nil)
		return Y, nil
	}, func(Y *[]float64) error {
		defer buffers.Put(Y)
		rows := min(block, end-first-written)
		done(rows)
		written += rows
		return shard.WriteRows64(written-rows, (*Y)[:rows*int64(j.Dim)])
	})
	if err != nil {
		return err
	}
	return shard.Commit()
}

// writeTruth stores the planted sparsity as the coder, so that encode needs no flags.
func (j *Job) writeTruth(out store.Output) error {
	settings := struct {
		engine.Coding
		Atoms int      `json:"atoms"`
		Seed  uint64   `json:"seed"`
		SNR   *float64 `json:"snr,omitempty"`
	}{engine.Coding{Coder: "omp", Sparsity: j.Sparsity, MeanSparsity: j.Density * float64(j.Atoms), Precision: "f64"}, j.Atoms, j.Seed, nil}
	if j.SNR != nil && !math.IsInf(*j.SNR, 1) {
		settings.SNR = j.SNR
	}
	config, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return ckio.WriteModel(out, &ckio.Model{Atoms: j.Atoms, Dim: j.Dim, D: j.corpus.D, Config: config, StopReason: "planted"})
}
