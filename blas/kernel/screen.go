package kernel

import (
	"cmp"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// With many atoms a pursuit's time goes to reading its rows, and OMP can do without
// them. The correlations are c = base − Σⱼ moved[j]·G[index[j]], where base was exact
// at some earlier step and moved is how far the code has changed since. That sum is
// taken in coarse numbers, whose error has a known bound, and only the atoms within
// the bound of the best are worked out in full. So the choice is OMP's own.

// mostCandidates is where working out each one costs more than making base exact again.
const mostCandidates = 12

// ScreeningPays reports whether OMP gains by it. Short rows stay in the cache anyway,
// and a long code widens the bound until little is left out. The coarse kernels have no portable form.
func ScreeningPays(rowBytes, sparsity int) bool {
	return blas.Tier() == "avx2" && rowBytes >= 8<<10 && sparsity <= rowBytes/256
}

// screen is the state of a Pursuit that is screened. Its base is the pursuit's c.
type screen[T blas.Float] struct {
	*Coarse[T]
	baseSize     int // the step at which base was exact
	baseCode     []T
	scale        T // from correlations to coarse numbers
	base, scores []int16
	moved        []T
	weight       []int16 // moved, in coarse numbers
	found        []int32
}

// NewScreened returns a Pursuit by OMP, for up to capacity atoms, that is screened.
func NewScreened[T blas.Float](gram *Coarse[T], capacity int) *Pursuit[T] {
	p := newFactors(gram.gram, gram.width, capacity)
	p.screen = &screen[T]{
		Coarse: gram, base: dense.Aligned[int16](gram.stride), scores: dense.Aligned[int16](gram.stride), found: dense.Aligned[int32](mostCandidates + 1),
		baseCode: dense.Aligned[T](capacity), moved: dense.Aligned[T](capacity), weight: dense.Aligned[int16](capacity),
	}
	return p
}

// runScreened gives two samples a step each in turn, so that what one's candidates
// need of the Gram matrix arrives during the other's pass.
func runScreened[T blas.Float](p, other *Pursuit[T]) {
	p.findCandidates(p)
	if other != nil {
		other.findCandidates(p)
	}
	for p != nil {
		if !p.takeScreened(p.bestCandidate()) {
			p, other = other, nil
		} else if p.findCandidates(cmp.Or(other, p)); other != nil {
			p, other = other, p
		}
	}
}

// findCandidates finds the candidates for another atom, and on the way fetches the coarse
// row that next is likely to need.
func (p *Pursuit[T]) findCandidates(next *Pursuit[T]) {
	s := p.screen
	nextRow := &s.rows[int(next.screen.found[0])*s.stride]
	if p.size == 0 {
		p.rebase()
	}
	tier[T]().substitute(p)
	// Each term is off by half a unit in its weight and in its product, and by up to
	// one in the Gram matrix, times the weight.
	errorBound := T(1 + p.size)
	for j, x := range p.value[:p.size] {
		s.moved[j] = x - s.baseCode[j]
		w := s.moved[j] * s.scale
		if abs(w) >= math.MaxInt16 {
			errorBound = coarseOne
		}
		s.weight[j], errorBound = int16(math.RoundToEven(float64(w))), errorBound+abs(w)/coarseOne
	}
	index := p.index[:p.size]
	if s.found = s.found[:mostCandidates+1]; errorBound < coarseOne/4 {
		s.found = s.found[:tier[T]().shortlist(s.found, s.scores, s.base, s.rows, index, s.weight[:p.size], int16(2*errorBound)+1, nextRow)]
	}
	// If rounding has broken the bound on the correlations, the list may be anything.
	if n := len(s.found); n > mostCandidates || n == 0 || int(s.found[n-1]) >= p.width {
		blas.Residual(p.c, p.c, p.gram, index, s.moved[:p.size])
		p.rebase()
		s.found = append(s.found[:0], int32(tier[T]().strongest(p.c, p.tagMask, p.signs)))
	}
	for _, k := range s.found {
		tier[T]().fetch(p.gram[int(k)*p.width:], index)
	}
}

// plainStrongest returns the first of a Width of correlations that has the most Strength.
func plainStrongest[T blas.Float](c []T, _ int, signs T) int {
	best, top := 0, T(0)
	for k, v := range c {
		if strength := Strength(v, onlyPositive(signs)); strength > top {
			best, top = k, strength
		}
	}
	return best
}

// bestCandidate works out the correlations of the candidates in full, if there is a choice.
func (p *Pursuit[T]) bestCandidate() int {
	s := p.screen
	if len(s.found) == 1 {
		return int(s.found[0])
	}
	best, top := 0, T(0)
	for _, k := range s.found {
		c := p.c[k]
		for j, g := range p.readGram(int(k)) {
			c -= s.moved[j] * g
		}
		if abs(c) > top {
			best, top = int(k), abs(c)
		}
	}
	return best
}

// readGram fills the column with the Gram matrix's entries for atom k and those taken. They lie closest together in k's own row.
func (p *Pursuit[T]) readGram(k int) []T {
	first, step := k*p.width, 1
	if p.onDemand {
		first, step = k, p.width
	}
	column := p.column[:p.size]
	for j, other := range p.index[:p.size] {
		column[j] = p.gram[first+int(other)*step]
	}
	return column
}

// rebase takes c as exact for the code in value.
func (p *Pursuit[T]) rebase() {
	s := p.screen
	s.baseSize = p.size
	clear(s.baseCode[copy(s.baseCode, p.value[:p.size]):])
	// No correlation, now or later, can exceed the norm of this residual.
	s.scale = T(0.99 * coarseOne / math.Sqrt(float64(max(p.Energy, 0)+16*p.noise)))
	tier[T]().quantise(s.base[:p.width], p.c, s.scale)
}

// takeScreened is take, for which it first works out atom k's entry in each of the rows.
func (p *Pursuit[T]) takeScreened(k int) bool {
	s, column, c := p.screen, p.readGram(k), p.c[k]
	for j, q := range column {
		q -= shortDot(p.lower[j*p.stride:][:j], column[:j])
		if column[j] = q; j >= s.baseSize {
			c -= p.step[j] * q
		}
	}
	return p.extend(k, c) && p.goesOn()
}

func shortDot[T blas.Float](x, y []T) (sum T) {
	if len(x) >= 16 {
		return blas.Dot(x, y)
	}
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}
