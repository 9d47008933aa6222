package engine

import (
	"context"
	"slices"

	"example.com/cksvd/blas"
)

// stream leaves in sums.pull, for every atom d, the power step z = Eᵀ(E·d).
//
// A sample with coefficient x and residual r gives E the row e = r + x·d, and z the
// term g·e with g = e·d = x + r·d. So z = Σ g·r + (Σ g·x)·d needs no E, and can be
// summed while the residual is in cache. After OMP r·d = 0, and g is x itself.
//
// Each thread sums its own atoms over all the samples, in order, so the result has
// the same bits on any number of threads.
func (l *learnerOf[T]) stream(ctx context.Context, b batch, sums *tally, peak float64) error {
	dim, D := l.pass.dim, l.dictionary.Atoms()
	atoms := len(D) / dim
	orthogonal := greedy(l.settings.Method)
	prepare := func(p *piece[T]) {
		p.factors = slices.Grow(p.factors[:0], len(p.codes.Index))
		for i, weight := range p.weights {
			weight /= peak
			index, value := p.code(i)
			for j, k := range index {
				g := value[j]
				if !orthogonal {
					g += blas.Dot(p.residuals[i*dim:(i+1)*dim], D[int(k)*dim:(int(k)+1)*dim])
				}
				p.factors = append(p.factors, weight*float64(g))
			}
		}
	}

	parts := make([]atomPart, min(len(l.coders), maxParts))
	for i := range parts {
		parts[i] = newAtomPart(i*atoms/len(parts), (i+1)*atoms/len(parts))
	}
	take := func(part int, p *piece[T]) error {
		if part == len(parts) {
			addPiece(sums, p, peak)
		} else {
			pullPiece(&parts[part], sums.pull, p, dim)
		}
		return nil
	}
	if err := l.run(ctx, l.reader, b, consumer[T]{prepare, take, len(parts) + 1}); err != nil {
		return err
	}
	for _, part := range parts {
		for i, along := range part.along {
			k := int(part.first) + i
			blas.Scatter(sums.pull, D[k*dim:(k+1)*dim], []int32{int32(k)}, []float64{along})
		}
	}
	return nil
}

// maxParts is where more threads cost more, in each reading every code, than they save.
const maxParts = 16

// An atomPart is the consecutive atoms that one thread sums.
type atomPart struct {
	first int32
	along []float64 // Σ g·x

	index           []int32
	factors, values []float64
}

func newAtomPart(from, to int) atomPart {
	n := to - from
	return atomPart{int32(from), make([]float64, n), make([]int32, n+1), make([]float64, n+1), make([]float64, n+1)}
}

func pullPiece[T blas.Float](part *atomPart, pull []float64, p *piece[T], dim int) {
	first, along, index, factors, values := part.first, part.along, part.index, part.factors, part.values
	for i := range p.rows {
		n := 0
		for j := p.codes.Start[i]; j < p.codes.Start[i+1]; j++ {
			// Writing first and counting after leaves no branch to mispredict.
			k := p.codes.Index[j]
			index[n], factors[n], values[n] = k, p.factors[j], float64(p.codes.Value[j])
			if uint32(k-first) < uint32(len(along)) {
				n++
			}
		}
		for j, k := range index[:n] {
			along[k-first] += factors[j] * values[j]
		}
		blas.Scatter(pull, p.residuals[i*dim:(i+1)*dim], index[:n], factors[:n])
	}
}
