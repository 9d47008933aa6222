package denoise

import (
	"context"
	"math"
	"math/rand/v2"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
)

const (
	atoms            = 256
	batch            = 2048
	learningSparsity = 16
	fewestPatches    = 2000
)

// learn trains a dictionary on the image's own patches, from the overcomplete DCT.
func (o Options) learn(ctx context.Context, noisy planes, w window) (engine.Matrix, error) {
	start := cosines(w, noisy.count)
	data := samplePatches(noisy, w, o.Seed)
	if len(data.corners) < fewestPatches {
		return start, nil // so few would teach it their noise
	}
	iterations := 40
	if o.Plain { // no refinement makes up for a hasty dictionary
		iterations = 100
	}
	trainer, err := engine.NewTrainer(ctx, data, engine.Settings{
		Coding: engine.Coding{Coder: "omp", Sparsity: learningSparsity, MaxError: noiseBound(data.Dim())},
		Atoms:  start.Rows, Iters: iterations, Batch: batch, Replace: "off", Seed: o.Seed,
	}, engine.Site{Threads: o.Threads, Start: &engine.Start{D: start}})
	if err != nil {
		return engine.Matrix{}, err
	}
	done := o.Stage("learning", int64(iterations))
	for trainer.Stopped() == "" {
		if _, err := trainer.Step(ctx); err != nil {
			return engine.Matrix{}, err
		}
		done(1)
	}
	return trainer.Dictionary(), nil
}

// cosines is the overcomplete DCT in the first plane, and a quarter as many
// atoms of it in each of the others, which hold less detail.
func cosines(w window, planes int) engine.Matrix {
	D := engine.Matrix{Cols: planes * w.area()}
	for plane := range planes {
		dct := engine.DCT(atoms/min(1+3*plane, 4), []int{w.height, w.width})
		for k := 1; k < dct.Rows; k++ { // the first is flat, and patches have no mean
			atom := make([]float64, D.Cols)
			copy(atom[plane*w.area():], dct.Data[k*dct.Cols:][:dct.Cols])
			D.Data, D.Rows = append(D.Data, atom...), D.Rows+1
		}
	}
	return D
}

// patchSource is an engine.Source that cuts patches, less their means, when they are asked for.
type patchSource struct {
	image   planes
	window  window
	corners []int
}

// samplePatches draws patches in random order. It leaves out those within the
// noise, whose codes are empty and would move no atom.
func samplePatches(noisy planes, w window, seed uint64) *patchSource {
	const maxLookedAt = 1 << 17
	source := &patchSource{image: noisy, window: w}
	across := noisy.width - w.width + 1
	total := across * (noisy.height - w.height + 1)
	random := rand.New(rand.NewPCG(seed, 0))
	patch, bound := make([]float32, source.Dim()), math.Pow(noiseBound(source.Dim()), 2)
	for i, run := 0, (total-1)/maxLookedAt+1; i < total; i += run {
		at := i + random.IntN(min(run, total-i))
		corner := at/across*noisy.width + at%across
		if source.cut(patch, corner); blas.SumSquares(patch) > bound {
			source.corners = append(source.corners, corner)
		}
	}
	random.Shuffle(len(source.corners), func(i, j int) { source.corners[i], source.corners[j] = source.corners[j], source.corners[i] })
	return source
}

func (s *patchSource) cut(patch []float32, corner int) {
	s.image.cut(patch, s.window, corner)
	for i := range s.image.count {
		center(patch[i*s.window.area():][:s.window.area()])
	}
}

func (s *patchSource) Rows32(first int64, n int, buf []float32) []float32 {
	for i, corner := range s.corners[first:][:n] {
		s.cut(buf[i*s.Dim():], corner)
	}
	return buf[:n*s.Dim()]
}

func (s *patchSource) Rows64(first int64, n int, buf []float64) []float64 {
	for i, v := range s.Rows32(first, n, make([]float32, n*s.Dim())) {
		buf[i] = float64(v)
	}
	return buf[:n*s.Dim()]
}

func (s *patchSource) Dim() int                       { return s.image.count * s.window.area() }
func (s *patchSource) Len() int64                     { return int64(len(s.corners)) }
func (*patchSource) Prefetch(_, _ int64)              {}
func (*patchSource) Locate(row int64) (string, int64) { return "the image's patches", row }
func (*patchSource) Err() error                       { return nil }
