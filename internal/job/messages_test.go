package job

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/consensus/wire"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// tapped is a training that keeps every message that its rank sends.
type tapped struct {
	*Training
	consensus.Links
	sent [][]byte
}

func (t *tapped) Work(ctx context.Context, r *Rank) error {
	t.Links, r.Group = r.mesh, consensus.NewGroup(r.Graph, r.Task.Rank, t)
	return t.Training.Work(ctx, r)
}

func (t *tapped) Exchange(neighbour int, out [][]byte, in wire.Destination) error {
	if out != nil {
		t.sent = append(t.sent, slices.Concat(out...))
	}
	return t.Links.Exchange(neighbour, out, in)
}

// trainTapped trains a copy of base at each site.
func trainTapped(t *testing.T, base Training, sites []engine.Matrix) []*tapped {
	t.Helper()
	var ranks errgroup.Group
	taps, folder := make([]*tapped, len(sites)), t.TempDir()
	for rank, Y := range sites {
		own := base
		own.Data, own.Checkpoint = Samples{Source: Y}, t.TempDir()
		taps[rank] = &tapped{Training: &own}
		task := slurm.Task{Launcher: slurm.Srun, Rank: rank, Size: len(sites), LocalRanks: len(sites)}
		ranks.Go(func() error {
			return Run(t.Context(), Setup{Task: task, Topology: "complete", Threads: 1, Network: slurm.Options{Rendezvous: folder}}, taps[rank])
		})
	}
	if err := ranks.Wait(); err != nil {
		t.Fatal(err)
	}
	return taps
}

// closest returns the largest cosine between one of the vectors and a stretch of
// any message. It assumes no layout: it reads every type of number at every offset.
func (t *tapped) closest(vectors engine.Matrix) (cosine float64) {
	le, dim := binary.LittleEndian, vectors.Cols
	units := slices.Collect(slices.Chunk(slices.Clone(vectors.Data), dim))
	for _, v := range units {
		floats.Scale(1/floats.Norm(v, 2), v)
	}
	for _, number := range []struct {
		bytes int
		read  func([]byte) float64
	}{
		{8, func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) }},
		{8, func(b []byte) float64 { return float64(int64(le.Uint64(b))) }},
		{4, func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) }},
		{4, func(b []byte) float64 { return float64(int32(le.Uint32(b))) }},
	} {
		for _, message := range t.sent {
			var values []float64
			for b := range slices.Chunk(message, number.bytes) {
				values = append(values, number.read(b))
			}
			for ; len(values) >= dim; values = values[1:] {
				norm := math.Sqrt(floats.Dot(values[:dim], values[:dim]))
				if values[0] == 0 && values[1] == 0 || !(norm > 1e-100 && norm < 1e100) {
					continue
				}
				for _, v := range units {
					cosine = max(cosine, math.Abs(floats.Dot(values[:dim], v))/norm)
				}
			}
		}
	}
	return cosine
}

// One sample may be half of a sum, which is a cosine of 0.71. Among so many stretches, chance adds to that.
const tappedDim, nearlyParallel = 48, 0.92

func TestNoMessageHoldsASample(t *testing.T) {
	for name, change := range map[string]func(*Training){
		"default":      func(*Training) {},
		"random start": func(t *Training) { t.Settings.Sparsity, t.Settings.Init, t.Settings.Replace = 1, "random", "off" },
		"lasso":        func(t *Training) { t.Settings.Sparsity, t.Settings.Lambda = 0, 1 },
		"centred":      func(t *Training) { t.CenterFeatures, t.Normalize = true, true },
		"plain":        func(t *Training) { t.Settings.Consensus, t.Settings.ConsensusIters = "plain", 2 },
		"ksvd":         func(t *Training) { t.Settings.Preset, t.Settings.Sparsity = "ksvd", 1 },
		"paper":        func(t *Training) { t.Settings.Preset, t.Settings.PowerIters, t.Settings.ConsensusIters = "paper", 8, 1 },
	} {
		t.Run(name, func(t *testing.T) {
			if cosine := closestToASample(t, change); cosine > nearlyParallel {
				t.Errorf("a message came within a cosine of %.3f", cosine)
			}
		})
	}
	if cosine := closestToASample(t, func(t *Training) { t.Settings.KeepSamples = false }); cosine < 0.9999 {
		t.Errorf("the search misses the samples that sharing sends: %.3f", cosine)
	}
}

func closestToASample(t *testing.T, change func(*Training)) (cosine float64) {
	// One site has enough samples to add to the start, of which one is far the largest. One has a few, and one a single sample.
	sites := []engine.Matrix{tappedSamples(70, 1), tappedSamples(24, 2), tappedSamples(1, 3)}
	floats.Scale(30, sites[0].Data[:tappedDim])
	base := Training{Settings: engine.Settings{Coding: engine.Coding{Sparsity: 3}, Atoms: 10, Iters: 4, KeepSamples: true}}
	change(&base)
	for rank, tap := range trainTapped(t, base, sites) {
		cosine = max(cosine, tap.closest(sites[rank]))
	}
	return cosine
}

// The neighbours know the atoms, so what a code leaves of a sample gives most of it away too.
func TestNoMessageHoldsAResidual(t *testing.T) {
	sites := []engine.Matrix{tappedSamples(90, 1), tappedSamples(12, 2)}
	D := tappedSamples(12, 3)
	for _, keep := range []bool{true, false} {
		base := Training{
			Settings:  engine.Settings{Coding: engine.Coding{Sparsity: 4}, Iters: 1, KeepSamples: keep},
			InProcess: InProcess{Init: &ckio.Model{Atoms: D.Rows, Dim: D.Cols, D: D.Data}},
		}
		closest := 0.0
		for rank, tap := range trainTapped(t, base, sites) {
			closest = max(closest, tap.closest(residuals(t, sites[rank], D, base.Settings.Coding)))
		}
		if closest > nearlyParallel == keep {
			t.Errorf("KeepSamples %t: a message came within a cosine of %.3f", keep, closest)
		}
	}
}

func residuals(t *testing.T, Y, D engine.Matrix, coding engine.Coding) engine.Matrix {
	for atom := range slices.Chunk(D.Data, D.Cols) {
		floats.Scale(1/floats.Norm(atom, 2), atom)
	}
	encoder, err := engine.NewEncoder(D, coding, 1)
	if err != nil {
		t.Fatal(err)
	}
	R := engine.Matrix{Rows: Y.Rows, Cols: Y.Cols, Data: slices.Clone(Y.Data)}
	rest := R.Data
	if _, err := encoder.Encode(t.Context(), Y, func(c *engine.Codes) error {
		for i := range len(c.Start) - 1 {
			for j := c.Start[i]; j < c.Start[i+1]; j++ {
				floats.AddScaled(rest[:Y.Cols], -c.Value[j], D.Data[int(c.Index[j])*D.Cols:][:D.Cols])
			}
			rest = rest[Y.Cols:]
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return R
}

func tappedSamples(rows int, seed uint64) engine.Matrix {
	random := rand.New(rand.NewPCG(seed, 0))
	Y := engine.Matrix{Rows: rows, Cols: tappedDim, Data: make([]float64, rows*tappedDim)}
	for i := range Y.Data {
		Y.Data[i] = random.NormFloat64()
	}
	return Y
}
