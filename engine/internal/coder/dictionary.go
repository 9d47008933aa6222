package coder

import (
	"math"
	"sync"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/coder/kernel"
)

// Dictionary holds atoms in the forms that coding needs. Any number of Coders
// may share it, as long as none runs during Set.
type Dictionary[T blas.Float] struct {
	atoms, dim  int
	width       int // atoms, padded for the kernels
	given       []T
	unit        []T       // width × dim: the atoms at norm 1, then zeros
	gram        []T       // width × width, of unit
	inverseNorm []float64 // 1 / norm: turns a unit atom's coefficient into the given one's
	longest     float64   // the largest norm
	penalty     []T       // longest / norm: what ‖x‖₁ charges for a unit atom
	scaled      []float64 // one atom, during Set

	// coarse exists once a Coder has asked for it.
	coarse     *kernel.Coarse[T]
	makeCoarse sync.Once
}

// NewDictionary returns a dictionary of the given shape, to be filled by Set.
func NewDictionary[T blas.Float](atoms, dim int) *Dictionary[T] {
	width := kernel.Stride[T](atoms)
	d := &Dictionary[T]{
		atoms: atoms, dim: dim, width: width,
		given: kernel.Aligned[T](atoms * dim), unit: kernel.Aligned[T](width * dim), gram: kernel.Aligned[T](width * width),
		inverseNorm: make([]float64, atoms), penalty: kernel.Aligned[T](width), scaled: make([]float64, dim),
	}
	for k := range d.penalty {
		d.penalty[k] = 1
	}
	return d
}

// Set replaces the atoms with the rows of D, which may have any finite norms.
// Codes fit D as given. A zero atom is never used.
func (d *Dictionary[T]) Set(D []float64) {
	if len(D) != len(d.given) {
		panic("coder: the dictionary has another shape")
	}
	d.longest = 0
	for k := range d.atoms {
		atom := D[k*d.dim:][:d.dim]
		scale, energy := measure(atom)
		blas.Scale(scale, atom, d.scaled)
		inverse := 0.0
		if energy > 0 {
			inverse = 1 / math.Sqrt(energy)
			d.longest = max(d.longest, math.Sqrt(energy)/scale)
		}
		d.inverseNorm[k] = scale * inverse
		given, unit := d.given[k*d.dim:][:d.dim], d.unit[k*d.dim:][:d.dim]
		for i, v := range d.scaled {
			given[i], unit[i] = T(atom[i]), T(v*inverse)
		}
	}
	blas.Gram(d.gram, d.unit, d.dim)
	for k, inverseNorm := range d.inverseNorm {
		d.gram[k*d.width+k] = 1
		d.penalty[k] = T(min(max(d.longest*inverseNorm, 1), math.MaxFloat32))
	}
	if d.coarse != nil {
		d.coarse.Update()
	}
}

func (d *Dictionary[T]) coarseGram() *kernel.Coarse[T] {
	d.makeCoarse.Do(func() {
		d.coarse = kernel.NewCoarse(d.gram, d.width)
		if d.gram[0] != 0 { // Set has been called
			d.coarse.Update()
		}
	})
	return d.coarse
}

// Atoms returns the rows that Set was given, in T. They must not be changed.
func (d *Dictionary[T]) Atoms() []T { return d.given }

// rank is the most atoms that can be independent.
func (d *Dictionary[T]) rank() int { return min(d.atoms, d.dim) }

func (d *Dictionary[T]) gramRow(k int) []T { return d.gram[k*d.width:][:d.width] }
