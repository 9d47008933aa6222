package engine

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/parallel"
)

// errorMatrices are one rank's matrices E for a coded batch, a block of atoms at a time.
type errorMatrices interface {
	// gather builds E for the atoms from up to to: steps 5 and 6 of Cloud K-SVD.
	gather(ctx context.Context, D Matrix, from, to int) error
	// multiply sets row i of Z to Eᵀ(E·queries[i]) for the block's atom i, or to zero without a query.
	multiply(ctx context.Context, queries [][]float64, Z Matrix) error
	// refit gives the samples that use an atom of the block their best coefficients
	// for its new value, step 20, and corrects their residuals.
	refit(ctx context.Context, atom int, before, after []float64) error
	// view copies the E of an atom of the block, times scale, with its corpus rows.
	view(atom int, scale float64) ([]int64, Matrix)
}

// taskValues is the size of the part of an E that one thread takes at a time.
const taskValues = 1 << 15

// stored holds a coded batch. Each sample's residual and coefficients are scaled by
// the root of its weight over the peak, so that plain products give weighted sums.
type stored[T blas.Float] struct {
	atoms, dim, threads int
	nonZeros            float64
	allocate            func(int64) ([]byte, error)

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

func (l *learnerOf[T]) store(ctx context.Context, b batch, rows int64, sums *tally, peak float64) (errorMatrices, error) {
	s := l.stored
	s.rows, s.residuals, s.counts, s.index, s.value = s.rows[:0], s.residuals[:0], s.counts[:0], s.index[:0], s.value[:0]
	if err := s.reserve(int(rows), int(float64(rows)*s.nonZeros)); err != nil {
		return nil, err
	}
	err := l.run(ctx, l.reader, b, consumer[T]{parts: 1, take: func(_ int, p *piece[T]) error {
		addPiece(sums, p, peak)
		return s.add(p, peak)
	}})
	if err != nil {
		return nil, err
	}
	return s, s.sortByAtom(ctx)
}

func (s *stored[T]) reserve(rows, entries int) error {
	return cmp.Or(
		reserve(s.allocate, &s.rows, rows), reserve(s.allocate, &s.residuals, rows*s.dim), reserve(s.allocate, &s.counts, rows),
		reserve(s.allocate, &s.index, entries), reserve(s.allocate, &s.value, entries),
	)
}

func (s *stored[T]) add(p *piece[T], peak float64) error {
	if err := s.reserve(len(s.rows)+len(p.rows), len(s.index)+len(p.codes.Index)); err != nil {
		return err
	}
	s.rows, s.index = append(s.rows, p.rows...), append(s.index, p.codes.Index...)
	for i, weight := range p.weights {
		scale, at := T(math.Sqrt(weight/peak)), len(s.residuals)
		s.residuals = s.residuals[:at+s.dim]
		blas.Scale(scale, p.residuals[i*s.dim:(i+1)*s.dim], s.residuals[at:])
		_, value := p.code(i)
		s.counts = append(s.counts, int32(len(value)))
		for _, x := range value {
			s.value = append(s.value, scale*x)
		}
	}
	return nil
}

func (s *stored[T]) sortByAtom(ctx context.Context) error {
	entries := len(s.index)
	s.sample, s.coefficient = s.sample[:0], s.coefficient[:0]
	if err := cmp.Or(reserve(s.allocate, &s.sample, cap(s.index)), reserve(s.allocate, &s.coefficient, cap(s.index))); err != nil {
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

func (s *stored[T]) taskRows() int { return max(16, taskValues/s.dim) }

// tasksOf cuts an atom's entries in a way that does not depend on the threads.
func (s *stored[T]) tasksOf(tasks []task, atom int) []task {
	for from, end := s.start[atom], s.start[atom+1]; from < end; from += s.taskRows() {
		tasks = append(tasks, task{atom, from, min(from+s.taskRows(), end)})
	}
	return tasks
}

func (s *stored[T]) do(ctx context.Context, tasks []task, run func(thread, i int, t task)) error {
	parallel.Do(s.threads, len(tasks), func(thread, i int) {
		if ctx.Err() == nil {
			run(thread, i, tasks[i])
		}
	})
	return context.Cause(ctx)
}

// rowsOfE are those of the entries from up to to.
func (s *stored[T]) rowsOfE(from, to int) []T {
	return s.e[(from-s.start[s.block])*s.dim : (to-s.start[s.block])*s.dim]
}

func (s *stored[T]) residual(entry int) []T {
	at := int(s.sample[entry]) * s.dim
	return s.residuals[at : at+s.dim]
}

func (s *stored[T]) gather(ctx context.Context, D Matrix, from, to int) error {
	s.block, s.tasks, s.e = from, s.tasks[:0], s.e[:0]
	// Room for the largest block that there could be: what is not used is not touched.
	if err := reserve(s.allocate, &s.e, min(cap(s.index), cap(s.rows)*(to-from))*s.dim); err != nil {
		return err
	}
	s.e = s.e[:(s.start[to]-s.start[from])*s.dim]
	for k := from; k < to; k++ {
		s.tasks = s.tasksOf(s.tasks, k)
	}
	block := convert(make([]T, (to-from)*s.dim), D.Data[from*s.dim:to*s.dim])
	return s.do(ctx, s.tasks, func(_, _ int, t task) {
		for entry := t.from; entry < t.to; entry++ {
			blas.Residual(s.rowsOfE(entry, entry+1), s.residual(entry), block, []int32{int32(t.atom - from)}, []T{-s.coefficient[entry]})
		}
	})
}

func (s *stored[T]) multiply(ctx context.Context, queries [][]float64, Z Matrix) error {
	dim, rows := s.dim, s.taskRows()
	s.partials, s.queries, s.work = sized(s.partials, len(s.tasks)*dim), sized(s.queries, len(queries)*dim), sized(s.work, s.threads*rows)
	for i, q := range queries {
		convert(s.queries[i*dim:], q)
	}
	clear(s.partials)
	err := s.do(ctx, s.tasks, func(thread, i int, t task) {
		if at := t.atom - s.block; queries[at] != nil {
			blas.PowerStep(s.partials[i*dim:(i+1)*dim], s.rowsOfE(t.from, t.to), s.queries[at*dim:(at+1)*dim], s.work[thread*rows:][:t.to-t.from])
		}
	})
	clear(Z.Data)
	for i, t := range s.tasks {
		blas.Axpy(1, s.partials[i*dim:(i+1)*dim], Z.row(t.atom-s.block))
	}
	return err
}

func (s *stored[T]) refit(ctx context.Context, atom int, before, after []float64) error {
	both := convert(make([]T, 2*s.dim), slices.Concat(before, after))
	return s.do(ctx, s.tasksOf(nil, atom), func(_, _ int, t task) {
		for entry := t.from; entry < t.to; entry++ {
			r, x := s.residual(entry), blas.Dot(s.rowsOfE(entry, entry+1), both[s.dim:])
			blas.Residual(r, r, both, []int32{0, 1}, []T{-s.coefficient[entry], x})
		}
	})
}

func (s *stored[T]) view(atom int, scale float64) ([]int64, Matrix) {
	from, to := s.start[atom], s.start[atom+1]
	E := newMatrix(to-from, s.dim)
	blas.Scale(scale, convert(E.Data, s.rowsOfE(from, to)), E.Data)
	rows := make([]int64, to-from)
	for i := range rows {
		rows[i] = s.rows[s.sample[from+i]]
	}
	return rows, E
}

// sized returns a slice of length n, in s's memory if that is enough.
func sized[E any](s []E, n int) []E { return slices.Grow(s[:0], n)[:n] }
