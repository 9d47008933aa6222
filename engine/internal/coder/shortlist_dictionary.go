package coder

import (
	"math"
	"sync"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel/bytedot"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/parallel"
)

// MostAtoms is the limit of the method Shortlist.
const MostAtoms = bytedot.MostAtoms

// A shortlistDictionary holds the atoms in T and rounded to bytes, and nothing of atoms × atoms.
type shortlistDictionary[T blas.Float] struct {
	settings   Settings
	allocated  sync.Once
	atoms, dim int
	// held is the given atoms times scale, which is 1 unless an atom's norm is beyond 2^±60.
	held               []T
	scale, inverseNorm []float64 // the latter of held, or 0 for a zero atom
	rounded            bytedot.Table
	spread             bool // vectors are rotated before they are rounded
}

func (d *shortlistDictionary[T]) allocate() {
	d.held, d.rounded = dense.Aligned[T](d.atoms*d.dim), bytedot.NewTable(d.atoms, d.dim)
	d.scale, d.inverseNorm = make([]float64, d.atoms), make([]float64, d.atoms)
}

// Bytes is a guess where codes stop at an error or a gain, since memory is taken only as far as they reach.
func (d *shortlistDictionary[T]) Bytes(coders int) int64 {
	number, rounded, K, n := int64(unsafe.Sizeof(T(0))), int64(bytedot.RowBytes(d.dim)), int64(d.atoms), int64(d.dim)
	size := int64(min(d.settings.Sparsity, d.atoms))
	if d.settings.Sparsity >= min(d.atoms, d.dim) {
		size = min(size, 4*usualSize)
	}
	block := BlockRows * (number*n + rounded + 96*max(size, usualSize))
	workspaces := size * (24*rounded + 4*number*n + 400*size)
	return K*(number*n+2*rounded+16) + int64(coders)*(block+workspaces+K)
}

func (d *shortlistDictionary[T]) SetAtoms(D []float64, threads int, _ *consensus.Group) error {
	d.allocated.Do(d.allocate)
	if len(D) != len(d.held) {
		panic("coder: the dictionary has another shape")
	}
	d.spread = bytedot.SpreadPays(D, d.dim)
	scratch := make([]T, threads*d.dim)
	parallel.Do(threads, (d.atoms+bytedot.Panel-1)/bytedot.Panel, func(thread, panel int) {
		first := panel * bytedot.Panel
		for k := first; k < min(first+bytedot.Panel, d.atoms); k++ {
			d.setAtom(k, D[k*d.dim:][:d.dim], scratch[thread*d.dim:][:d.dim])
		}
		d.rounded.Pack(first)
	})
	return nil
}

func (d *shortlistDictionary[T]) setAtom(k int, atom []float64, scratch []T) {
	scale, energy := measure(atom)
	if scale > 0x1p-60 && scale < 0x1p60 {
		scale, energy = 1, energy/scale/scale
		cast.Slice(d.atom(k), atom)
	} else {
		for i, v := range atom {
			d.atom(k)[i] = T(v * scale)
		}
	}
	if d.scale[k], d.inverseNorm[k] = scale, 0; energy > 0 {
		d.inverseNorm[k] = 1 / math.Sqrt(energy)
	}
	d.round(d.rounded.Rows, k, d.atom(k), energy, scratch)
}

// round is bytedot.Round for the atoms, and for all that is multiplied with them. scratch may be v.
func (d *shortlistDictionary[T]) round(to bytedot.Rows, i int, v []T, energy float64, scratch []T) {
	if d.spread {
		bytedot.Spread(scratch, v)
		v = scratch
	}
	bytedot.Round(to, i, v, energy)
}

func (d *shortlistDictionary[T]) atom(k int) []T { return d.held[k*d.dim:][:d.dim] }

func (d *shortlistDictionary[T]) Atoms() []T { return d.held }

// nearlyParallel is the cosine of rounded atoms from which that of the atoms themselves is worked out, unless it is too far below the known one.
const nearlyParallel, parallelRoundoff = 0.95, 0.01

// Cosines are those of the rounded atoms, but for atoms that are nearly parallel.
func (d *shortlistDictionary[T]) Cosines(lo, hi, threads int, visit func(k, first int, cosines []T) T) {
	const task, chunk = 96, 16 * bytedot.Panel
	blocks, rows := make([][]float32, threads), make([][]T, threads)
	parallel.Do(threads, (hi-lo+task-1)/task, func(thread, i int) {
		blocks[thread], rows[thread] = dense.Sized(blocks[thread], task*chunk), dense.Sized(rows[thread], chunk)
		var known [task]T
		top, end := lo+i*task, min(hi, lo+(i+1)*task)
		for first := 0; first < d.atoms; first += chunk {
			row := rows[thread][:min(chunk, d.atoms-first)]
			d.rounded.Cosines(blocks[thread], chunk, d.rounded.Slice(top, end), first, first+(len(row)+bytedot.Panel-1)/bytedot.Panel*bytedot.Panel)
			for k := top; k < end; k++ {
				coarse := blocks[thread][(k-top)*chunk:][:len(row)]
				least := float32(math.Sqrt(float64(known[k-top])))
				doubtful := max(nearlyParallel, least-parallelRoundoff)
				if bytedot.Largest(coarse) <= min(least, doubtful) {
					continue
				}
				for j, cosine := range coarse {
					if row[j] = T(cosine); cosine*cosine > doubtful*doubtful {
						row[j] = T(float64(blas.Dot(d.atom(k), d.atom(first+j))) * d.inverseNorm[k] * d.inverseNorm[first+j])
					}
				}
				known[k-top] = visit(k, first, row)
			}
		}
	})
}
