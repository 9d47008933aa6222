package coder

import (
	"math"
	"slices"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

const (
	// sweptAtoms go into one product, so that the correlations are still in the cache when they are read.
	sweptAtoms = 512
	// dearSweepAtoms is from where a product costs more than the working set that it proposes.
	dearSweepAtoms = 1024
	// factorBytes bounds the factors of the samples that are swept together.
	factorBytes = 64 << 20
)

// sweeps solves the lasso for a block of samples with no Gram matrix. A sweep is CBLAS's product of their
// residuals with all atoms. It only proposes each sample's working set, on which the code is then improved.
// As each sweep starts from true residuals, rounding errors do not build up.
type sweeps[T blas.Float] struct {
	_ dense.Padding

	workingSet[T]
	iterates     []iterate[T]
	swept        []*iterate[T]
	residuals    []T // theirs
	correlations []T
	rough        *roughSweeps[T] // if there are any

	_ dense.Padding
}

// An iterate is one sample's code while it is being found.
type iterate[T blas.Float] struct {
	support[T]
	proposal proposal[T]
	y        []T // scaled, with zeros in the missing cells
	partial  []T // as given, if it has any
	lambda   T
	residual []T
	energy   float64 // its squared norm
	sweeps   int
	rough    bool // whether its next sweep is
	done     bool
	bound    bound[T]
}

func newSweeps[T blas.Float](atoms *unitAtoms[T], s Settings, rows int) *sweeps[T] {
	return &sweeps[T]{workingSet: workingSet[T]{atoms: atoms, positive: s.Positive, lambda2: s.Lambda2}, iterates: make([]iterate[T], rows)}
}

// sweepsBytes is a guess at their memory, which is taken only as far as the codes reach.
func (d *unitAtoms[T]) sweepsBytes() int64 {
	number, dim := int64(unsafe.Sizeof(T(0))), int64(d.dim)
	size := min(int64(d.atoms), 8+dim/4)
	return BlockRows*number*(2*dim+sweptAtoms+8*size) + min(BlockRows*4*size*size, 2*factorBytes)
}

// start makes x the empty code of the block's sample i.
func (x *iterate[T]) start(c *intake[T], i int) {
	x.truncate(0)
	x.y, x.partial, x.lambda = c.scaledRow(i), c.partial[i], T(c.lambda(c.block[i]))
	x.residual, x.energy, x.sweeps, x.done = append(x.residual[:0], x.y...), c.block[i].energy, 0, false
}

// startFrom is start, with the atoms that x has as its first working set. Their coefficients need not be sound.
func (s *sweeps[T]) startFrom(x *iterate[T], c *intake[T], i int) {
	x.proposal.only(x.index)
	x.start(c, i)
	s.improve(x)
	x.done = false // no other atom has been seen
}

func (c *intake[T]) emitSwept(out *Codes[T], i int, x *iterate[T]) {
	s := c.block[i]
	c.rescaled = nil
	if c.emit(out, s, x.index, x.value, nil); c.settings.Errors {
		out.Error[s.row] = s.unscaled(x.energy)
	}
}

// solve brings the iterates that are not done to their minimisers.
func (s *sweeps[T]) solve(iterates []iterate[T]) {
	for s.gather(iterates) {
		if s.swept[0].rough {
			s.proposeRoughly()
		} else {
			s.propose()
		}
		for _, x := range s.swept {
			moved := s.improve(x)
			// Only rounding errors can keep a code moving for so long.
			if x.sweeps++; !x.done && x.sweeps <= 256+4*len(x.index) {
				continue
			}
			if x.rough && (moved || !s.cleared()) {
				x.rough, x.done, x.sweeps = false, false, 0
				continue
			}
			if x.done, x.partial = true, nil; 8*cap(x.factor) > factorBytes/len(s.iterates) {
				x.factor = nil
			}
		}
	}
}

// gather chooses the iterates of the next sweep, and reports whether there are any. Rough ones go first.
func (s *sweeps[T]) gather(iterates []iterate[T]) bool {
	s.swept = s.swept[:0]
	for i, bytes := 0, 0; i < len(iterates) && bytes < factorBytes; i++ {
		if x := &iterates[i]; !x.done {
			s.swept, bytes = append(s.swept, x), bytes+8*len(x.factor)
		}
	}
	if slices.ContainsFunc(s.swept, func(x *iterate[T]) bool { return x.rough }) {
		s.swept = slices.DeleteFunc(s.swept, func(x *iterate[T]) bool { return !x.rough })
	}
	return len(s.swept) > 0
}

func (s *sweeps[T]) propose() {
	d := s.atoms
	s.residuals = s.residuals[:0]
	for _, x := range s.swept {
		// Atoms that may soon enter are not worth seeking if another sweep is cheap, or if rough ones have left nothing to find.
		floor := -x.lambda / 2
		if d.atoms < dearSweepAtoms || s.rough != nil && x.sweeps == 0 {
			floor = 0
		}
		s.residuals = append(s.residuals, x.residual...)
		// The dearer a sweep is, the more candidates pay to spare one.
		x.proposal.start(min(64, 8+d.atoms/32)+len(x.index)/2+d.atoms/256, floor, marginFor(x.lambda, T(math.Sqrt(x.energy)), d.dim))
	}
	first := 0
	for atoms := range slices.Chunk(d.unit[:d.atoms*d.dim], sweptAtoms*d.dim) {
		n := len(atoms) / d.dim
		s.correlations = resized(s.correlations, len(s.swept)*n)
		blas.Correlate(s.correlations, s.residuals, atoms, d.dim)
		for i, x := range s.swept {
			s.offer(x, s.correlations[i*n:][:n], first)
		}
		first += n
	}
}

// offer shows x's proposal the correlations of the atoms from first on, but for those of its support.
func (s *sweeps[T]) offer(x *iterate[T], row []T, first int) {
	for _, k := range x.index {
		if at := int(k) - first; uint(at) < uint(len(row)) {
			row[at] = T(math.NaN())
		}
	}
	x.proposal.offer(row, s.atoms.penalty, first, x.lambda, s.positive, &s.ranking)
}

// ridgeOf is lambda2 for an atom that has been brought to norm 1.
func ridgeOf[T blas.Float](lambda2, inverseNorm float64) T {
	if lambda2 == 0 {
		return 0
	}
	return T(min(lambda2*inverseNorm*inverseNorm, 1e30))
}
