package array

import (
	"context"

	"example.com/cksvd/io/internal/disk"
)

// isStacked reports whether rows are taken straight from the blocks, which can then be mapped, or decoded on all threads.
func (m *Matrix) isStacked() bool {
	return m.Blocks != nil && len(m.counters) > 0 && m.counters[0].axis == 0
}

// Piece is a run of a matrix's rows that is mapped or unpacked as one.
type Piece struct {
	whole, source *Matrix
	at, first, n  int64 // at counts in whole, and first in source
}

// Pieces divides n rows from first. None of the pieces is empty.
func (m *Matrix) Pieces(first, n int64) (pieces []Piece) {
	if n == 0 {
		return nil
	}
	if !m.isStacked() {
		return Piece{whole: m, source: m, n: m.Rows}.cut(first, first+n)
	}
	step := m.counters[0].rows
	for _, b := range m.Blocks {
		begin, end := max(first, b.At*step), min(first+n, (b.At+b.N)*step)
		if begin >= end {
			continue
		}
		source, shift := b.Matrix(false), (b.First-b.At)*step
		if m.vectors {
			source = b.Vectors(false)
		}
		for _, piece := range source.Pieces(begin+shift, end-begin) {
			piece.whole, piece.at = m, piece.at-shift
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

// cut narrows a piece to its rows from begin up to end, or up to its own end. What must be
// unpacked comes in pieces that each fill a box.
func (p Piece) cut(begin, end int64) (pieces []Piece) {
	mapped := p.source.Obstacle() == ""
	for end = min(end, p.n); begin < end; {
		part := Piece{p.whole, p.source, p.at + begin, p.first + begin, end - begin}
		if !mapped {
			part.n = p.source.boxRows(part.first, part.n)
		}
		pieces, begin = append(pieces, part), begin+part.n
	}
	return pieces
}

// ScratchBytes is the size of the target that Open needs: zero if the piece can be mapped.
func (p Piece) ScratchBytes() int64 {
	if p.source.Obstacle() == "" {
		return 0
	}
	return p.n * p.source.RowBytes()
}

// Open maps the piece, or unpacks it into target. Its values mean what those of the whole do.
func (p Piece) Open(ctx context.Context, target Target, threads int) (*Rows, error) {
	m := p.source
	if p.ScratchBytes() > 0 {
		err := m.unpack(ctx, m.region(p.first, p.n).cut(m.tile()), target, m.strides, threads)
		return p.whole.rows(target.Bytes[:p.n*m.RowBytes()], p.at), err
	}
	mapping, err := disk.Map(m.Run.File, m.Run.Offset+p.first*m.RowBytes(), p.n*m.RowBytes())
	if err != nil {
		return nil, err
	}
	rows := p.whole.rows(mapping.Bytes, p.at)
	rows.mapping = mapping
	return rows, nil
}
