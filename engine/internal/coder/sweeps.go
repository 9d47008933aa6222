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
	done     bool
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
		s.propose()
		for _, x := range s.swept {
			s.improve(x)
			// Only rounding errors can keep a code moving for so long.
			if x.sweeps++; x.done || x.sweeps > 256+4*len(x.index) {
				x.done, x.partial = true, nil
				if 8*cap(x.factor) > factorBytes/len(s.iterates) {
					x.factor = nil
				}
			}
		}
	}
}

// gather chooses the iterates of the next sweep, and reports whether there are any.
func (s *sweeps[T]) gather(iterates []iterate[T]) bool {
	s.swept, s.residuals = s.swept[:0], s.residuals[:0]
	for i, bytes := 0, 0; i < len(iterates) && bytes < factorBytes; i++ {
		if x := &iterates[i]; !x.done {
			s.swept, s.residuals, bytes = append(s.swept, x), append(s.residuals, x.residual...), bytes+8*len(x.factor)
		}
	}
	return len(s.swept) > 0
}

func (s *sweeps[T]) propose() {
	d := s.atoms
	for _, x := range s.swept {
		// The dearer a sweep is, the more candidates pay to spare one.
		x.proposal.start(min(64, 8+d.atoms/32)+len(x.index)/2+d.atoms/256, x.lambda, T(math.Sqrt(x.energy)), d.dim)
	}
	first := 0
	for atoms := range slices.Chunk(d.unit[:d.atoms*d.dim], sweptAtoms*d.dim) {
		n := len(atoms) / d.dim
		s.correlations = resized(s.correlations, len(s.swept)*n)
		blas.Correlate(s.correlations, s.residuals, atoms, d.dim)
		for i, x := range s.swept {
			row := s.correlations[i*n:][:n]
			for _, k := range x.index {
				if at := int(k) - first; uint(at) < uint(n) {
					row[at] = T(math.NaN())
				}
			}
			x.proposal.offer(row, d.penalty, first, x.lambda, s.positive, &s.ranking)
		}
		first += n
	}
}

// ridgeOf is lambda2 for an atom that has been brought to norm 1.
func ridgeOf[T blas.Float](lambda2, inverseNorm float64) T {
	if lambda2 == 0 {
		return 0
	}
	return T(min(lambda2*inverseNorm*inverseNorm, 1e30))
}
