package pass

import (
	"cmp"
	"context"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/parallel"
)

// A long pass is cut into chunks of several pieces. One thread codes a chunk and
// sums it apart, so that no residual travels between cores, and the chunks' sums are
// added in order. The cuts do not depend on the threads, so neither does any rounding.

const (
	longestChunk = 32 // pieces
	// A chunk is at most this share of the rows left, so that the threads end together.
	chunkShare = 32
)

// worthChunks reports whether adding up the chunks costs less than it saves, and
// their sums take little memory.
func worthChunks(rows int64, gradientValues int) bool {
	return rows >= 4*chunkShare*PieceRows && gradientValues <= 1<<18
}

type chunk struct {
	rows draw.Range
	sums *Sums
	err  error
}

// A chunkScratch belongs to one thread.
type chunkScratch[T blas.Float] struct {
	piece    *Piece[T]
	atoms    atomPart
	badlyFit *draw.Shortlist
}

// sumChunks is SumGradient for a long batch of consecutive rows.
func (l *Pass[T]) sumChunks(ctx context.Context, b *everyRow, sums *Sums, peak float64) error {
	threads, atoms := len(l.coders), len(sums.Energy)
	chunks, scratch := make([]chunk, 3*threads), make([]chunkScratch[T], threads)
	for i := range scratch {
		scratch[i] = chunkScratch[T]{piece: l.piece(i), atoms: newAtomPart(0, atoms)}
		if sums.BadlyFit != nil {
			scratch[i].badlyFit = sums.BadlyFit.Branch()
			defer sums.BadlyFit.Absorb(scratch[i].badlyFit)
		}
	}
	err := parallel.Pipeline{
		Threads: threads, Slots: len(chunks), Consumers: 1,
		Begin: func(slot int) bool {
			chunks[slot].rows = b.take(PieceRows * min(1+b.left.Len/(chunkShare*PieceRows), longestChunk))
			return chunks[slot].rows.Len > 0
		},
		Make: func(thread, slot int) {
			s, own := &chunks[slot], scratch[thread]
			if s.sums == nil {
				s.sums = NewSums(atoms, len(sums.Gradient), len(sums.Window))
			}
			clear(s.sums.All)
			s.sums.BadlyFit = own.badlyFit
			for at := int64(0); at < s.rows.Len; at += PieceRows {
				p, rows := own.piece, draw.Range{First: s.rows.First + at, Len: min(PieceRows, s.rows.Len-at)}
				p.Rows, p.Weights = appendRows(p.Rows[:0], p.Weights[:0], rows)
				if s.err = l.code(ctx, l.coders[thread], p); s.err != nil {
					return
				}
				AddPiece(s.sums, p, peak)
				addGradient(own.atoms, s.sums.Gradient, p, l.dim, peak)
			}
		},
		Consume: func(_, slot int) error {
			blas.Axpy(1, chunks[slot].sums.All, sums.All)
			return chunks[slot].err
		},
	}.Run()
	return cmp.Or(err, context.Cause(ctx))
}
