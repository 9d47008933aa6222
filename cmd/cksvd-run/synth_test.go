package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// synthesize runs synth into a new folder.
func synthesize(t *testing.T, flags string) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "planted")
	mustRun(t, append([]string{"synth", "--out", dir}, strings.Fields(flags)...)...)
	return dir
}

func plantedSamples(t *testing.T, dir string) engine.Matrix {
	t.Helper()
	paths, _, err := ckio.List([]string{dir}, 0)
	if err != nil {
		t.Fatal(err)
	}
	corpus, err := ckio.OpenCorpus(t.Context(), paths, ckio.Options{Ranks: 1, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer corpus.Close()
	rows := int(corpus.Len())
	return engine.Matrix{Rows: rows, Cols: corpus.Dim(), Data: slices.Clone(corpus.Rows64(0, rows, make([]float64, rows*corpus.Dim())))}
}

func TestSynthCorpusDependsOnTheSeedAlone(t *testing.T) {
	for _, model := range []string{"--sparsity 3", "--density 0.07"} {
		base := "--dim 100 --atoms 30 --samples 6001 --snr 10 " + model // three blocks
		want := plantedSamples(t, synthesize(t, base+" --threads 1"))
		if want.Rows != 6001 || want.Cols != 100 {
			t.Fatalf("%s gave %d x %d", base, want.Rows, want.Cols)
		}
		for flags, same := range map[string]bool{
			"--shards 7": true, "--threads 3 --compression gzip": true, "--shards 2 --compression zstd": true, "--seed 2": false,
		} {
			if got := plantedSamples(t, synthesize(t, base+" "+flags)); slices.Equal(got.Data, want.Data) != same {
				t.Errorf("%s %s: the same corpus is %t", model, flags, !same)
			}
		}
	}
}

func TestSynthTruthExplainsItsShards(t *testing.T) {
	dir := synthesize(t, "--dim 64 --atoms 20 --sparsity 2 --samples 3 --shards 5 --precision f64")
	truth, err := ckio.ReadModel(filepath.Join(dir, "truth.h5"))
	if err != nil {
		t.Fatal(err)
	}
	encoder, err := engine.NewEncoder(engine.Matrix{Rows: truth.Atoms, Cols: truth.Dim, Data: truth.D}, engine.Coding{Sparsity: 2}, 1)
	if err != nil {
		t.Fatal(err)
	}
	if fit, err := encoder.Encode(t.Context(), plantedSamples(t, dir), nil); err != nil || fit.NonZeros != 6 || fit.SquaredError > 1e-24 {
		t.Errorf("%+v, %v", fit, err)
	}
}

func TestSynthRefusals(t *testing.T) {
	dir := synthesize(t, "--dim 4 --atoms 10 --sparsity 2 --samples 9 --shards 3")
	before := plantedSamples(t, dir)
	for flags, words := range map[string][]string{
		"--sparsity 20":              {"20", "10 atoms"},
		"":                           {"sparsity", "density"},
		"--sparsity 2 --density 0.1": {"sparsity", "density"},
		"--density 3":                {"density 3"},
		"--sparsity 2 --snr=-300":    {"signal-to-noise"},
		"--sparsity 2 --shards 0":    {"--shards"},
		"--sparsity 2 --shards 2":    {"shard-0002.h5"},
	} {
		mustRefuse(t, append([]string{"synth", "--out", dir, "--dim=4", "--atoms=10", "--samples=50"}, strings.Fields(flags)...), words...)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 4 || !slices.Equal(plantedSamples(t, dir).Data, before.Data) {
		t.Errorf("a refused run changed the folder: %v", entries)
	}
}
