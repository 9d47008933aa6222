package engine

import (
	"cmp"
	"context"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/parallel"
)

// pieceRows is the number of samples that a thread codes at a time. It does not
// depend on the number of threads, so neither does any rounding.
const pieceRows = coder.BlockRows

// spareValues bounds the residuals under way, unless the threads need more: 16 MiB in float32.
const spareValues = 1 << 22

// A piece is a few samples of a batch, coded.
type piece[T blas.Float] struct {
	rows    []int64
	weights []float64
	means   []float64
	codes   coder.Codes[T]
	// residuals has a row for each sample, and errors their squared norms, unless
	// the coder reports the errors itself.
	residuals []T
	errors    []float64
	err       error

	spare []float64 // a row
	// output is the codes as an Encoder hands them out.
	output Codes
}

func newPiece[T blas.Float](dim int) *piece[T] {
	return &piece[T]{
		rows: make([]int64, pieceRows), weights: make([]float64, pieceRows), means: make([]float64, pieceRows),
		residuals: make([]T, pieceRows*dim), errors: make([]float64, pieceRows), spare: make([]float64, dim),
	}
}

func (p *piece[T]) code(i int) ([]int32, []T) {
	from, to := p.codes.Start[i], p.codes.Start[i+1]
	return p.codes.Index[from:to], p.codes.Value[from:to]
}

// A pass codes batches on all of a rank's threads, a piece at a time.
type pass[T blas.Float] struct {
	dictionary *coder.Dictionary[T]
	settings   coder.Settings
	coders     []*coder.Coder[T]
	pieces     []*piece[T]
	dim        int
}

func newPass[T blas.Float](atoms, dim int, settings coder.Settings, threads int) *pass[T] {
	p := &pass[T]{dictionary: coder.NewDictionary[T](atoms, dim), settings: settings, dim: dim}
	for range threads {
		p.coders = append(p.coders, coder.New(p.dictionary, settings))
	}
	// Spare pieces carry the other threads over a delay in one; a thread alone is best off in its cache.
	slots := 1
	if threads > 1 {
		slots = max(2*threads, min(16*threads, spareValues/(pieceRows*dim)))
	}
	p.pieces = make([]*piece[T], slots)
	return p
}

func (p *pass[T]) piece(slot int) *piece[T] {
	if p.pieces[slot] == nil {
		p.pieces[slot] = newPiece[T](p.dim)
	}
	return p.pieces[slot]
}

func (p *pass[T]) adjust(settings coder.Settings) {
	for _, c := range p.coders {
		c.Adjust(settings)
	}
}

// passOver is a pass tied to its samples.
type passOver[T blas.Float] struct {
	*pass[T]
	*reader[T]
}

// A consumer takes what a pass produces.
type consumer[T blas.Float] struct {
	// prepare, if set, works on each piece straight after coding, in any order.
	prepare func(*piece[T])
	// take sees every piece in the batch's order, once for each of parts parts.
	// The parts run side by side.
	take  func(part int, p *piece[T]) error
	parts int
}

// run codes a batch.
func (p *pass[T]) run(ctx context.Context, r *reader[T], b batch, c consumer[T]) error {
	err := parallel.Pipeline{
		Threads: len(p.coders), Slots: len(p.pieces), Consumers: c.parts,
		Begin: func(slot int) bool {
			next := p.piece(slot)
			next.rows, next.weights = b.Next(next.rows[:0], next.weights[:0])
			return len(next.rows) > 0
		},
		Make: func(thread, slot int) {
			piece := p.pieces[slot]
			if piece.err = p.code(ctx, p.coders[thread], r, piece); piece.err == nil && c.prepare != nil {
				c.prepare(piece)
			}
		},
		Consume: func(part, slot int) error {
			if err := p.pieces[slot].err; err != nil {
				return err
			}
			return c.take(part, p.pieces[slot])
		},
	}.Run()
	return cmp.Or(err, context.Cause(ctx))
}

func (p *pass[T]) code(ctx context.Context, c *coder.Coder[T], r *reader[T], piece *piece[T]) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	Y := p.load(r, piece)
	if c.Code(Y, &piece.codes); piece.codes.Extreme {
		if err := r.check(piece.rows, Y); err != nil {
			return err
		}
	}
	if p.settings.Errors {
		return r.data.Err()
	}
	for i := range piece.rows {
		index, value := piece.code(i)
		from, to := i*p.dim, (i+1)*p.dim
		piece.errors[i] = blas.Residual(piece.residuals[from:to], Y[from:to], p.dictionary.Atoms(), index, value)
	}
	return r.data.Err()
}

// load returns the piece's samples: in place if they are consecutive, else gathered where their residuals will go.
func (p *pass[T]) load(r *reader[T], piece *piece[T]) []T {
	rows := piece.rows
	consecutive := true
	for i := 1; consecutive && i < len(rows); i++ {
		consecutive = rows[i] == rows[0]+int64(i)
	}
	if consecutive {
		return r.rows(rows[0], len(rows), piece.residuals, piece.means)
	}
	return r.gather(rows, piece.residuals, piece.means, piece.spare)
}
