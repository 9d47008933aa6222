// Package pass codes a batch of a rank's samples on all its threads, and sums over it.
// Training and encoding both go through [Pass.Run].
package pass

import (
	"cmp"
	"context"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/samples"
)

// PieceRows is the most samples that a thread codes at a time.
const PieceRows = coder.BlockRows

// spareValues bounds the residuals under way, unless the threads need more: 16 MiB in float32.
const spareValues = 1 << 22

// A Piece is a few samples of a batch, coded.
type Piece[T blas.Float] struct {
	Rows    []int64
	Weights []float64
	Removed []samples.Removed // if there are steps
	Codes   coder.Codes[T]
	// Residuals has a row for each sample, and Errors their squared norms, unless
	// the coder reports the errors itself.
	Residuals []T
	Errors    []float64
	// Holes marks the masked cells of Residuals, or is empty if there is none. A residual
	// is zero there, and in all of a skipped sample.
	Holes []bool
	// Prepared is where Consumer.Prepare may keep what it makes of the piece.
	Prepared any

	err  error
	dim  int
	room []float64
}

// Code is the atoms and coefficients of sample i.
func (p *Piece[T]) Code(i int) ([]int32, []T) {
	from, to := p.Codes.Start[i], p.Codes.Start[i+1]
	return p.Codes.Index[from:to], p.Codes.Value[from:to]
}

// A Pass codes batches, a piece at a time.
type Pass[T blas.Float] struct {
	reader[T]
	Dictionary coder.Dictionary[T]
	Wild       samples.Wild // once Peaks has looked
	settings   coder.Settings
	coders     []coder.Coder[T]
	pieces     []*Piece[T]
}

// New returns a Pass on a dictionary that was made for the settings. It has yet to be given its samples, by Open or Join.
func New[T blas.Float](d coder.Dictionary[T], settings coder.Settings, steps samples.Steps, dim, threads int) *Pass[T] {
	p := &Pass[T]{Dictionary: d, settings: settings}
	p.reader = reader[T]{steps: steps, dim: dim, masks: settings.Masked, skips: settings.Skips, scratch: make([]scanScratch[T], threads)}
	for range threads {
		p.coders = append(p.coders, d.NewCoder())
	}
	return p
}

// Slots is how many pieces a Pass holds. Spare ones carry the other threads over a
// delay in one; a thread alone is best off in its cache.
func Slots(threads, dim int) int {
	if threads <= 1 {
		return 1
	}
	return max(2*threads, min(16*threads, spareValues/(PieceRows*max(dim, 1))))
}

// slots makes room for the pieces of a pipeline with such groups, and returns their number.
func (p *Pass[T]) slots(group int) int {
	slots := Slots(len(p.coders), p.dim) + max(group, 1) - 1
	p.pieces = append(p.pieces, make([]*Piece[T], max(0, slots-len(p.pieces)))...)
	return slots
}

// Open sets the samples, whose row 0 is row first of the corpus.
func (p *Pass[T]) Open(data dense.Source, first int64) { p.data, p.first = data, first }

// Mine is this rank's rows of the corpus.
func (p *Pass[T]) Mine() draw.Range { return draw.Range{First: p.first, Len: p.data.Len()} }

// Sample returns one of this rank's samples, by its corpus row. Masked cells are zero,
// and so is all of a skipped sample.
func (p *Pass[T]) Sample(row int64) []float64 {
	y, wide := make([]T, p.dim), make([]float64, p.dim)
	if copy(y, p.rows(row, 1, y, wide, nil)); (p.masks || p.skips) && math.IsNaN(blas.SumSquares(y)) {
		p.clearMissing(y, nil)
	}
	return cast.Slice(wide, y)
}

func (p *Pass[T]) piece(slot int) *Piece[T] {
	if p.pieces[slot] == nil {
		rows := p.pieceRows(math.MaxInt64)
		p.pieces[slot] = &Piece[T]{
			Rows: make([]int64, rows), Weights: make([]float64, rows), Removed: make([]samples.Removed, rows),
			Residuals: make([]T, rows*p.dim), Errors: make([]float64, rows), dim: p.dim, room: samples.Room(p.dim),
		}
	}
	return p.pieces[slot]
}

// pieceRows is the length of a piece when about so many rows are left. Pieces shrink towards the end, so that the threads end together.
func (p *Pass[T]) pieceRows(left int64) int {
	if p.settings.Brief {
		return coder.FewRows
	}
	if len(p.coders) == 1 {
		return PieceRows
	}
	return int(min(PieceRows, max(leastPieceRows, left/int64(2*len(p.coders)))))
}

// leastPieceRows is the fewest samples that are coded at nearly full speed.
const leastPieceRows = 24

// A Consumer takes what a pass produces.
type Consumer[T blas.Float] struct {
	// Prepare, if set, works on each piece straight after coding, in any order.
	Prepare func(thread int, p *Piece[T])
	// Take sees every piece in the batch's order, once for each of Parts parts.
	// The parts run side by side.
	Take  func(part int, p *Piece[T]) error
	Parts int
	// group is that of parallel.Pipeline.
	group int
}

// Run codes a batch.
func (p *Pass[T]) Run(ctx context.Context, b Batch, c Consumer[T]) error {
	err := parallel.Pipeline{
		Threads: len(p.coders), Slots: p.slots(c.group), Consumers: c.Parts, Group: c.group,
		Begin: func(slot int) bool {
			next := p.piece(slot)
			n := p.pieceRows(b.Left())
			rows, weights := b.Next(next.Rows[:0:n], next.Weights[:0])
			next.Rows, next.Weights = next.Rows[:len(rows)], weights
			return len(next.Rows) > 0
		},
		Make: func(thread, slot int) {
			piece := p.pieces[slot]
			if piece.err = p.code(ctx, p.coders[thread], piece); piece.err == nil && c.Prepare != nil {
				c.Prepare(thread, piece)
			}
		},
		Consume: func(part, slot int) error {
			if err := p.pieces[slot].err; err != nil {
				return err
			}
			return c.Take(part, p.pieces[slot])
		},
	}.Run()
	return cmp.Or(err, context.Cause(ctx))
}

func (p *Pass[T]) code(ctx context.Context, c coder.Coder[T], piece *Piece[T]) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	Y := p.load(piece)
	c.Adjust(p.settings)
	piece.Codes.Residuals = piece.Residuals
	if c.Code(Y, &piece.Codes); piece.Codes.Extreme {
		if err := p.check(piece.Rows, Y); err != nil {
			return err
		}
	}
	if p.settings.Errors {
		return p.data.Err()
	}
	subtracted := piece.Codes.Subtracted
	for i := range piece.Rows {
		index, value := piece.Code(i)
		from, to := i*p.dim, (i+1)*p.dim
		if len(subtracted) > 0 && int(subtracted[0]) == i {
			piece.Errors[i], subtracted = blas.SumSquares(piece.Residuals[from:to]), subtracted[1:]
			continue
		}
		piece.Errors[i] = blas.Residual(piece.Residuals[from:to], Y[from:to], p.Dictionary.Atoms(), index, value)
	}
	p.mendResiduals(piece)
	return p.data.Err()
}
