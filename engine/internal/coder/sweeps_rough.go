package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/blas/kernel/bytedot"
	"example.com/cksvd/engine/parallel"
)

// A rough sweep takes its product in bytes, at a quarter of CBLAS's cost. Its sums are integers, and so need no margin, but it may
// miss an atom. So a code takes rough sweeps until they find nothing, which mostly leaves CBLAS a single one.
// A short code may need none: its λ is so far above the rounding of bytes that a bound clears all but a few atoms.

const (
	// roughRows stay in the first-level cache while the atoms go by.
	roughRows = 12
	// The bound is tried on codes up to shortCode, and given up if it leaves more than one atom in atomsPerDoubt.
	shortCode, atomsPerDoubt = 16, 32
	// leastRoughEnergy is that of a residual that can still be rounded.
	leastRoughEnergy = 0x1p-100
)

// roughPays is false for the portable kernels, whose bytes are no match for a tuned BLAS.
func roughPays(atoms int) bool { return atoms >= dearSweepAtoms && blas.Tier() == "avx2" }

// roundedAtoms are the unit atoms in bytes.
type roundedAtoms[T blas.Float] struct {
	bytedot.Table
	distance []T // of each from its own rounding
	farthest T
}

func (r *roundedAtoms[T]) set(d *unitAtoms[T], threads int) {
	parallel.Do(threads, (d.atoms+bytedot.Panel-1)/bytedot.Panel, func(_, panel int) {
		first := panel * bytedot.Panel
		for k := first; k < min(first+bytedot.Panel, d.atoms); k++ {
			atom := d.unitAtom(k)
			energy := blas.SumSquares(atom)
			bytedot.Round(r.Rows, k, atom, energy)
			r.distance[k] = T(bytedot.Distance(r.Rows, k, atom, energy))
		}
		r.Pack(first)
	})
	r.farthest = slices.Max(r.distance)
}

// A roughProduct is scratch memory for cosines with the rounded atoms.
type roughProduct[T blas.Float] struct {
	cosines [roughRows * sweptAtoms]float32
	row     [sweptAtoms]T
}

// each shows visit those of the vectors from lo up to hi, with a stretch of atoms at a time.
func (p *roughProduct[T]) each(atoms *roundedAtoms[T], vectors bytedot.Rows, lo, hi int, visit func(i, first int, row []T)) {
	for first := 0; first < len(atoms.distance); first += sweptAtoms {
		n := min(sweptAtoms, len(atoms.distance)-first)
		for top := lo; top < hi; top += roughRows {
			end := min(top+roughRows, hi)
			atoms.Cosines(p.cosines[:], sweptAtoms, vectors.Slice(top, end), first, first+(n+bytedot.Panel-1)/bytedot.Panel*bytedot.Panel)
			for i := top; i < end; i++ {
				visit(i, first, cast.Slice(p.row[:n], p.cosines[(i-top)*sweptAtoms:][:n]))
			}
		}
	}
}

// roughSweeps is what a Coder needs for them.
type roughSweeps[T blas.Float] struct {
	atoms     *roundedAtoms[T]
	residuals bytedot.Rows
	roughProduct[T]
}

// A bound lists the atoms outside a support that could break the optimality conditions, for all that a rough sweep can tell.
type bound[T blas.Float] struct {
	holds    bool
	norm     T // of the residual
	bar      T // λ, less what the rounding of the residual may hide
	doubtful []candidate[T]
}

func (s *sweeps[T]) proposeRoughly() {
	d, r := s.atoms, s.rough
	for i, x := range s.swept {
		x.proposal.start(16+d.atoms/512+len(x.index)/2, -x.lambda/3, 0)
		b, energy := &x.bound, x.energy
		if energy < leastRoughEnergy {
			energy = 0
		}
		bytedot.Round(r.residuals, i, x.residual, energy)
		b.norm, b.doubtful = T(math.Sqrt(energy)), b.doubtful[:0]
		if b.holds = energy > 0 && x.sweeps > 0 && len(x.index) <= shortCode; b.holds {
			b.bar = x.lambda - b.norm*T(bytedot.Distance(r.residuals, i, x.residual, energy))
		}
	}
	r.each(r.atoms, r.residuals, 0, len(s.swept), func(i, first int, row []T) {
		x := s.swept[i]
		blas.Scale(x.bound.norm, row, row)
		if s.offer(x, row, first); x.bound.holds {
			x.bound.offer(r.atoms, row, first, s.positive)
		}
	})
}

// offer shows it the rough correlations of the atoms from first on. It passes over NaN. No penalty is below 1.
func (b *bound[T]) offer(atoms *roundedAtoms[T], row []T, first int, positive bool) {
	for k := 0; ; k++ {
		if k += kernel.FirstStrong(row[k:], b.bar-b.norm*atoms.farthest, positive); k == len(row) {
			break
		}
		if kernel.Strength(row[k], positive) >= b.bar-b.norm*atoms.distance[first+k] {
			b.doubtful = append(b.doubtful, candidate[T]{atom: int32(first + k)})
		}
	}
	b.holds = len(b.doubtful)*atomsPerDoubt <= len(atoms.distance)
}

// cleared reports whether the bound shows that no atom should enter the code in hand, which has not moved since its rough sweep.
func (w *workingSet[T]) cleared() bool {
	if !w.bound.holds {
		return false
	}
	w.correlate(w.bound.doubtful)
	return !slices.ContainsFunc(w.bound.doubtful, func(c candidate[T]) bool { return c.excess > 0 })
}
