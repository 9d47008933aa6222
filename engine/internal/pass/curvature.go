package pass

import (
	"cmp"
	"context"
	"math/bits"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/exact"
	"example.com/cksvd/engine/parallel"
)

// keptCodes are rows of X in CSR form, each times the root of its sample's factor.
type keptCodes[T blas.Float] struct {
	start, index []int32
	value        []T
	// holes, with masks, has a bit for each cell of each row.
	holes []uint64
}

func (k *keptCodes[T]) clear() {
	k.start, k.index, k.value, k.holes = append(k.start[:0], 0), k.index[:0], k.value[:0], k.holes[:0]
}

func (k *keptCodes[T]) add(p *Piece[T], i int, scale float64, masks bool) {
	index, value := p.Code(i)
	if len(index) == 0 {
		return
	}
	k.index = append(k.index, index...)
	k.start = append(k.start, int32(len(k.index)))
	for _, x := range value {
		k.value = append(k.value, T(scale*float64(x)))
	}
	if dim, at := p.dim, len(k.holes); masks {
		k.holes = append(k.holes, make([]uint64, (dim+63)/64)...)
		for j := range min(dim, len(p.Holes)) {
			if p.Holes[i*dim+j] {
				k.holes[at+j/64] |= 1 << (j % 64)
			}
		}
	}
}

func (k *keptCodes[T]) append(more *keptCodes[T]) {
	for _, start := range more.start[1:] {
		k.start = append(k.start, int32(len(k.index))+start)
	}
	k.index, k.value, k.holes = append(k.index, more.index...), append(k.value, more.value...), append(k.holes, more.holes...)
}

// times sets u to row i of −X·P, with zeros in the sample's holes, and returns its squared norm.
func (k *keptCodes[T]) times(u, zeros, P []T, i int) float64 {
	from, to := k.start[i], k.start[i+1]
	square := blas.Residual(u, zeros, P, k.index[from:to], k.value[from:to])
	if len(k.holes) == 0 {
		return square
	}
	words := (len(u) + 63) / 64
	for w, word := range k.holes[i*words : (i+1)*words] {
		for ; word != 0; word &= word - 1 {
			u[64*w+bits.TrailingZeros64(word)], square = 0, -1
		}
	}
	if square < 0 {
		return blas.SumSquares(u)
	}
	return square
}

// Curvature adds ‖X·P‖² to square. With product set, it also leaves XᵀX·P.
func (g *Products[T]) Curvature(ctx context.Context, P []T, square *exact.Sum, product bool) error {
	type span struct{ from, to int }
	dim, rows, threads := g.pass.dim, len(g.kept.start)-1, len(g.pass.coders)
	zeros, next, parts, group := make([]T, dim), 0, 0, 1
	if product {
		g.clear(g.Sum)
		parts, group = g.parts.count, g.group
		defer g.finish(nil)
	}
	// The rows of −X·P lie where the residuals did.
	spans := make([]span, g.pass.slots(group))
	err := parallel.Pipeline{
		Threads: threads, Slots: len(spans), Consumers: parts + 1, Group: group,
		Begin: func(slot int) bool {
			spans[slot] = span{next, min(rows, next+g.pass.pieceRows(int64(rows-next)))}
			next = spans[slot].to
			return spans[slot].from < rows && ctx.Err() == nil
		},
		Make: func(thread, slot int) {
			p, from, to := g.pass.piece(slot), spans[slot].from, spans[slot].to
			t := termsOf(p)
			t.factors = dense.Sized(t.factors, to-from)
			for i := range t.factors {
				u := p.Residuals[:dim]
				if parts > 0 {
					u = p.Residuals[i*dim : (i+1)*dim]
				}
				if t.factors[i] = g.kept.times(u, zeros, P, from+i); product && g.private != nil {
					first, end := g.kept.start[from+i], g.kept.start[from+i+1]
					addPrivately(&g.private[thread], u, g.kept.index[first:end], g.kept.value[first:end], -1)
				}
			}
			if parts > 0 {
				t.sort(g.parts, g.kept.start[from:to+1], g.kept.index, g.kept.value)
			}
		},
		Consume: func(part, slot int) error {
			p := g.pass.piece(slot)
			t := termsOf(p)
			if part == parts {
				for _, term := range t.factors {
					square.Add(term)
				}
				return nil
			}
			t.each(part, func(i int, index []int32, value []T) {
				g.add(part, p.Residuals[i*dim:(i+1)*dim], index, value, -1)
			})
			g.endPiece(part)
			return nil
		},
	}.Run()
	return cmp.Or(err, context.Cause(ctx))
}
