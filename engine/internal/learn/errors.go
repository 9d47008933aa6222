package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/pass"
	"example.com/cksvd/engine/parallel"
)

// taskValues is the size of the part of an E that one thread takes at a time.
const taskValues = 1 << 15

// errorMatrices hold a coded batch, and give one rank's matrices E for a block of atoms at a time.
// Each sample's residual and coefficients are scaled by
// the root of its weight over the peak, so that plain products give weighted sums.
type errorMatrices[T blas.Float] struct {
	atoms, dim, threads int
	nonZeros            float64
	allocate            func(int64) ([]byte, error)
	// tameWild weighs wild samples down, and positive keeps coefficients from turning negative.
	tameWild, positive bool

	// By sample.
	rows      []int64
	residuals []T
	counts    []int32
	index     []int32
	value     []T
	// By atom: atom k has the entries start[k] up to start[k+1].
	start       []int
	sample      []int64
	coefficient []T

	block    int // the first atom of E
	e        []T // a row for each entry of the block's atoms
	tasks    []task
	partials []float64
	queries  []T
	work     []T
}

// A task is the entries from up to to, all of one atom.
type task struct{ atom, from, to int }

// code codes a batch of about so many rows, and keeps its residuals and codes.
func (s *errorMatrices[T]) code(ctx context.Context, p *pass.Pass[T], b pass.Batch, rows int64, sums *pass.Sums) error {
	s.rows, s.residuals, s.counts, s.index, s.value = s.rows[:0], s.residuals[:0], s.counts[:0], s.index[:0], s.value[:0]
	if err := s.reserve(int(rows), int(float64(rows)*s.nonZeros)); err != nil {
		return err
	}
	var factors []float64
	err := p.Run(ctx, b, pass.Consumer[T]{Parts: 1, Take: func(_ int, p *pass.Piece[T]) error {
		factors = pass.AddPiece(sums, p, factors)
		for i, weight := range p.Weights {
			if factors[i] *= sums.Energy; !s.tameWild {
				factors[i] = weight / sums.Peak
			}
		}
		return s.add(p, factors)
	}})
	if err != nil {
		return err
	}
	return s.sortByAtom(ctx)
}

func (s *errorMatrices[T]) reserve(rows, entries int) error {
	return cmp.Or(
		dense.Reserve(s.allocate, &s.rows, rows), dense.Reserve(s.allocate, &s.residuals, rows*s.dim), dense.Reserve(s.allocate, &s.counts, rows),
		dense.Reserve(s.allocate, &s.index, entries), dense.Reserve(s.allocate, &s.value, entries),
	)
}

func (s *errorMatrices[T]) add(p *pass.Piece[T], weights []float64) error {
	if err := s.reserve(len(s.rows)+len(p.Rows), len(s.index)+len(p.Codes.Index)); err != nil {
		return err
	}
	s.rows, s.index = append(s.rows, p.Rows...), append(s.index, p.Codes.Index...)
	for i, weight := range weights {
		scale, at := T(math.Sqrt(weight)), len(s.residuals)
		s.residuals = s.residuals[:at+s.dim]
		blas.Scale(scale, p.Residuals[i*s.dim:(i+1)*s.dim], s.residuals[at:])
		_, value := p.Code(i)
		s.counts = append(s.counts, int32(len(value)))
		for _, x := range value {
			s.value = append(s.value, scale*x)
		}
	}
	return nil
}

func (s *errorMatrices[T]) sortByAtom(ctx context.Context) error {
	entries := len(s.index)
	s.sample, s.coefficient = s.sample[:0], s.coefficient[:0]
	if err := cmp.Or(dense.Reserve(s.allocate, &s.sample, cap(s.index)), dense.Reserve(s.allocate, &s.coefficient, cap(s.index))); err != nil {
		return err
	}
	s.sample, s.coefficient = s.sample[:entries], s.coefficient[:entries]
	s.start = make([]int, s.atoms+1)
	for _, k := range s.index {
		s.start[k+1]++
	}
	for k := range s.atoms {
		s.start[k+1] += s.start[k]
	}
	next, entry := slices.Clone(s.start), 0
	for i, count := range s.counts {
		if i%taskValues == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for end := entry + int(count); entry < end; entry++ {
			k := s.index[entry]
			s.sample[next[k]], s.coefficient[next[k]] = int64(i), s.value[entry]
			next[k]++
		}
	}
	return nil
}

func (s *errorMatrices[T]) taskRows() int { return max(16, taskValues/s.dim) }

// tasksOf cuts an atom's entries in a way that does not depend on the threads.
func (s *errorMatrices[T]) tasksOf(tasks []task, atom int) []task {
	for from, end := s.start[atom], s.start[atom+1]; from < end; from += s.taskRows() {
		tasks = append(tasks, task{atom, from, min(from+s.taskRows(), end)})
	}
	return tasks
}

func (s *errorMatrices[T]) do(ctx context.Context, tasks []task, run func(thread, i int, t task)) error {
	parallel.Do(s.threads, len(tasks), func(thread, i int) {
		if ctx.Err() == nil {
			run(thread, i, tasks[i])
		}
	})
	return context.Cause(ctx)
}

// rowsOfE are those of the entries from up to to.
func (s *errorMatrices[T]) rowsOfE(from, to int) []T {
	return s.e[(from-s.start[s.block])*s.dim : (to-s.start[s.block])*s.dim]
}

func (s *errorMatrices[T]) residual(entry int) []T {
	at := int(s.sample[entry]) * s.dim
	return s.residuals[at : at+s.dim]
}

// form builds E for the atoms from up to to.
func (s *errorMatrices[T]) form(ctx context.Context, D dense.Matrix, from, to int) error {
	s.block, s.tasks, s.e = from, s.tasks[:0], s.e[:0]
	// Room for the largest block that there could be: what is not used is not touched.
	if err := dense.Reserve(s.allocate, &s.e, min(cap(s.index), cap(s.rows)*(to-from))*s.dim); err != nil {
		return err
	}
	s.e = s.e[:(s.start[to]-s.start[from])*s.dim]
	for k := from; k < to; k++ {
		s.tasks = s.tasksOf(s.tasks, k)
	}
	block := cast.Slice(make([]T, (to-from)*s.dim), D.Data[from*s.dim:to*s.dim])
	return s.do(ctx, s.tasks, func(_, _ int, t task) {
		for entry := t.from; entry < t.to; entry++ {
			blas.Residual(s.rowsOfE(entry, entry+1), s.residual(entry), block, []int32{int32(t.atom - from)}, []T{-s.coefficient[entry]})
		}
	})
}

// multiply sets row i of Z to Eᵀ(E·queries[i]) for the block's atom i, or to zero without a query.
// Given withheld, it clears and marks each row of which one sample's term is the greater part.
func (s *errorMatrices[T]) multiply(ctx context.Context, queries [][]float64, Z dense.Matrix, withheld []bool) error {
	dim, rows := s.dim, s.taskRows()
	s.partials, s.queries, s.work = dense.Sized(s.partials, len(s.tasks)*dim), dense.Sized(s.queries, len(queries)*dim), dense.Sized(s.work, s.threads*rows)
	for i, q := range queries {
		cast.Slice(s.queries[i*dim:], q)
	}
	clear(s.partials)
	var sizes []termSizes // by task
	if withheld != nil {
		sizes = make([]termSizes, len(s.tasks))
	}
	err := s.do(ctx, s.tasks, func(thread, i int, t task) {
		if at := t.atom - s.block; queries[at] != nil {
			along := s.work[thread*rows:][:t.to-t.from]
			if blas.PowerStep(s.partials[i*dim:(i+1)*dim], s.rowsOfE(t.from, t.to), s.queries[at*dim:(at+1)*dim], along); sizes != nil {
				sizes[i] = s.sizeTerms(t, along)
			}
		}
	})
	clear(Z.Data)
	for i, t := range s.tasks {
		blas.Axpy(1, s.partials[i*dim:(i+1)*dim], Z.Row(t.atom-s.block))
	}
	if sizes != nil {
		s.withhold(Z, sizes, withheld)
	}
	return err
}

// termSizes are the sum and the largest of the squared norms of some samples' terms in Eᵀ(E·q).
type termSizes struct{ all, largest float64 }

func (s *errorMatrices[T]) sizeTerms(t task, along []T) (sizes termSizes) {
	for i, w := range along {
		size := float64(w) * float64(w) * blas.SumSquares(s.rowsOfE(t.from+i, t.from+i+1))
		sizes = termSizes{sizes.all + size, max(sizes.largest, size)}
	}
	return sizes
}

// withhold is needed at every step, since the power method itself homes in on the largest of a few samples.
func (s *errorMatrices[T]) withhold(Z dense.Matrix, byTask []termSizes, withheld []bool) {
	byAtom := make([]termSizes, Z.Rows)
	for i, t := range s.tasks {
		sizes := &byAtom[t.atom-s.block]
		*sizes = termSizes{sizes.all + byTask[i].all, max(sizes.largest, byTask[i].largest)}
	}
	for i, sizes := range byAtom {
		if 2*sizes.largest > sizes.all {
			clear(Z.Row(i))
			withheld[s.block+i] = true
		}
	}
}

// refit gives the samples that use an atom of the block their best coefficients for its new value.
func (s *errorMatrices[T]) refit(ctx context.Context, atom int, before, after []float64) error {
	both := cast.Slice(make([]T, 2*s.dim), slices.Concat(before, after))
	return s.do(ctx, s.tasksOf(nil, atom), func(_, _ int, t task) {
		for entry := t.from; entry < t.to; entry++ {
			r, x := s.residual(entry), blas.Dot(s.rowsOfE(entry, entry+1), both[s.dim:])
			if s.positive {
				x = max(x, 0)
			}
			blas.Residual(r, r, both, []int32{0, 1}, []T{-s.coefficient[entry], x})
		}
	})
}

// view copies the E of an atom of the block, times scale, with its corpus rows.
func (s *errorMatrices[T]) view(atom int, scale float64) ([]int64, dense.Matrix) {
	from, to := s.start[atom], s.start[atom+1]
	E := dense.New(to-from, s.dim)
	blas.Scale(scale, cast.Slice(E.Data, s.rowsOfE(from, to)), E.Data)
	rows := make([]int64, to-from)
	for i := range rows {
		rows[i] = s.rows[s.sample[from+i]]
	}
	return rows, E
}
