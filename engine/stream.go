package engine

import (
	"context"

	"example.com/cksvd/blas"
)

// stream leaves in sums.pull each atom's Σ x·r, over the coefficients x and residuals
// r of the samples that use it.
//
// Such a sample gives the atom's E the row r + x·d. After OMP r is orthogonal to d, so
// E·d is the coefficients themselves, and the power step is Eᵀ(E·d) = Σ x·r + (Σ x²)·d.
// It needs no E, and is summed while the residual is still in cache. After the lasso
// the same sums keep its shrinkage, and so descend its own objective.
//
// Unless the batch is long enough for strands, each thread sums its own atoms over all
// the samples, in order. Either way the result has the same bits on any number of threads.
func (l *learnerOf[T]) stream(ctx context.Context, b batch, sums *tally, peak float64) error {
	if every, ok := b.(*everyRow); ok && worthStrands(every.left.Len, len(sums.pull)) {
		return l.streamStrands(ctx, every, sums, peak)
	}
	atoms := len(sums.energy)
	parts := make([]atomPart, min(len(l.coders), maxParts))
	for i := range parts {
		from, to := i*atoms/len(parts), (i+1)*atoms/len(parts)
		parts[i] = newAtomPart(from, to)
	}
	return l.run(ctx, l.reader, b, consumer[T]{parts: len(parts) + 1, take: func(part int, p *piece[T]) error {
		if part == len(parts) {
			addPiece(sums, p, peak)
		} else {
			pullPiece(parts[part], sums.pull, p, l.pass.dim, peak)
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

func pullPiece[T blas.Float](part atomPart, pull []float64, p *piece[T], dim int, peak float64) {
	for i, weight := range p.weights {
		weight /= peak
		index, value := p.code(i)
		n := 0
		for j, k := range index {
			// Writing first and counting after leaves no branch to mispredict.
			part.index[n], part.factors[n] = k, weight*float64(value[j])
			if uint32(k-part.first) < part.count {
				n++
			}
		}
		blas.Scatter(pull, p.residuals[i*dim:(i+1)*dim], part.index[:n], part.factors[:n])
	}
}
