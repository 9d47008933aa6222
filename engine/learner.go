package engine

import (
	"context"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
)

// A learner is the part of a Trainer that depends on the precision.
type learner interface {
	draw.Rows
	gainCounter
	// sample returns a sample of this rank, by its corpus row.
	sample(row int64) []float64
	// use sets the dictionary to code in.
	use(D Matrix)
	// stream codes a batch and takes every atom's power step on the way.
	stream(ctx context.Context, b batch, sums *tally, peak float64) error
	// store codes a batch, of about so many rows, and keeps the residuals and codes.
	store(ctx context.Context, b batch, rows int64, sums *tally, peak float64) (errorMatrices, error)
	// residuals codes the given rows, and hands over what is left of each.
	residuals(ctx context.Context, rows []int64, take func(row int64, residual []float64)) error
}

type learnerOf[T blas.Float] struct {
	passOver[T]
	stored *stored[T]
}

func newLearner[T blas.Float](data Source, first int64, s Settings, site Site) learner {
	dim := data.Dim()
	return &learnerOf[T]{
		passOver: passOver[T]{
			pass:   newPass[T](s.Atoms, dim, s.forCoder(s.Atoms, dim), site.Threads),
			reader: newReader[T](data, first, s.Center, site.Threads),
		},
		stored: &stored[T]{
			atoms: s.Atoms, dim: dim, threads: site.Threads, nonZeros: s.typicalSparsity(dim), allocate: site.Allocate,
		},
	}
}

func (l *learnerOf[T]) sample(row int64) []float64 {
	dim := l.reader.dim
	return convert(make([]float64, dim), l.rows(row, 1, make([]T, dim), nil))
}

func (l *learnerOf[T]) use(D Matrix) { l.dictionary.Set(D.Data) }

func (l *learnerOf[T]) residuals(ctx context.Context, rows []int64, take func(int64, []float64)) error {
	listed := listedRows(rows)
	residual := make([]float64, l.pass.dim)
	return l.run(ctx, l.reader, &listed, consumer[T]{parts: 1, take: func(_ int, p *piece[T]) error {
		for i, row := range p.rows {
			take(row, convert(residual, p.residuals[i*len(residual):(i+1)*len(residual)]))
		}
		return nil
	}})
}
