package array

import (
	"cmp"
	"context"
	"slices"

	"example.com/cksvd/io/internal/hdf5"
)

// Most virtual datasets only stack whole rows of other datasets. Those are read from their sources,
// which can then be mapped, or decoded on all threads.

// block is n rows of a source from first, which are the virtual dataset's rows from at.
type block struct {
	source       *Array
	first, at, n int64
}

func (a *Array) blockFrom(found *Array, source hdf5.Source) (block, bool) {
	if len(a.Shape) == 0 || len(found.Shape) == 0 || !slices.Equal(a.Shape[1:], found.Shape[1:]) || found.Element != a.Element {
		return block{}, false
	}
	b := block{source: found}
	var taken int64
	b.first, taken = rowsWithin(source.From, found)
	b.at, b.n = rowsWithin(source.To, a)
	return b, taken == b.n && source.Cells == b.n*product(a.Shape[1:])
}

func rowsWithin(bounds hdf5.Bounds, a *Array) (first, n int64) {
	if bounds.Low == nil {
		return 0, a.Shape[0]
	}
	return bounds.Low[0], bounds.High[0] - bounds.Low[0] + 1
}

// stack keeps blocks that follow one another without overlap.
func (a *Array) stack(blocks []block) {
	slices.SortFunc(blocks, func(x, y block) int { return cmp.Compare(x.at, y.at) })
	var rows int64
	for _, b := range blocks {
		if b.at != rows {
			return
		}
		rows += b.n
	}
	a.blocks = blocks
}

func (m *Matrix) isStacked() bool {
	return m.blocks != nil && len(m.counters) > 0 && m.counters[0].axis == 0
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
	for _, b := range m.blocks {
		begin, end := max(first, b.at*step), min(first+n, (b.at+b.n)*step)
		if begin >= end {
			continue
		}
		source, shift := b.source.Matrix(false), (b.first-b.at)*step
		if m.vectors {
			source = b.source.Vectors(false)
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

// Open maps the piece, or unpacks it into target.
func (p Piece) Open(ctx context.Context, target Target, threads int) (rows *Rows, err error) {
	source := p.source.withMeaning(p.whole.Meaning)
	if p.ScratchBytes() == 0 {
		rows, err = source.mapRows(p.first, p.n)
	} else {
		rows, err = source.unpack(ctx, p.first, p.n, target, threads)
	}
	if err != nil {
		return nil, err
	}
	rows.Matrix, rows.First = p.whole, p.at
	return rows, nil
}

// withMeaning returns a copy of m whose values mean what those of a dataset that draws on it do.
func (m Matrix) withMeaning(of Meaning) *Matrix {
	array := *m.Array
	array.Meaning, m.Array = of, &array
	return &m
}
