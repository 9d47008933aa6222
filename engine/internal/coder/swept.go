package coder

import (
	"math"
	"sync"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel/bytedot"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/parallel"
)

// A sweptDictionary is a Dictionary for the lasso by sweeps. It holds nothing of atoms × atoms.
type sweptDictionary[T blas.Float] struct {
	unitAtoms[T]
	settings  Settings
	allocated sync.Once
	rounded   roundedAtoms[T]
}

func (d *sweptDictionary[T]) allocate() {
	d.allocateAtoms(d.settings.Brief)
	d.rounded = roundedAtoms[T]{Table: bytedot.NewTable(d.atoms, d.dim), distance: make([]T, d.atoms)}
}

func (d *sweptDictionary[T]) Bytes(coders int) int64 {
	number, K, n := int64(unsafe.Sizeof(T(0))), int64(d.atoms), int64(d.dim)
	coder := d.sweepsBytes() + BlockRows*number*n + 8*K
	return K*(2*number*n+2*int64(bytedot.RowBytes(d.dim))+24) + int64(coders)*coder
}

func (d *sweptDictionary[T]) SetAtoms(D []float64, threads int, _ *consensus.Group) error {
	d.allocated.Do(d.allocate)
	d.setAll(D, threads, func(int, int) {})
	d.rounded.set(&d.unitAtoms, threads)
	return nil
}

// cosineRows share one pass over the atoms.
const cosineRows = 16 * roughRows

// Cosines are exact. It passes over those that the rounded atoms show to be too small.
func (d *sweptDictionary[T]) Cosines(lo, hi, threads int, visit func(k, first int, cosines []T) T) {
	parallel.Do(threads, (hi-lo+cosineRows-1)/cosineRows, func(_, task int) {
		top, end := lo+task*cosineRows, min(hi, lo+(task+1)*cosineRows)
		var known [cosineRows]T
		var scratch roughProduct[T]
		b, exact := bound[T]{norm: 1}, make([]T, 1)
		scratch.each(&d.rounded, d.rounded.Rows, top, end, func(k, first int, row []T) {
			b.bar, b.doubtful = T(math.Sqrt(float64(known[k-top])))-d.rounded.distance[k], b.doubtful[:0]
			b.offer(&d.rounded, row, first, false)
			for _, c := range b.doubtful {
				exact[0] = blas.Dot(d.unitAtom(k), d.unitAtom(int(c.atom)))
				known[k-top] = visit(k, int(c.atom), exact)
			}
		})
	})
}

func (d *sweptDictionary[T]) NewCoder() Coder[T] {
	d.allocated.Do(d.allocate)
	c := newSweptCoder(&d.unitAtoms, d.settings)
	if roughPays(d.atoms) {
		c.sweeps.rough = &roughSweeps[T]{atoms: &d.rounded, residuals: bytedot.NewRows(BlockRows, d.dim)}
	}
	return c
}

// A sweptCoder is the Coder of a sweptDictionary.
type sweptCoder[T blas.Float] struct {
	_ dense.Padding
	intake[T]
	sweeps *sweeps[T]
	_      dense.Padding
}

func newSweptCoder[T blas.Float](d *unitAtoms[T], s Settings) *sweptCoder[T] {
	return &sweptCoder[T]{intake: newIntake(d, s, BlockRows), sweeps: newSweeps(d, s, BlockRows)}
}

func (c *sweptCoder[T]) Code(Y []T, out *Codes[T]) {
	if !c.settings.maySweep() {
		panic("coder: sweeps cannot stop at an error")
	}
	c.inBlocks(Y, out, func() {
		iterates := c.sweeps.iterates[:len(c.block)]
		for i := range iterates {
			iterates[i].start(&c.intake, i)
			iterates[i].rough = c.sweeps.rough != nil
		}
		c.sweeps.solve(iterates)
		for i := range iterates {
			c.emitSwept(out, i, &iterates[i])
		}
	})
}
