package report

import (
	"context"
	"html/template"
	"image/color"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel/bytedot"
	"example.com/cksvd/engine/parallel"
)

type coherencePart struct {
	Chart                 template.HTML
	Mutual, Median, Welch float64
	Pair                  [2]int
}

func describeCoherence(ctx context.Context, D []float64, dim int) (*coherencePart, error) {
	const bins = 40
	atoms := len(D) / dim
	if atoms < 2 {
		return nil, nil
	}
	cosine, partner, err := nearestAtoms(ctx, D, dim)
	if err != nil {
		return nil, err
	}
	part := &coherencePart{
		Mutual: slices.Max(cosine), Median: slices.Sorted(slices.Values(cosine))[atoms/2],
		Welch: math.Sqrt(float64(max(atoms-dim, 0)) / float64(dim*(atoms-1))),
	}
	closest := slices.Index(cosine, part.Mutual)
	part.Pair = [2]int{closest, partner[closest]}

	histogram := &plotter.Histogram{Width: 1.0 / bins, FillColor: blue, LineStyle: draw.LineStyle{Color: color.White, Width: 0.5}}
	for i := range bins {
		histogram.Bins = append(histogram.Bins, plotter.HistogramBin{Min: float64(i) / bins, Max: float64(i+1) / bins})
	}
	for _, c := range cosine {
		histogram.Bins[min(int(c*bins), bins-1)].Weight++
	}
	p := newChart("|cos| to the nearest other atom", "atoms")
	p.Add(histogram)
	part.Chart, err = inline(p)
	return part, err
}

// nearestAtoms finds, for each atom, the other one with the largest |cos|. It never holds the whole Gram matrix.
func nearestAtoms(ctx context.Context, D []float64, dim int) (cosine []float64, partner []int, err error) {
	const block = 512
	atoms := len(D) / dim
	unit := make([]float32, len(D))
	for k := range atoms {
		norm := floats.Norm(D[k*dim:][:dim], 2)
		for i := k * dim; i < (k+1)*dim && norm > 0; i++ {
			unit[i] = float32(D[i] / norm)
		}
	}
	cosine, partner = slices.Repeat([]float64{-1}, atoms), make([]int, atoms)
	blocks := make([][]float32, runtime.GOMAXPROCS(0))
	parallel.Do(len(blocks), (atoms+block-1)/block, func(thread, i int) {
		top, end := i*block, min(atoms, (i+1)*block)
		for first := 0; first < atoms && ctx.Err() == nil; first += block {
			width := min(block, atoms-first)
			blocks[thread] = dense.Sized(blocks[thread], (end-top)*width)
			blas.Correlate(blocks[thread], unit[top*dim:end*dim], unit[first*dim:][:width*dim], dim)
			for k := top; k < end; k++ {
				row := blocks[thread][(k-top)*width:][:width]
				if float64(bytedot.Largest(row)) <= cosine[k] {
					continue
				}
				for j, product := range row {
					if c := min(math.Abs(float64(product)), 1); first+j != k && c > cosine[k] {
						cosine[k], partner[k] = c, first+j
					}
				}
			}
		}
	})
	return cosine, partner, context.Cause(ctx)
}
