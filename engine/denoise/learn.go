package denoise

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
)

const (
	batch            = 2048
	learningSparsity = 16
	fewestPatches    = 2000
)

// learn trains a dictionary on the patches of some boxes, from the overcomplete DCT.
func (s Settings) learn(ctx context.Context, boxes []noisy) (engine.Matrix, error) {
	start := cosines(s.Patch, boxes[0].count)
	data := s.samplePatches(boxes)
	if len(data.patches) < fewestPatches {
		return start, nil // so few would teach it their noise
	}
	iterations := 40
	if s.Plain { // no refinement makes up for a hasty dictionary
		iterations = 100
	}
	coding := engine.Coding{Coder: "omp", Sparsity: min(learningSparsity, start.Rows), MaxError: noiseBound(data.Dim())}
	if s.Inpaint {
		atoms, maxError := maskedLimits(data.known / float64(len(data.patches)))
		// Fewer atoms than in coding leave a residual to learn from.
		coding.Missing, coding.Sparsity, coding.MaxError = "mask", max(1, min(coding.Sparsity, atoms/2)), maxError
	}
	trainer, err := engine.NewTrainer(ctx, data, engine.Settings{
		Coding: coding, Atoms: start.Rows, Iters: iterations, Batch: batch, Replace: "off", Seed: s.Seed,
	}, engine.Site{Threads: s.Threads, Start: &engine.Start{D: data.whitenings[0].atoms(start, false)}})
	if err != nil {
		return engine.Matrix{}, err
	}
	done := s.Stage("learning", int64(iterations))
	for trainer.Stopped() == "" {
		if _, err := trainer.Step(ctx); errors.Is(err, engine.ErrEmptyCodes) {
			return start, nil
		} else if err != nil {
			return engine.Matrix{}, err
		}
		done(1)
	}
	return data.whitenings[0].atoms(trainer.Dictionary(), true), nil
}

// cosines is the overcomplete DCT in the first plane, and a quarter as many
// atoms of it in each of the others, which hold less detail.
func cosines(window geometry.Size, planes int) engine.Matrix {
	area := window.Cells()
	atoms := min(4*area, max(256, area+area/8))
	D := engine.Matrix{Cols: planes * area}
	for plane := range planes {
		dct := engine.DCT(atoms/min(1+3*plane, 4), window[:])
		for k := 1; k < dct.Rows; k++ { // the first is flat, and patches have no mean
			atom := make([]float64, D.Cols)
			copy(atom[plane*area:], dct.Data[k*dct.Cols:][:dct.Cols])
			D.Data, D.Rows = append(D.Data, atom...), D.Rows+1
		}
	}
	return D
}

// patchSource is an engine.Source that cuts patches, whitened and less their means, when they are asked for.
type patchSource struct {
	boxes      []noisy
	whitenings []whitening // of each box
	window     geometry.Size
	patches    []patchPlace
	known      float64 // the values of all patches that are not missing
}

type patchPlace struct{ box, corner int }

// samplePatches draws patches in random order. It leaves out those within the
// noise, whose codes are empty and would move no atom.
func (s Settings) samplePatches(boxes []noisy) *patchSource {
	window := s.Patch
	const maxLookedAt = 1 << 17
	source := &patchSource{boxes: boxes, window: window}
	random := rand.New(rand.NewPCG(s.Seed, 0))
	patch, bound := make([]float32, source.Dim()), math.Pow(noiseBound(source.Dim()), 2)
	for b, box := range boxes {
		if b > 0 && slices.EqualFunc(box.spectra, boxes[b-1].spectra, func(a, b spectrum) bool { return slices.Equal(a.power, b.power) }) {
			source.whitenings = append(source.whitenings, source.whitenings[b-1])
		} else {
			source.whitenings = append(source.whitenings, codingWhitening(box.spectra, window))
		}
		corners := box.size.Corners(window)
		total := corners.Cells()
		for i, run := 0, (total-1)*len(boxes)/maxLookedAt+1; i < total; i += run {
			place := patchPlace{b, box.size.Index(corners.Place(i + random.IntN(min(run, total-i))))}
			source.cut(patch, place)
			known, least := patch, bound
			if s.Inpaint {
				known = slices.DeleteFunc(patch, isNaN)
				_, maxError := maskedLimits(float64(len(known)))
				least = maxError * maxError
			}
			if blas.SumSquares(known) > least {
				source.patches, source.known = append(source.patches, place), source.known+float64(len(known))
			}
		}
	}
	random.Shuffle(len(source.patches), func(i, j int) { source.patches[i], source.patches[j] = source.patches[j], source.patches[i] })
	return source
}

func (s *patchSource) cut(patch []float32, place patchPlace) {
	s.boxes[place.box].cut(patch, s.window, place.corner)
	for plane := range slices.Chunk(patch[:s.Dim()], s.window.Cells()) {
		center(plane)
	}
	if w := s.whitenings[place.box]; w != nil {
		w.apply(patch, make([]float32, s.window.Cells()), false)
	}
	if sigma := s.boxes[place.box].field.at(place.corner, s.window); sigma != 1 {
		blas.Scale(1/sigma, patch, patch)
	}
}

func (s *patchSource) Rows32(first int64, n int, buf []float32) []float32 {
	for i, place := range s.patches[first:][:n] {
		s.cut(buf[i*s.Dim():][:s.Dim()], place)
	}
	return buf[:n*s.Dim()]
}

func (s *patchSource) Rows64(first int64, n int, buf []float64) []float64 {
	return cast.Slice(buf, s.Rows32(first, n, make([]float32, n*s.Dim())))
}

func (s *patchSource) Dim() int                       { return s.boxes[0].count * s.window.Cells() }
func (s *patchSource) Len() int64                     { return int64(len(s.patches)) }
func (*patchSource) Prefetch(_, _ int64)              {}
func (*patchSource) Locate(row int64) (string, int64) { return "the image's patches", row }
func (*patchSource) Err() error                       { return nil }
