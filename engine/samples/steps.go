package samples

import (
	"math"
	"slices"
	"sync"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
)

// Steps are what is done to each sample before it is coded, in this order and in
// float64. A missing cell stays NaN, and the others are treated as the whole sample.
type Steps struct {
	FeatureMean []float64 // is subtracted, unless nil
	Center      bool      // the sample's own mean is subtracted
	Normalize   bool      // the sample is scaled to unit norm, unless it is zero
}

// Apply returns the source with the steps taken as rows are read.
func (s Steps) Apply(source engine.Source) engine.Source {
	if s.FeatureMean == nil && !s.Center && !s.Normalize {
		return source
	}
	return &stepped{source, s, sync.Pool{New: func() any { return new([]float64) }}}
}

// take changes y in place. It returns the sample's own mean and the norm, as it removed them.
func (s Steps) take(y []float64) (mean, norm float64) {
	if s.FeatureMean != nil {
		blas.Axpy(-1, s.FeatureMean, y)
	}
	if s.Center {
		mean = removeMean(y)
	}
	if !s.Normalize {
		return mean, 1
	}
	// A sample that is not finite is left for the engine to refuse by name.
	square, _ := present(y)
	if square == 0 || math.IsInf(square, 0) {
		return mean, 1
	}
	norm = math.Sqrt(square)
	blas.Scale(1/norm, y, y)
	return mean, norm
}

func removeMean(y []float64) float64 {
	// Summing differences makes a constant sample exactly zero, which scaling would otherwise blow up.
	var base, sum, cells float64
	for _, v := range y {
		if v-v == 0 {
			if cells++; cells == 1 {
				base = v
			}
			sum += v - base
		}
	}
	mean := base + sum/max(cells, 1)
	for i := range y {
		y[i] -= mean
	}
	return mean
}

type stepped struct {
	engine.Source
	steps   Steps
	scratch sync.Pool
}

func (s *stepped) Rows64(first int64, n int, buf []float64) []float64 {
	buf = buf[:n*s.Dim()]
	copy(buf, s.Source.Rows64(first, n, buf))
	for y := range slices.Chunk(buf, s.Dim()) {
		s.steps.take(y)
	}
	return buf
}

// Rows32 rounds last, since a large mean would swallow what varies about it.
func (s *stepped) Rows32(first int64, n int, buf []float32) []float32 {
	dim := s.Dim()
	blockRows := min(n, 1+blockValues/dim)
	wide := s.scratch.Get().(*[]float64)
	defer s.scratch.Put(wide)
	*wide = slices.Grow((*wide)[:0], blockRows*dim)
	for done := 0; done < n; done += blockRows {
		into := buf[done*dim : n*dim]
		for i, v := range s.Rows64(first+int64(done), min(blockRows, n-done), *wide) {
			into[i] = float32(v)
		}
	}
	return buf[:n*dim]
}
