package coder

import (
	"math"
	"unsafe"

	"example.com/cksvd/blas/kernel"
)

// followPaths codes the block by LARS or the lasso. Sweeps finish whatever the homotopy gives up.
func (c *gramCoder[T]) followPaths(out *Codes[T]) {
	iterates, emitted := c.sweeps.iterates[:len(c.block)], 0
	for i := range iterates {
		x := &iterates[i]
		lambda, done := c.follow(i)
		x.index, x.value = c.path.Code(lambda, x.index[:0], x.value[:0])
		if x.done, x.sweeps = done, 0; !done {
			c.sweeps.startFrom(x, &c.intake, i)
		} else if emitted == i { // while it is in hand
			c.emitFollowed(out, i, x)
			emitted++
		}
	}
	c.sweeps.solve(iterates[emitted:])
	for i := emitted; i < len(iterates); i++ {
		if x := &iterates[i]; x.sweeps > 0 {
			c.emitSwept(out, i, x)
		} else {
			c.see(i)
			c.emitFollowed(out, i, x)
		}
	}
}

func (c *gramCoder[T]) emitFollowed(out *Codes[T], i int, x *iterate[T]) {
	s := c.block[i]
	if c.emit(out, s, x.index, x.value, nil); c.settings.Errors {
		out.Error[s.row] = s.unscaled(c.trueEnergy(i, x.index, x.value))
	}
}

// longPath is the size of code from which sweeps beat the homotopy, whose every step reads a row of all
// the atoms for each active one, or 0 if they never do. By BenchmarkLassoSolvers that takes rows too
// many for the second-level cache, far fewer active atoms than there are atoms, and enough to pay for more products.
func (d *gramDictionary[T]) longPath() int {
	if size := (1 << 20) / (d.width * int(unsafe.Sizeof(T(0)))); size <= d.width/8 {
		return max(size, d.dim/12)
	}
	return 0
}

// growsLong reports whether a code of this size will be long once its λ has fallen by that factor.
// A size seldom grows more slowly than the factor's root.
func growsLong(size, long int, fall float64) bool {
	return long > 0 && 4*size >= long && float64(size*size)*fall >= float64(long*long)
}

// follow walks the path of sample i from the empty code, and returns the λ at
// which it stopped. A path ends early where it grows too ill-conditioned to trust,
// goes round in ties, or is better left to sweeps; for the lasso, done is then false.
func (c *gramCoder[T]) follow(i int) (lambda float64, done bool) {
	p, s := c.path, c.block[i]
	c.see(i)
	limit := c.rank()
	breakpoints := 8*limit + 32
	if c.settings.Method == LARS {
		limit = min(limit, c.settings.Sparsity)
		breakpoints = 4*c.settings.Sparsity + 8
	}
	target := c.maxEnergy(s) - energyRoundoff[T](s)
	canGiveUp, long := c.settings.maySweep(), 0
	if c.settings.Solver == Auto {
		long = c.dictionary.longPath()
	}
	trusted := T(math.Sqrt(float64(kernel.Noise[T]())))

	p.Start(c.view.adapt(c.correlationRow(i)), c.view.penalty, s.energy)
	for lambda = math.MaxFloat32; ; {
		entry, end := p.Entry(), max(c.lambda(s), p.Reaches(target))
		exit, place := p.Exit()
		if max(entry, exit) <= end {
			return min(lambda, end), true
		}
		previous := lambda
		lambda = min(lambda, max(entry, exit))
		// Rounding can leave both overdue. An exit then comes first, and before any
		// stop, because until it has the code holds a pair that cancels.
		if breakpoints <= 0 && exit < previous {
			return lambda, !canGiveUp
		}
		if exit >= lambda {
			p.Leave(place)
			breakpoints--
			continue
		}
		ridge := ridgeOf[T](c.settings.Lambda2, c.inverseNorm(int32(p.Entering())))
		switch pivot := p.Pivot(ridge); {
		case canGiveUp && (pivot < trusted || p.Size() == limit || growsLong(p.Size(), long, lambda/end)):
			return lambda, false
		case pivot == 0 || p.Size() == c.rank():
			p.Exclude()
			lambda = previous
		case p.Size() == limit:
			return lambda, true
		case p.IllConditioned(pivot):
			return lambda, !canGiveUp
		default:
			p.Enter(pivot, ridge, c.view.gramRow(p.Entering()))
			breakpoints--
		}
	}
}
