package coder

import (
	"math"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel"
)

// iterate is the code of one sample of the block while it is being found.
type iterate[T blas.Float] struct {
	index []int32
	value []T
	done  bool
}

func newIterates[T blas.Float](count, capacity int) []iterate[T] {
	iterates := make([]iterate[T], count)
	index, value := make([]int32, count*capacity), make([]T, count*capacity)
	for i := range iterates {
		from, to := i*capacity, (i+1)*capacity
		iterates[i] = iterate[T]{index: index[from:from:to], value: value[from:from:to]}
	}
	return iterates
}

// solveLasso codes the block by LARS or the lasso. Sweeps finish whatever the
// homotopy could not.
func (c *gramCoder[T]) solveLasso(out *Codes[T]) {
	iterates, sweeps := c.iterates[:len(c.block)], c.settings.maySweep() && c.settings.Solver == Sweeps
	emitted := 0
	emit := func(x *iterate[T]) {
		s := c.block[emitted]
		c.emit(out, s, x.index, x.value, nil)
		if c.settings.Errors {
			out.Error[s.row] = s.unscaled(c.trueEnergy(emitted, x.index, x.value))
		}
		emitted++
	}
	for i := range iterates {
		x := &iterates[i]
		x.index, x.value, x.done = x.index[:0], x.value[:0], false
		if !sweeps {
			var lambda float64
			lambda, x.done = c.follow(i)
			x.index, x.value = c.path.Code(lambda, x.index, x.value)
		}
		if x.done && emitted == i { // while it is in hand
			emit(x)
		}
	}
	c.sweep(iterates, sweeps)
	for emitted < len(iterates) {
		c.see(emitted)
		emit(&iterates[emitted])
	}
}

// longPath is the size of code from which sweeps beat the homotopy, whose every
// step reads a row of all the atoms for each active one. By BenchmarkLassoSolvers
// that takes rows too many for the second-level cache, and still far fewer active
// atoms than there are atoms, since sweeps pay the cube of their number.
func (d *gramDictionary[T]) longPath() int {
	if size := (1 << 20) / (d.width * int(unsafe.Sizeof(T(0)))); size <= d.width/8 {
		return max(size, 64)
	}
	return d.atoms
}

// follow walks the path of sample i from the empty code, and returns the λ at
// which it stopped. A path ends early where it grows too ill-conditioned to trust
// or goes round in ties; for the lasso, done is then false.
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
	canGiveUp := c.settings.maySweep()
	if canGiveUp && c.settings.Solver == Auto {
		limit = min(limit, c.dictionary.longPath())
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
		ridge := c.ridge(int32(p.Entering()))
		switch pivot := p.Pivot(ridge); {
		case canGiveUp && (pivot < trusted || p.Size() == limit):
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
