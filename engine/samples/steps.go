package samples

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
)

// Steps are what is done to each sample before it is coded, in this order. They are taken in float64 and
// rounding comes last, or a large offset would swallow what varies about it. A missing cell stays NaN,
// and the others are treated as the whole sample. An Inf stays too, for the engine to refuse by name.
type Steps struct {
	FeatureMean []float64 // is subtracted, unless nil
	Center      bool      // the sample's own mean is subtracted
	Normalize   bool      // the sample is scaled to unit norm, unless it is zero
}

// Removed is what the steps took from a sample, which was Norm × the result + Mean + the feature mean.
type Removed struct{ Mean, Norm float64 }

// Room returns the scratch that Read needs, which fits the first-level cache.
func Room(dim int) []float64 { return make([]float64, dim*max(1, 1024/dim)) }

// Read returns n samples from first on, after the steps. They are in buf, or in place if there is no step.
// If there is one, it fills removed, unless that is nil.
func Read[T blas.Float](s Steps, source dense.Source, first int64, n int, buf []T, room []float64, removed []Removed) []T {
	if s.FeatureMean == nil && !s.Center && !s.Normalize {
		return Rows(source, first, n, buf)
	}
	dim := source.Dim()
	for done := 0; done < n; {
		Y := source.Rows64(first+int64(done), min(len(room)/dim, n-done), room)
		for at := 0; at < len(Y); at, done = at+dim, done+1 {
			if r := take(s, buf[done*dim:][:dim], Y[at:][:dim], room[at:][:dim]); removed != nil {
				removed[done] = r
			}
		}
	}
	return buf[:n*dim]
}

// take sets to from y, by way of room, which may be y.
func take[T blas.Float](s Steps, to []T, y, room []float64) Removed {
	r := Removed{Norm: 1}
	if s.FeatureMean != nil {
		y = floats.SubTo(room, y, s.FeatureMean)
	}
	if s.Center && !s.Normalize {
		return Removed{Center(to, y), 1}
	}
	if s.Center {
		r.Mean, y = Center(room, y), room
	}
	if s.Normalize {
		if square, _ := Present(y); square > 0 && !math.IsInf(square, 0) {
			r.Norm = math.Sqrt(square)
			blas.Scale(1/r.Norm, y, room)
			y = room
		}
	}
	if cast.Slice(to, y); s.Center {
		r.Mean += r.Norm * Center(to, to) // what rounding has brought back
	}
	return r
}

// Center sets to, which may be y, to y less its Level, and returns that.
func Center[To, From blas.Float](to []To, y []From) float64 {
	level := Level(y)
	to = to[:len(y)]
	for i, v := range y {
		to[i] = To(float64(v) - level)
	}
	return level
}

// Level is a sample's own mean: that of its cells that are not NaN. It is 0 if it would not be finite.
func Level[T blas.Float](y []T) float64 {
	// Summing differences makes a constant sample exactly zero, which scaling would otherwise blow up.
	base, sum, cells := float64(y[0]), 0.0, float64(len(y))
	for _, v := range y {
		sum += float64(v) - base
	}
	if math.IsNaN(sum) {
		sum, cells = 0, 0
		for _, v := range y {
			if v == v {
				if cells++; cells == 1 {
					base = float64(v)
				}
				sum += float64(v) - base
			}
		}
	}
	if level := base + sum/cells; level-level == 0 {
		return level
	}
	return 0
}
