package coder

import (
	"math"
	"sync"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/parallel"
)

// A gramDictionary is a Dictionary whose Coders read the atoms' Gram matrix.
type gramDictionary[T blas.Float] struct {
	settings    Settings
	allocated   sync.Once
	atoms, dim  int
	width       int // atoms, padded for the kernels
	given       []T
	unit        []T // width × dim: the atoms at norm 1, then zeros
	packed      *kernel.Packed[T]
	inverseNorm []float64 // 1 / norm: turns a unit atom's coefficient into the given one's
	longest     float64   // the largest norm
	penalty     []T       // longest / norm: what ‖x‖₁ charges for a unit atom

	gram  []T // width × width, of unit
	tiles []tile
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
	d.given, d.unit, d.packed = dense.Aligned[T](d.atoms*d.dim), dense.Aligned[T](d.width*d.dim), kernel.NewPacked[T](d.width, d.dim)
	d.inverseNorm, d.penalty = make([]float64, d.atoms), dense.Aligned[T](d.width)
	d.gram, d.tiles = dense.Aligned[T](d.width*d.width), upperTiles(kernel.Width[T](d.atoms))
	for k := range d.penalty {
		d.penalty[k] = 1
	}
}

func (d *gramDictionary[T]) SetAtoms(D []float64, threads int, group *consensus.Group) error {
	d.allocated.Do(d.allocate)
	if len(D) != len(d.given) {
		panic("coder: the dictionary has another shape")
	}
	line := kernel.Width[T](1)
	parallel.Do(threads, kernel.Width[T](d.atoms)/line, func(_, piece int) {
		first := piece * line
		for k := first; k < min(first+line, d.atoms); k++ {
			d.setAtom(k, D[k*d.dim:][:d.dim])
		}
		d.packed.Set(first, d.unit[first*d.dim:][:line*d.dim])
		if d.columns != nil {
			d.fillColumns(first, line)
		}
	})
	d.longest = 0
	for _, inverseNorm := range d.inverseNorm {
		if inverseNorm > 0 {
			d.longest = max(d.longest, 1/inverseNorm)
		}
	}
	for k, inverseNorm := range d.inverseNorm {
		d.penalty[k] = T(min(max(d.longest*inverseNorm, 1), math.MaxFloat32))
	}
	return d.makeGram(threads, group)
}

func (d *gramDictionary[T]) setAtom(k int, atom []float64) {
	given, unit := d.given[k*d.dim:][:d.dim], d.unit[k*d.dim:][:d.dim]
	scale, energy := measure(atom)
	if cast.Slice(given, atom); scale > 0x1p-60 && scale < 0x1p60 {
		blas.Scale(T(scale), given, unit)
	} else { // given may have left the range of T
		for i, v := range atom {
			unit[i] = T(v * scale)
		}
	}
	var inverse T
	if energy > 0 {
		inverse = T(1 / math.Sqrt(energy))
	}
	blas.Scale(inverse, unit, unit)
	d.inverseNorm[k] = scale * float64(inverse)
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

func (d *gramDictionary[T]) Atoms() []T { return d.given }

// rank is the most atoms that can be independent.
func (d *gramDictionary[T]) rank() int { return min(d.atoms, d.dim) }

// correlate gives each row of Y a row of width in C.
func (d *gramDictionary[T]) correlate(C, Y []T) {
	d.packed.Correlate(C, d.width, Y, 0, kernel.Width[T](d.atoms))
}
