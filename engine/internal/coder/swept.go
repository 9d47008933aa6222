package coder

import (
	"sync"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/parallel"
)

// A sweptDictionary is a Dictionary for the lasso by sweeps. It holds nothing of atoms × atoms.
type sweptDictionary[T blas.Float] struct {
	unitAtoms[T]
	settings  Settings
	allocated sync.Once
}

func (d *sweptDictionary[T]) allocate() { d.allocateAtoms(d.settings.Brief) }

func (d *sweptDictionary[T]) Bytes(coders int) int64 {
	number, K, n := int64(unsafe.Sizeof(T(0))), int64(d.atoms), int64(d.dim)
	coder := d.sweepsBytes() + BlockRows*number*n + K*(8+cosineRows*number)
	return K*(2*number*n+16) + int64(coders)*coder
}

func (d *sweptDictionary[T]) SetAtoms(D []float64, threads int, _ *consensus.Group) error {
	d.allocated.Do(d.allocate)
	d.setAll(D, threads, func(int, int) {})
	return nil
}

// cosineRows share one pass over the atoms.
const cosineRows = 8 * kernel.DotRows

func (d *sweptDictionary[T]) Cosines(lo, hi, threads int, visit func(k, first int, cosines []T) T) {
	scratch := make([][]T, threads)
	parallel.Do(threads, (hi-lo+cosineRows-1)/cosineRows, func(thread, task int) {
		scratch[thread] = dense.Sized(scratch[thread], cosineRows*(d.width+d.dim))
		top, atoms, cosines := lo+task*cosineRows, scratch[thread][:cosineRows*d.dim], scratch[thread][cosineRows*d.dim:]
		rows := copy(atoms, d.unit[top*d.dim:hi*d.dim]) / d.dim
		sums, start := make([]T, kernel.DotRows*kernel.DotColumns), make([]int, kernel.DotColumns)
		for first := 0; first < d.atoms; first += len(start) {
			for j := range start {
				start[j] = (first + j) * d.dim
			}
			for i := 0; i < rows; i += kernel.DotRows {
				kernel.Dots(sums, atoms[i*d.dim:], d.dim, d.unit, start, d.dim)
				for r := range kernel.DotRows {
					copy(cosines[(i+r)*d.width+first:][:len(start)], sums[r*len(start):])
				}
			}
		}
		for i := range rows {
			visit(top+i, 0, cosines[i*d.width:][:d.atoms])
		}
	})
}

func (d *sweptDictionary[T]) NewCoder() Coder[T] {
	d.allocated.Do(d.allocate)
	return newSweptCoder(&d.unitAtoms, d.settings)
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
		}
		c.sweeps.solve(iterates)
		for i := range iterates {
			c.emitSwept(out, i, &iterates[i])
		}
	})
}
