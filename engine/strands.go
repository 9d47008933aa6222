package engine

import (
	"cmp"
	"context"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/parallel"
)

// A long pass is cut into strands of several pieces. One thread codes a strand and
// sums it apart, so that no residual travels between cores, and the strands' sums are
// added in order. The cuts do not depend on the threads, so neither does any rounding.

const (
	longestStrand = 32 // pieces
	// A strand is at most this share of the rows left, so that the threads end together.
	strandShare = 32
)

// worthStrands reports whether adding up the strands costs less than it saves, and
// their sums take little memory.
func worthStrands(rows int64, pullValues int) bool {
	return rows >= 4*strandShare*pieceRows && pullValues <= 1<<18
}

type strand struct {
	rows draw.Range
	sums *tally
	err  error
}

// A strandScratch belongs to one thread.
type strandScratch[T blas.Float] struct {
	piece    *piece[T]
	atoms    atomPart
	badlyFit *draw.Shortlist
}

// streamStrands is stream for a long batch of consecutive rows.
func (l *learnerOf[T]) streamStrands(ctx context.Context, b *everyRow, sums *tally, peak float64) error {
	threads, atoms := len(l.coders), len(sums.energy)
	strands, scratch := make([]strand, 3*threads), make([]strandScratch[T], threads)
	for i := range scratch {
		scratch[i] = strandScratch[T]{piece: l.piece(i), atoms: newAtomPart(0, atoms)}
		if sums.badlyFit != nil {
			scratch[i].badlyFit = sums.badlyFit.Branch()
			defer sums.badlyFit.Absorb(scratch[i].badlyFit)
		}
	}
	err := parallel.Pipeline{
		Threads: threads, Slots: len(strands), Consumers: 1,
		Begin: func(slot int) bool {
			strands[slot].rows = b.take(pieceRows * min(1+b.left.Len/(strandShare*pieceRows), longestStrand))
			return strands[slot].rows.Len > 0
		},
		Make: func(thread, slot int) {
			s, own := &strands[slot], scratch[thread]
			if s.sums == nil {
				s.sums = tallyOf(atoms, len(sums.pull), len(sums.window))
			}
			clear(s.sums.all)
			s.sums.badlyFit = own.badlyFit
			for at := int64(0); at < s.rows.Len; at += pieceRows {
				p, rows := own.piece, draw.Range{First: s.rows.First + at, Len: min(pieceRows, s.rows.Len-at)}
				p.rows, p.weights = appendRows(p.rows[:0], p.weights[:0], rows)
				if s.err = l.code(ctx, l.coders[thread], l.reader, p); s.err != nil {
					return
				}
				addPiece(s.sums, p, peak)
				pullPiece(own.atoms, s.sums.pull, p, l.pass.dim, peak)
			}
		},
		Consume: func(_, slot int) error {
			blas.Axpy(1, strands[slot].sums.all, sums.all)
			return strands[slot].err
		},
	}.Run()
	return cmp.Or(err, context.Cause(ctx))
}
