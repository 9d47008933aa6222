package engine

import (
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/eigen"
	"example.com/cksvd/engine/samples"
)

// DCT returns an overcomplete cosine dictionary for samples of the given shape,
// such as {8, 8}. Its unit atoms are products of one cosine along each axis, and all
// but the first have mean zero. Where atoms does not fill the grid of frequencies,
// the highest are left out.
func DCT(atoms int, shape []int) Matrix {
	counts := frequencyCounts(atoms, shape)
	waves := []wave{{values: []float64{1}}}
	for axis, length := range shape {
		var longer []wave
		for _, w := range waves {
			for frequency := range counts[axis] {
				longer = append(longer, w.times(length, float64(frequency)/float64(counts[axis])))
			}
		}
		waves = longer
	}
	if len(waves) > atoms {
		slices.SortStableFunc(waves, func(a, b wave) int { return cmp.Compare(a.pitch, b.pitch) })
	}
	D := dense.New(atoms, len(waves[0].values))
	for k := range atoms {
		copy(D.Row(k), waves[k%len(waves)].values)
	}
	return D
}

// frequencyCounts spreads the overcompleteness evenly over the axes.
func frequencyCounts(atoms int, shape []int) []int {
	counts := slices.Repeat([]int{1}, len(shape))
	for product(counts) < atoms {
		sparsest := -1
		for axis, length := range shape {
			if length > 1 && (sparsest < 0 || counts[axis]*shape[sparsest] < counts[sparsest]*length) {
				sparsest = axis
			}
		}
		if sparsest < 0 {
			break
		}
		counts[sparsest]++
	}
	return counts
}

type wave struct {
	values []float64
	pitch  float64
}

// times extends w along a new axis by a cosine whose frequency is a share of the highest.
func (w wave) times(length int, frequency float64) wave {
	cosine := make([]float64, length)
	for i := range cosine {
		cosine[i] = math.Cos(math.Pi * frequency * float64(i))
	}
	if frequency > 0 {
		samples.Center(cosine, cosine)
	}
	eigen.Normalize(cosine)
	longer := wave{pitch: w.pitch + frequency}
	for _, v := range w.values {
		for _, c := range cosine {
			longer.values = append(longer.values, v*c)
		}
	}
	return longer
}

func product(numbers []int) int {
	p := 1
	for _, n := range numbers {
		p *= n
	}
	return p
}

// shapeOf is the shape given, if it fits; else a square, if dim is one; else a line.
func shapeOf(given []int, dim int) []int {
	if len(given) > 0 && slices.Min(given) > 0 && product(given) == dim {
		return given
	}
	if side := int(math.Sqrt(float64(dim))); side*side == dim {
		return []int{side, side}
	}
	return []int{dim}
}
