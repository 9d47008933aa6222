package pass

import (
	"context"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/parallel"
)

// Products are this rank's terms of XᵀR and XᵀX·P, for a batch's weighted codes X and residuals R.
// With the codes fixed, XᵀR is the error's gradient in the atoms, negated, and XᵀX its curvature.
// Where samples have holes, each cell's products rest on the samples that have that cell.
type Products[T blas.Float] struct {
	// Sum is atoms × dim, in quanta: the last product.
	Sum []int64

	pass  *Pass[T]
	parts parts
	kept  keptCodes[T]
	// group is how many pieces are added to Sum together, and waiting has each part's terms until then.
	group   int
	waiting []byAtom[T]
	// private, for a small dictionary, takes the place of the parts.
	private []byThread
}

// terms are what a piece adds to a product: for each sample, its code times its row.
type terms[T blas.Float] struct {
	byPart[T]
	factors []float64
	kept    keptCodes[T]
}

// NewProducts returns the products of p's batches, whose kept codes will have up to about so many non-zeros.
func NewProducts[T blas.Float](p *Pass[T], atoms, nonZeros int) *Products[T] {
	g := &Products[T]{Sum: dense.Aligned[int64](atoms * p.dim), pass: p, parts: newParts(atoms, len(p.coders)), group: Group(atoms, p.dim)}
	if g.private = newByThread(atoms, p.dim, len(p.coders)); g.private != nil {
		g.parts.count = 0
	}
	g.waiting = make([]byAtom[T], g.parts.count)
	// Room that is never touched costs nothing, whereas arrays that grow leave their old memory lying.
	g.kept.index, g.kept.value = make([]int32, 0, nonZeros), make([]T, 0, nonZeros)
	return g
}

func termsOf[T blas.Float](p *Piece[T]) *terms[T] {
	if p.Prepared == nil {
		p.Prepared = &terms[T]{}
	}
	return p.Prepared.(*terms[T])
}

// add adds factor·value[j]·row to the row index[j] of Sum, by the end of the group.
func (g *Products[T]) add(part int, row []T, index []int32, value []T, factor float64) {
	factors := inQuanta(g.parts.factors[part], value, factor)
	if g.group > 1 {
		g.waiting[part].put(row, index, factors)
	} else {
		blas.ScatterRounded(g.Sum, row, index, factors)
	}
}

func inQuanta[T blas.Float](room []float64, value []T, factor float64) []float64 {
	for j, x := range value {
		room[j] = factor / Quantum * float64(x)
	}
	return room[:len(value)]
}

// endPiece is called once a part has taken all of a piece.
func (g *Products[T]) endPiece(part int) {
	w := &g.waiting[part]
	if w.pieces++; w.pieces == g.group {
		w.flush(g.Sum, g.parts.shift)
	}
}

// finish adds what the threads or the last group have left.
func (g *Products[T]) finish(sums *Sums) {
	if g.private != nil {
		collect(g.private, g.Sum, sums)
	} else if g.group > 1 {
		parallel.Do(len(g.pass.coders), g.parts.count, func(_, part int) { g.waiting[part].flush(g.Sum, g.parts.shift) })
	}
}

// Gradient codes a batch, adds it to the sums, and leaves XᵀR. For Curvature it keeps the
// codes of about so many samples, drawn by the key, or of all if that is zero.
func (g *Products[T]) Gradient(ctx context.Context, b Batch, sums *Sums, keep float64, key draw.Key) error {
	g.clear(g.Sum)
	g.kept.clear()
	dim := g.pass.dim
	prepare := func(thread int, p *Piece[T]) {
		t := termsOf(p)
		if g.private == nil {
			t.sort(g.parts, p.Codes.Start, p.Codes.Index, p.Codes.Value)
		}
		t.factors = t.factors[:0]
		t.kept.clear()
		for i, row := range p.Rows {
			t.factors = append(t.factors, weigh(sums.Scale, p, i))
			index, value := p.Code(i)
			if g.private != nil {
				addAtoms(g.private[thread].sums, p.Weights[i], t.factors[i], p.Errors[i], index, value)
				addPrivately(&g.private[thread], p.Residuals[i*dim:(i+1)*dim], index, value, t.factors[i])
			}
			chance := 1.0
			if keep > 0 {
				chance = min(1, keep*t.factors[i]*blas.SumSquares(value))
			}
			if chance == 1 || key.With(row).Uniform() <= chance {
				t.kept.add(p, i, math.Sqrt(t.factors[i]/chance), g.pass.masks)
			}
		}
	}
	defer g.finish(sums)
	return g.pass.Run(ctx, b, Consumer[T]{Prepare: prepare, Parts: g.parts.count + 1, group: g.group, Take: func(part int, p *Piece[T]) error {
		t := termsOf(p)
		if part == g.parts.count {
			addTotals(sums, p, t.factors)
			g.kept.append(&t.kept)
			return nil
		}
		t.each(part, func(i int, index []int32, value []T) {
			addAtoms(sums, p.Weights[i], t.factors[i], p.Errors[i], index, value)
			g.add(part, p.Residuals[i*dim:(i+1)*dim], index, value, t.factors[i])
		})
		g.endPiece(part)
		return nil
	}})
}

// Withhold takes this rank's terms for the marked atoms out of the gradient and the curvature.
func (g *Products[T]) Withhold(withheld []bool) {
	for k, dim := 0, g.pass.dim; k < len(withheld); k++ {
		if withheld[k] {
			clear(g.Sum[k*dim : (k+1)*dim])
		}
	}
	for j, k := range g.kept.index {
		if withheld[k] {
			g.kept.value[j] = 0
		}
	}
}

func (g *Products[T]) clear(sum []int64) {
	const stretch = 1 << 11
	parallel.Do(len(g.pass.coders), (len(sum)+stretch-1)/stretch, func(_, i int) {
		clear(sum[i*stretch : min(len(sum), (i+1)*stretch)])
	})
}
