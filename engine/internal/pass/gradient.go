package pass

import (
	"context"

	"example.com/cksvd/blas"
)

// SumGradient codes a batch, and leaves in sums.Gradient each atom's Σ x·r, over the coefficients x and residuals
// r of the samples that use it.
//
// Such a sample gives the atom's E the row r + x·d. After OMP r is orthogonal to d, so
// E·d is the coefficients themselves, and the power step is Eᵀ(E·d) = Σ x·r + (Σ x²)·d.
// It needs no E, and is summed while the residual is still in cache. After the lasso
// the same sums keep its shrinkage, and so descend its own objective.
//
// Unless the batch is long enough for chunks, each thread sums its own atoms over all
// the samples, in order. Either way the result has the same bits on any number of threads.
func (l *Pass[T]) SumGradient(ctx context.Context, b Batch, sums *Sums, peak float64) error {
	if every, ok := b.(*everyRow); ok && worthChunks(every.left.Len, len(sums.Gradient)) {
		return l.sumChunks(ctx, every, sums, peak)
	}
	atoms := len(sums.Energy)
	parts := make([]atomPart, min(len(l.coders), maxParts))
	for i := range parts {
		from, to := i*atoms/len(parts), (i+1)*atoms/len(parts)
		parts[i] = newAtomPart(from, to)
	}
	return l.Run(ctx, b, Consumer[T]{Parts: len(parts) + 1, Take: func(part int, p *Piece[T]) error {
		if part == len(parts) {
			AddPiece(sums, p, peak)
		} else {
			addGradient(parts[part], sums.Gradient, p, l.dim, peak)
		}
		return nil
	}})
}

// maxParts is where more threads cost more, in each reading every code, than they save.
const maxParts = 16

// An atomPart is the consecutive atoms that one thread sums, and its scratch.
type atomPart struct {
	first   int32
	count   uint32
	index   []int32
	factors []float64
}

func newAtomPart(from, to int) atomPart {
	return atomPart{int32(from), uint32(to - from), make([]int32, to-from+1), make([]float64, to-from+1)}
}

func addGradient[T blas.Float](part atomPart, gradient []float64, p *Piece[T], dim int, peak float64) {
	for i, weight := range p.Weights {
		weight /= peak
		index, value := p.Code(i)
		n := 0
		for j, k := range index {
			// Writing first and counting after leaves no branch to mispredict.
			part.index[n], part.factors[n] = k, weight*float64(value[j])
			if uint32(k-part.first) < part.count {
				n++
			}
		}
		blas.Scatter(gradient, p.Residuals[i*dim:(i+1)*dim], part.index[:n], part.factors[:n])
	}
}
