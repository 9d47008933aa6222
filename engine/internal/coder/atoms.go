package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/engine/parallel"
)

// unitAtoms holds the atoms as given and at norm 1.
type unitAtoms[T blas.Float] struct {
	atoms, dim  int
	width       int       // atoms, padded for the kernels
	given       []T       // nil if the dictionary is Brief
	unit        []T       // width × dim: the atoms at norm 1, then zeros
	inverseNorm []float64 // 1 / norm: turns a unit atom's coefficient into the given one's
	longest     float64   // the largest norm
	penalty     []T       // longest / norm: what ‖x‖₁ charges for a unit atom
}

func newUnitAtoms[T blas.Float](atoms, dim int) unitAtoms[T] {
	return unitAtoms[T]{atoms: atoms, dim: dim, width: kernel.Stride[T](atoms)}
}

func (d *unitAtoms[T]) allocateAtoms(brief bool) {
	if d.unit = dense.Aligned[T](d.width * d.dim); !brief {
		d.given = dense.Aligned[T](d.atoms * d.dim)
	}
	d.inverseNorm, d.penalty = make([]float64, d.atoms), dense.Aligned[T](d.width)
	copy(d.penalty, slices.Repeat([]T{1}, d.width))
}

// setAll shows then each cache line's worth of atoms as soon as it is set.
func (d *unitAtoms[T]) setAll(D []float64, threads int, then func(first, atoms int)) {
	if len(D) != d.atoms*d.dim {
		panic("coder: the dictionary has another shape")
	}
	line := kernel.Width[T](1)
	parallel.Do(threads, kernel.Width[T](d.atoms)/line, func(_, piece int) {
		first := piece * line
		for k := first; k < min(first+line, d.atoms); k++ {
			d.setAtom(k, D[k*d.dim:][:d.dim])
		}
		then(first, line)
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

func (d *unitAtoms[T]) setAtom(k int, atom []float64) {
	unit := d.unitAtom(k)
	given := unit
	if d.given != nil {
		given = d.given[k*d.dim:][:d.dim]
	}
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

func (d *unitAtoms[T]) unitAtom(k int) []T { return d.unit[k*d.dim:][:d.dim] }

func (d *unitAtoms[T]) Atoms() []T { return d.given }
