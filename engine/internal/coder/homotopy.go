package coder

import (
	"math"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/coder/span"
)

// draft is the code of one sample of the block while it is being found.
type draft[T blas.Float] struct {
	index []int32
	value []T
	done  bool
}

func newDrafts[T blas.Float](count, capacity int) []draft[T] {
	drafts := make([]draft[T], count)
	index, value := make([]int32, count*capacity), make([]T, count*capacity)
	for i := range drafts {
		from, to := i*capacity, (i+1)*capacity
		drafts[i] = draft[T]{index: index[from:from:to], value: value[from:from:to]}
	}
	return drafts
}

// shrink codes the block by LARS or the lasso. Sweeps finish whatever the
// homotopy could not.
func (c *Coder[T]) shrink(out *Codes[T]) {
	drafts, sweeps := c.drafts[:len(c.block)], c.settings.maySweep() && c.settings.Solver == Sweeps
	for i := range drafts {
		x := &drafts[i]
		x.index, x.value, x.done = x.index[:0], x.value[:0], false
		if !sweeps {
			var lambda float64
			lambda, x.done = c.follow(i)
			x.index, x.value = c.path.Code(lambda, x.index, x.value)
		}
	}
	c.sweep(drafts, sweeps)
	for i, x := range drafts {
		c.emit(out, c.block[i], x.index, x.value, nil)
		if s := c.block[i]; c.settings.Errors {
			out.Error[s.row] = s.unscaled(c.trueEnergy(i, x.index, x.value))
		}
	}
}

// longPath is the size of code from which sweeps beat the homotopy, whose every
// step reads a row of all the atoms for each active one. By BenchmarkLassoSolvers
// that takes rows too many for the second-level cache, and still far fewer active
// atoms than there are atoms, since sweeps pay the cube of their number.
func (d *Dictionary[T]) longPath() int {
	if size := (1 << 20) / (d.width * int(unsafe.Sizeof(T(0)))); size <= d.width/8 {
		return max(size, 64)
	}
	return d.rank()
}

// follow walks the path of sample i from the empty code, and returns the λ at
// which it stopped. A path ends early where it grows too ill-conditioned to trust
// or goes round in ties; for the lasso, done is then false.
func (c *Coder[T]) follow(i int) (lambda float64, done bool) {
	p, s := c.path, c.block[i]
	limit := c.dictionary.rank()
	turns := 8*limit + 32
	if c.settings.Method == LARS {
		limit = min(limit, c.settings.Sparsity)
		turns = 4*c.settings.Sparsity + 8
	}
	target := c.maxEnergy(s) - energyDoubt[T](s)
	canGiveUp := c.settings.maySweep()
	if canGiveUp && c.settings.Solver == Auto {
		limit = min(limit, c.dictionary.longPath())
	}
	trusted := T(math.Sqrt(float64(span.Noise[T]())))

	p.Start(c.correlationRow(i), s.energy)
	clear(c.correlationRow(i))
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
		if turns <= 0 && exit < previous {
			return lambda, !canGiveUp
		}
		if exit >= lambda {
			p.Leave(place)
			turns--
			continue
		}
		switch pivot := p.Pivot(); {
		case canGiveUp && (pivot < trusted || p.Size() == limit):
			return lambda, false
		case pivot == 0 || p.Size() == c.dictionary.rank():
			p.Bar()
			lambda = previous
		case p.Size() == limit:
			return lambda, true
		case p.Spoils(pivot):
			return lambda, !canGiveUp
		default:
			p.Enter(pivot)
			turns--
		}
	}
}
