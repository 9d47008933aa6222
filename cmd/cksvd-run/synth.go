package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/theory/planted"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

type synthCmd struct {
	Out      string  `required:"" help:"Folder for shard-NNNN.h5 and the true dictionary truth.h5." placeholder:"DIR"`
	Dim      int     `required:"" help:"Length of a sample." placeholder:"N"`
	Atoms    int     `required:"" help:"Atoms in the true dictionary." placeholder:"K"`
	Samples  int64   `required:"" help:"Samples in all shards together." placeholder:"S"`
	Sparsity int     `help:"Non-zeros in every sample's code." placeholder:"T0"`
	Density  float64 `help:"Instead of --sparsity: the share of non-zeros over all codes together." placeholder:"RHO"`
	noiseFlag
	Shards      int    `default:"1" help:"Files to split the samples over. The corpus is the same for any number."`
	Precision   string `default:"f32" enum:"f32,f64" help:"How samples are stored: f32 or f64."`
	Compression string `default:"none" enum:"none,gzip,zstd" help:"none, which train can map, gzip or zstd."`
	seedFlag
	threadsFlag
	jsonFlag
}

type noiseFlag struct {
	SNR *float64 `name:"snr" help:"Add white noise at this signal-to-noise ratio." placeholder:"DB"`
}

func (f noiseFlag) noise() float64 {
	if f.SNR == nil {
		return 0
	}
	return planted.NoiseAt(*f.SNR)
}

func (*synthCmd) Help() string {
	return `Each sample mixes a few random unit atoms with standard normal weights.

Example:

  cksvd-run synth --out planted --dim 20 --atoms 50 --sparsity 3 --samples 1500 --snr 20 --shards 4`
}

const (
	truthName        = "truth.h5"
	maxPlantedShards = 100_000
	// plantedBlock is about how many values a thread draws at a time.
	plantedBlock = 1 << 18
)

func (c *synthCmd) Run(ctx context.Context) error {
	if c.Shards < 1 || c.Shards > maxPlantedShards {
		return fmt.Errorf("--shards must be from 1 to %d, but is %d", maxPlantedShards, c.Shards)
	}
	corpus, err := planted.Model{
		Dim: c.Dim, Atoms: c.Atoms, Samples: c.Samples, Sparsity: c.Sparsity, Density: c.Density, Noise: c.noise(), Seed: c.Seed,
	}.Plant()
	if err != nil {
		return err
	}
	paths, err := prepareShards(c.Out, c.Shards, nil)
	if err != nil {
		return err
	}
	truth := filepath.Join(c.Out, truthName)
	if err := ckio.CheckOutput(truth, nil); err != nil {
		return err
	}
	folder, err := store.OpenFolder(c.Out)
	if err != nil {
		return err
	}
	defer folder.Close()
	bar := newProgress("samples", c.Samples)
	defer bar.Finish()
	var names []string
	for i, path := range paths {
		names = append(names, filepath.Base(path))
		if err := c.writeShard(ctx, filepath.Join(folder.Work(), names[i]), corpus, c.firstRow(i), c.firstRow(i+1), bar); err != nil {
			return err
		}
	}
	if err := c.writeTruth(filepath.Join(folder.Work(), truthName), corpus); err != nil {
		return err
	}
	if err := folder.Commit(append(names, truthName)); err != nil {
		return err
	}
	bar.Finish()
	infof("wrote %d samples of dim %d to %s, and their %d atoms to %s", c.Samples, c.Dim, filepath.Join(c.Out, "shard-*.h5"), c.Atoms, truth)
	if c.JSON {
		return printJSON(map[string]any{"samples": c.Samples, "dim": c.Dim, "atoms": c.Atoms, "shards": paths, "truth": truth})
	}
	return nil
}

// firstRow is ⌊shard·samples/shards⌋, whose product may not fit in 64 bits.
func (c *synthCmd) firstRow(shard int) int64 {
	high, low := bits.Mul64(uint64(shard), uint64(c.Samples))
	row, _ := bits.Div64(high, low, uint64(c.Shards))
	return int64(row)
}

// writeShard draws blocks on all threads, and writes them in order as compression needs.
func (c *synthCmd) writeShard(ctx context.Context, path string, corpus *planted.Corpus, first, end int64, bar *progress) error {
	shard, err := ckio.CreateShard(new(store.Guard).At(path), ckio.ShardOptions{
		Rows: end - first, Dim: c.Dim, Float64: c.Precision == "f64", Compression: c.Compression, Threads: c.threads(),
	})
	if err != nil {
		return err
	}
	defer shard.Abort()
	block := int64(max(1, plantedBlock/c.Dim))
	buffers, written := sync.Pool{New: func() any { return new(make([]float64, min(block, end-first)*int64(c.Dim))) }}, int64(0)
	err = parallel.InOrder(ctx, c.threads(), parallel.Range(first, end, block), func(row int64) (*[]float64, error) {
		Y := buffers.Get().(*[]float64)
		corpus.Rows(row, (*Y)[:min(block, end-row)*int64(c.Dim)], nil)
		return Y, nil
	}, func(Y *[]float64) error {
		defer buffers.Put(Y)
		rows := min(block, end-first-written)
		bar.Add(rows)
		written += rows
		return shard.WriteRows64(written-rows, (*Y)[:rows*int64(c.Dim)])
	})
	if err != nil {
		return err
	}
	return shard.Commit()
}

// writeTruth stores the planted sparsity as the coder, so that encode needs no flags.
func (c *synthCmd) writeTruth(path string, corpus *planted.Corpus) error {
	settings := struct {
		engine.Coding
		Atoms int      `json:"atoms"`
		Seed  uint64   `json:"seed"`
		SNR   *float64 `json:"snr,omitempty"`
	}{engine.Coding{Coder: "omp", Sparsity: c.Sparsity, MeanSparsity: c.Density * float64(c.Atoms), Precision: "f64"}, c.Atoms, c.Seed, nil}
	if c.SNR != nil && !math.IsInf(*c.SNR, 1) {
		settings.SNR = c.SNR
	}
	config, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return ckio.WriteModel(new(store.Guard).At(path), &ckio.Model{Atoms: c.Atoms, Dim: c.Dim, D: corpus.D, Config: config, StopReason: "planted"})
}

// prepareFolder makes dir, and checks that it can take the named files without harm to the inputs.
func prepareFolder(dir string, inputs []string, names ...string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make the folder --out: %w", err)
	}
	for _, name := range names {
		if err := ckio.CheckOutput(filepath.Join(dir, name), inputs); err != nil {
			return err
		}
	}
	return nil
}

// prepareShards returns the paths of count new shards in dir. It refuses a
// folder with further shards, which would silently join the corpus.
func prepareShards(dir string, count int, inputs []string) ([]string, error) {
	names, paths := make([]string, count), make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("shard-%04d.h5", i)
		paths[i] = filepath.Join(dir, names[i])
	}
	if err := prepareFolder(dir, inputs, names...); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	slices.Sort(names)
	for _, entry := range entries {
		isShard, _ := filepath.Match("shard-*.h5", entry.Name())
		if _, replaced := slices.BinarySearch(names, entry.Name()); isShard && !replaced && entry.Name() != store.Marker {
			return nil, fmt.Errorf("%s would join the %d new shards; remove it, or choose another --out", filepath.Join(dir, entry.Name()), count)
		}
	}
	return paths, err
}
