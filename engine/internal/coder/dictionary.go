package coder

import (
	"math"
	"sync"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/engine/parallel"
)

// Dictionary holds atoms in the forms that coding needs. Any number of Coders
// may share it, as long as none runs while it is being set.
type Dictionary[T blas.Float] struct {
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

	// coarse exists once a Coder has asked for it.
	coarse     *kernel.Coarse[T]
	makeCoarse sync.Once

	// So do unit transposed, dim × width, and its squares.
	columns, squares []T
	makeColumns      sync.Once
}

// NewDictionary returns a dictionary of the given shape, to be filled by Set.
func NewDictionary[T blas.Float](atoms, dim int) *Dictionary[T] {
	width := kernel.Stride[T](atoms)
	d := &Dictionary[T]{
		atoms: atoms, dim: dim, width: width,
		given: dense.Aligned[T](atoms * dim), unit: dense.Aligned[T](width * dim), packed: kernel.NewPacked[T](width, dim),
		gram: dense.Aligned[T](width * width), inverseNorm: make([]float64, atoms), penalty: dense.Aligned[T](width),
	}
	d.tiles = upperTiles(kernel.Width[T](atoms))
	for k := range d.penalty {
		d.penalty[k] = 1
	}
	return d
}

// Set is SetAtoms and ComputeGram on one thread.
func (d *Dictionary[T]) Set(D []float64) {
	SetAtoms(d, D, 1)
	d.ComputeGram(1)
}

// SetAtoms replaces the atoms with the rows of D, which may have any finite norms.
// Codes fit D as given. A zero atom is never used. The Gram matrix must follow, by
// ComputeGram or UnfoldGram.
func SetAtoms[T, S blas.Float](d *Dictionary[T], D []S, threads int) {
	if len(D) != len(d.given) {
		panic("coder: the dictionary has another shape")
	}
	line := kernel.Width[T](1)
	parallel.Do(threads, kernel.Width[T](d.atoms)/line, func(_, piece int) {
		first := piece * line
		for k := first; k < min(first+line, d.atoms); k++ {
			setAtom(d, k, D[k*d.dim:][:d.dim])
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
}

func setAtom[T, S blas.Float](d *Dictionary[T], k int, atom []S) {
	given, unit := d.given[k*d.dim:][:d.dim], d.unit[k*d.dim:][:d.dim]
	scale, energy := measure(atom)
	if cast.Slice(given, atom); scale > 0x1p-60 && scale < 0x1p60 {
		blas.Scale(T(scale), given, unit)
	} else { // given may have left the range of T
		for i, v := range atom {
			unit[i] = T(float64(v) * scale)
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
func (d *Dictionary[T]) keepColumns() {
	d.makeColumns.Do(func() {
		d.columns, d.squares = dense.Aligned[T](d.dim*d.width), dense.Aligned[T](d.dim*d.width)
		d.fillColumns(0, d.width)
	})
}

func (d *Dictionary[T]) fillColumns(first, atoms int) {
	kernel.Transpose(d.columns[first:], d.width, d.unit[first*d.dim:], d.dim, atoms, d.dim)
	for i := range d.dim {
		column := d.columns[i*d.width+first:][:atoms]
		kernel.ScaleEach(d.squares[i*d.width+first:][:atoms], column, column, 1)
	}
}

// Atoms returns the rows that SetAtoms was given, in T. They must not be changed.
func (d *Dictionary[T]) Atoms() []T { return d.given }

// rank is the most atoms that can be independent.
func (d *Dictionary[T]) rank() int { return min(d.atoms, d.dim) }

// correlate gives each row of Y a row of width in C.
func (d *Dictionary[T]) correlate(C, Y []T) {
	d.packed.Correlate(C, d.width, Y, 0, kernel.Width[T](d.atoms))
}
