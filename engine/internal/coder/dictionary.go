package coder

import (
	"sync"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/engine/consensus"
)

// A gramDictionary is a Dictionary whose Coders read the atoms' Gram matrix.
type gramDictionary[T blas.Float] struct {
	unitAtoms[T]
	settings  Settings
	allocated sync.Once
	packed    *kernel.Packed[T]

	gram  []T // width × width, of unit
	tiles []tile
	gramRows
	// fewestThreads is that of any rank in the group, once they have been asked.
	fewestThreads int

	// coarse exists once a Coder has asked for it.
	coarse     *kernel.Coarse[T]
	makeCoarse sync.Once

	// So do unit transposed, dim × width, and its squares.
	columns, squares []T
	makeColumns      sync.Once
}

func (d *gramDictionary[T]) allocate() {
	d.allocateAtoms(d.settings.Brief)
	d.packed, d.gram, d.tiles = kernel.NewPacked[T](d.width, d.dim), dense.Aligned[T](d.width*d.width), upperTiles(kernel.Width[T](d.atoms))
}

func (d *gramDictionary[T]) SetAtoms(D []float64, threads int, group *consensus.Group) error {
	d.allocated.Do(d.allocate)
	d.setAll(D, threads, func(first, atoms int) {
		d.packed.Set(first, d.unit[first*d.dim:][:atoms*d.dim])
		if d.columns != nil {
			d.fillColumns(first, atoms)
		}
	})
	if d.settings.Brief {
		d.deferGram(threads)
		return nil
	}
	return d.makeGram(threads, group)
}

// Recycle gives up most of its memory, after which neither it nor its Coders may be used.
func (d *gramDictionary[T]) Recycle() {
	d.packed.Recycle()
	dense.Recycle(d.unit)
	dense.Recycle(d.gram)
	d.unit, d.gram = nil, nil
}

// keepColumns makes the forms that samples with missing cells need.
func (d *gramDictionary[T]) keepColumns() {
	d.makeColumns.Do(func() {
		d.columns, d.squares = dense.Aligned[T](d.dim*d.width), dense.Aligned[T](d.dim*d.width)
		d.fillColumns(0, d.width)
	})
}

func (d *gramDictionary[T]) fillColumns(first, atoms int) {
	kernel.Transpose(d.columns[first:], d.width, d.unit[first*d.dim:], d.dim, atoms, d.dim)
	for i := range d.dim {
		column := d.columns[i*d.width+first:][:atoms]
		kernel.ScaleEach(d.squares[i*d.width+first:][:atoms], column, column, 1)
	}
}

// rank is the most atoms that can be independent.
func (d *gramDictionary[T]) rank() int { return min(d.atoms, d.dim) }

// correlate gives each row of Y a row of width in C.
func (d *gramDictionary[T]) correlate(C, Y []T) {
	d.packed.Correlate(C, d.width, Y, 0, kernel.Width[T](d.atoms))
}
