package coder

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel"
)

// A workingSet solves the lasso of one sample on its support and a few candidates. All its sums have a
// fixed order. Of the Gram matrix it computes only the rows of the atoms that are about to enter, on the support.
type workingSet[T blas.Float] struct {
	newton[T]
	ranking[T]
	atoms    *unitAtoms[T]
	positive bool
	lambda2  float64

	*iterate[T]
	missing           []int32
	tolerance         T // for a correlation
	candidates, batch []candidate[T]
	before            []T       // the residual that CBLAS saw
	entering          []T       // the batch's atoms, with zeros in the missing cells
	rows              []float64 // the gradient, then the batch's rows of the Gram matrix
	pending           []entrant
	products          [kernel.DotRows * kernel.DotColumns]T
	starts            [kernel.DotColumns]int
}

// mostSteps are taken on one working set.
const mostSteps = 12

// improve lowers the objective of x, whose proposal is complete, and marks it done if that is least for all that the proposal shows.
func (w *workingSet[T]) improve(x *iterate[T]) (moved bool) {
	w.iterate, w.missing, w.before = x, w.missing[:0], append(w.before[:0], x.residual...)
	for i, cell := range x.partial {
		if isNumber(cell) == 0 {
			w.missing = append(w.missing, int32(i))
		}
	}
	p := &x.proposal
	p.narrow(&w.ranking)
	w.correlate(p.candidates)
	var outside T
	w.candidates, outside = w.best(w.candidates[:0], p.candidates, p.size, p.floor)
	for step := range mostSteps {
		if optimal := w.findGradient(w.chooseBatch()); optimal && len(w.batch) == 0 {
			// No other atom's correlation has moved further than the residual has.
			blas.Axpy(-1, x.residual, w.before)
			x.done = step == 0 || outside+T(math.Sqrt(blas.SumSquares(w.before))) <= 0
			return step > 0
		}
		w.move()
		w.correlate(w.candidates)
	}
	return true
}

func (w *workingSet[T]) atom(k int32) []T { return w.atoms.unitAtom(int(k)) }

func (w *workingSet[T]) penalty(k int32) T { return w.lambda * w.atoms.penalty[k] }

// ridge is Lambda2 for a unit atom.
func (w *workingSet[T]) ridge(k int32) T { return ridgeOf[T](w.lambda2, w.atoms.inverseNorm[k]) }

func (w *workingSet[T]) correlate(candidates []candidate[T]) {
	for j, c := range candidates {
		candidates[j] = newCandidate(c.atom, blas.Dot(w.atom(c.atom), w.residual), w.penalty(c.atom), w.positive)
	}
}

// cut copies an atom with zeros in the missing cells, and returns its norm then.
func (w *workingSet[T]) cut(to []T, k int32) T {
	if copy(to, w.atom(k)); len(w.missing) == 0 {
		return 1
	}
	for _, i := range w.missing {
		to[i] = 0
	}
	return T(math.Sqrt(blas.SumSquares(to)))
}

// chooseBatch takes the candidates that break the optimality conditions most, and returns the largest excess.
func (w *workingSet[T]) chooseBatch() (worst T) {
	var squares T
	for j, v := range w.value {
		squares += v * w.norm[j] * v * w.norm[j]
	}
	w.tolerance, w.batch = kernel.Noise[T]()*T(1+math.Sqrt(float64(squares))), w.batch[:0]
	size := (min(12, 6+w.atoms.dim/32) + len(w.index)/8) / kernel.DotRows * kernel.DotRows
	w.entering = resized(w.entering, size*w.atoms.dim)
	for _, c := range w.candidates {
		// Missing cells may leave so little of an atom that a smaller excess counts.
		if c.excess > w.tolerance || c.excess > kernel.Noise[T]()*w.tolerance && c.excess > w.tolerance*w.cut(w.entering[:w.atoms.dim], c.atom) {
			w.batch, worst = append(w.batch, c), max(worst, c.excess)
		}
	}
	w.batch, _ = w.best(w.batch[:0], w.batch, size, 0)
	return worst
}

// stride is that of rows.
func (w *workingSet[T]) stride() int { return len(w.index) + 2*len(w.batch) + 1 }

// findGradient fills the first of the rows, and reports whether the support is known to meet the optimality conditions.
// The last step left only rounding errors there, which do not matter while some atom has far more excess.
func (w *workingSet[T]) findGradient(worst T) (optimal bool) {
	w.rows = resized(w.rows, (len(w.batch)+kernel.DotRows)/kernel.DotRows*kernel.DotRows*w.stride())
	if clear(w.rows); worst*worst > kernel.Noise[T]() {
		return false
	}
	optimal = true
	for j, k := range w.index {
		g := blas.Dot(w.atom(k), w.residual) - w.ridge(k)*w.value[j] - w.sign[j]*w.penalty(k)
		w.rows[j], optimal = float64(g), optimal && abs(g) <= w.tolerance*w.norm[j]
	}
	return optimal
}

// An entrant is an atom of the batch, as it would be after a Newton step on the support so far.
type entrant struct {
	place      int       // in the batch
	row        []float64 // of L, so far
	gram       []float64 // with the batch
	sign, norm float64
	excess     float64
	pivot      float64 // its squared distance from the span
}

// move lets in as much of the batch as helps, and goes to the minimiser on that support.
func (w *workingSet[T]) move() {
	s, stride := &w.support, w.stride()
	w.prepareEntrants(stride)
	gradient := w.rows[:len(s.index)]
	for pending := w.pending; len(pending) > 0; {
		best := 0
		for j := range pending {
			if pending[j].excess > pending[best].excess {
				best = j
			}
		}
		e := pending[best]
		if e.excess <= 0 || len(pending) < len(w.pending) && e.excess <= float64(w.tolerance)*e.norm {
			break
		}
		pending[best], pending = pending[0], pending[1:]
		// With a ridge the size of rounding error, the step runs along the null direction of dependent atoms until one leaves.
		noise := float64(kernel.Noise[T]()) * e.norm * e.norm
		pivot, k := math.Sqrt(max(e.pivot+noise/4, noise)), w.batch[e.place].atom
		s.add(k, T(e.sign), T(e.norm), append(e.row, pivot))
		step := e.sign * e.excess / pivot
		gradient = append(gradient, step)
		w.candidates = without(w.candidates, k)
		if e.pivot < 100*noise {
			break
		}
		for j := range pending {
			o := &pending[j]
			l := (o.gram[e.place] - blas.Dot(o.row, e.row)) / pivot
			o.row, o.pivot, o.excess = append(o.row, l), o.pivot-l*l, o.excess-o.sign*l*step
		}
	}
	w.left = w.left[:0]
	w.descend(s, gradient)
	for j := len(s.index) - 1; j >= 0; j-- {
		if norm := s.norm[j]; s.sign[j]*s.value[j]*(norm*norm+w.ridge(s.index[j])) <= w.tolerance*norm/4 {
			w.remove(s, j)
		}
	}
	for _, k := range w.left {
		w.candidates = append(w.candidates, candidate[T]{atom: k})
	}
	w.energy = blas.Residual(w.residual, w.y, w.atoms.unit, s.index, s.value)
	if len(w.missing) > 0 {
		for _, i := range w.missing {
			w.residual[i] = 0
		}
		w.energy = blas.SumSquares(w.residual)
	}
}

// without removes atom k, which must be there. The last one takes its place.
func without[T blas.Float](candidates []candidate[T], k int32) []candidate[T] {
	j, last := 0, len(candidates)-1
	for candidates[j].atom != k {
		j++
	}
	candidates[j] = candidates[last]
	return candidates[:last]
}

// prepareEntrants works out the batch's rows. Each has its products with the support, room for as many
// more as the batch has atoms, and then its products with the batch.
func (w *workingSet[T]) prepareEntrants(stride int) {
	dim, size, batch := w.atoms.dim, len(w.index), len(w.batch)
	w.pending = w.pending[:0]
	for i, c := range w.batch {
		row := w.rows[(1+i)*stride:][:stride]
		w.pending = append(w.pending, entrant{
			place: i, row: row[:size], gram: row[size+batch:], norm: float64(w.cut(w.entering[i*dim:][:dim], c.atom)),
			sign: math.Copysign(1, float64(c.correlation)), excess: float64(c.excess),
		})
	}
	for first := 0; first < size+batch; first += kernel.DotColumns {
		var column [kernel.DotColumns]int
		for j := range column {
			if at := min(first+j, size+batch-1); at < size {
				w.starts[j], column[j] = int(w.index[at])*dim, at
			} else {
				w.starts[j], column[j] = int(w.batch[at-size].atom)*dim, at+batch
			}
		}
		for top := 0; top < batch; top += kernel.DotRows {
			kernel.Dots(w.products[:], w.entering[top*dim:], dim, w.atoms.unit, w.starts[:], dim)
			for i := range min(kernel.DotRows, batch-top) {
				for j, at := range column {
					w.rows[(1+top+i)*stride+at] = float64(w.products[i*kernel.DotColumns+j])
				}
			}
		}
	}
	w.forward(&w.support, w.rows, stride)
	for i := range w.pending {
		e := &w.pending[i]
		e.pivot = e.gram[i] + float64(w.ridge(w.batch[i].atom)) - blas.Dot(e.row, e.row)
		e.excess -= e.sign * blas.Dot(e.row, w.rows[:size])
	}
}

func abs[T blas.Float](x T) T { return T(math.Abs(float64(x))) }
