package coder

import (
	"math"
	"sync"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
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
	whitening          whitening[T]
	spread             bool // vectors are rotated before they are rounded
	// A unit atom is its lead, and its rounded vector at that length. The rows have their lengths, and the panels have not.
	rounded       bytedot.Table
	leads, length []float32
	packedLeads   *kernel.Packed[float32]
}

func (d *shortlistDictionary[T]) allocate() {
	d.held, d.rounded = dense.Aligned[T](d.atoms*d.dim), bytedot.NewTable(d.atoms, d.dim)
	d.scale, d.inverseNorm, d.length = make([]float64, d.atoms), make([]float64, d.atoms), make([]float32, d.padded())
}

// padded is the number of atoms in whole panels.
func (d *shortlistDictionary[T]) padded() int { return kernel.Width[float32](d.atoms) }

// Bytes is a guess where codes stop at an error or a gain, since memory is taken only as far as they reach.
func (d *shortlistDictionary[T]) Bytes(coders int) int64 {
	number, rounded, K, n := int64(unsafe.Sizeof(T(0))), int64(bytedot.RowBytes(d.dim)), int64(d.atoms), int64(d.dim)
	size := int64(min(d.settings.Sparsity, d.atoms))
	if d.settings.Sparsity >= min(d.atoms, d.dim) {
		size = min(size, 4*usualSize)
	}
	block := BlockRows * (number*n + 2*rounded + 200*max(size, usualSize) + 8*size*size)
	workspaces := size * (24*rounded + 4*number*n + 400*size)
	return K*(number*n+2*rounded+20+8*min(size, mostDirections)) + int64(coders)*(block+workspaces+K)
}

func (d *shortlistDictionary[T]) SetAtoms(D []float64, threads int, _ *consensus.Group) error {
	d.allocated.Do(d.allocate)
	if len(D) != len(d.held) {
		panic("coder: the dictionary has another shape")
	}
	some := someRows[T](D, d.dim)
	d.whitening.find(some, d.dim, d.settings.Sparsity)
	d.spread = bytedot.SpreadPays(some, d.dim)
	if width := d.whitening.width(); d.packedLeads == nil || len(d.leads) != d.padded()*width {
		d.leads, d.packedLeads = dense.Aligned[float32](d.padded()*width), kernel.NewPacked[float32](d.padded(), width)
	}
	white := make([][]T, threads)
	parallel.Do(threads, (d.atoms+bytedot.Panel-1)/bytedot.Panel, func(thread, panel int) {
		first := panel * bytedot.Panel
		end := min(first+bytedot.Panel, d.atoms)
		for k := first; k < end; k++ {
			d.hold(k, D[k*d.dim:][:d.dim])
		}
		white[thread] = d.whitening.applyAll(white[thread], d.leadsOf(first, end), d.held[first*d.dim:end*d.dim], d.inverseNorm[first:end])
		for k := first; k < end; k++ {
			row := white[thread][(k-first)*kernel.Width[T](d.dim):][:d.dim]
			energy := blas.SumSquares(row)
			d.round(d.rounded.Rows, k, row, energy, row)
			d.length[k] = float32(math.Sqrt(energy) * d.inverseNorm[k])
		}
		d.rounded.Pack(first)
		for k := first; k < end; k++ {
			d.rounded.Lengthen(k, d.length[k])
		}
		d.packedLeads.Set(first, d.leadsOf(first, first+bytedot.Panel))
	})
	return nil
}

func (d *shortlistDictionary[T]) hold(k int, atom []float64) {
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
}

func (d *shortlistDictionary[T]) leadsOf(lo, hi int) []float32 {
	return d.leads[lo*d.whitening.width() : hi*d.whitening.width()]
}

// split sets the lead of factor·v and its rounded rest, whose length it returns. It leaves v whitened in white, which may be v.
func (d *shortlistDictionary[T]) split(to bytedot.Rows, i int, lead []float32, v []T, factor float64, white, scratch []T) float32 {
	energy := d.whitening.apply(white, lead, v, factor, scratch)
	d.round(to, i, white, energy, scratch)
	return float32(math.Sqrt(energy) * factor)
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

// unwhiten turns the products of some rounded vectors with the panels from first up to last, in rows of
// bytedot.Chunk, into the cosines of the whole vectors. They have those leads, and lack that factor of their lengths.
func (d *shortlistDictionary[T]) unwhiten(cosines, leads []float32, factor float32, first, last int) {
	if len(leads) == 0 {
		return
	}
	for i := range len(leads) / d.whitening.width() {
		row := cosines[i*bytedot.Chunk:][:last-first]
		kernel.ScaleEach(row, row, d.length[first:last], factor)
	}
	d.packedLeads.Add(cosines, bytedot.Chunk, leads, first, last)
}

// nearlyParallel is the cosine of rounded atoms from which that of the atoms themselves is worked out, unless it
// is too far below the known one: by parallelRoundoff of the part that was rounded.
const nearlyParallel, parallelRoundoff = 0.95, 0.01

// Cosines are those of the rounded atoms, but for atoms that are nearly parallel.
func (d *shortlistDictionary[T]) Cosines(lo, hi, threads int, visit func(k, first int, cosines []T) T) {
	const task, chunk, atOnce = 192, bytedot.Chunk, 12
	parallel.Do(threads, (hi-lo+task-1)/task, func(_, i int) {
		block, row := make([]float32, atOnce*chunk), make([]T, chunk)
		var known [task]T
		top, end := lo+i*task, min(hi, lo+(i+1)*task)
		for first := 0; first < d.atoms; first += chunk {
			last := min(first+chunk, d.padded())
			for from := top; from < end; from += atOnce {
				to := min(from+atOnce, end)
				d.rounded.Cosines(block, chunk, d.rounded.Slice(from, to), first, last)
				d.unwhiten(block, d.leadsOf(from, to), 1, first, last)
				for k := from; k < to; k++ {
					if coarse := block[(k-from)*chunk:][:min(chunk, d.atoms-first)]; d.refine(row, coarse, k, first, known[k-top]) {
						known[k-top] = visit(k, first, row[:len(coarse)])
					}
				}
			}
		}
	})
}

// refine sets to the cosines of atom k with those from first on, unless the square of none is above the known one.
func (d *shortlistDictionary[T]) refine(to []T, coarse []float32, k, first int, known T) bool {
	least := float32(math.Sqrt(float64(known)))
	doubtful := max(nearlyParallel, least-parallelRoundoff*d.length[k]-2*kernel.Noise[float32]())
	if bytedot.Largest(coarse) <= min(least, doubtful) {
		return false
	}
	for j, cosine := range coarse {
		if to[j] = T(cosine); cosine*cosine > doubtful*doubtful {
			to[j] = T(float64(blas.Dot(d.atom(k), d.atom(first+j))) * d.inverseNorm[k] * d.inverseNorm[first+j])
		}
	}
	return true
}
