package kernel

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// Path follows the minimiser of ½‖y − xD‖² + λ·Σₖ penalty[k]·|x[k]| as λ falls.
// While the set of active atoms stays the same, the residual's correlations and
// the magnitudes of the active coefficients are both linear in λ:
//
//	[correlations | magnitudes] = offset + λ·slope
//
// Each of rows is one orthonormal direction in the span of the active atoms: its
// inner products with all atoms, then the negated magnitudes that make it up.
// An atom enters by adding a direction and leaves by removing one, and either
// way offset and slope move along that one row.
//
// An atom's ridge adds ½·ridge·x[k]² to the objective, and so to the Gram matrix's diagonal.
type Path[T blas.Float] struct {
	_ dense.Padding

	penalty []T
	width   int
	stride  int // of rows: width, and room for the magnitudes
	tagMask int
	signs   T // see signsOf
	noise   T // an offset below this is rounding error
	minGap  T // keeps a tied atom's score finite

	size         int
	index        []int32
	sign         []T
	diagonal     []T     // 1 + each active atom's ridge
	excluded     []int32 // atoms that lie in the span
	bound        []T     // penalty, or +Inf for an atom that may not enter
	offset       []T
	slope        []T
	rows         []T
	weight       []T
	zeros        []T
	next         int     // the atom that enters first
	energy       float64 // ‖residual‖² = energy + λ²·curvature
	curvature    float64
	inverseTrace float64 // at least the trace of the inverse of the active atoms' Gram matrix

	_ dense.Padding
}

// NewPath prepares for a Width of atoms.
func NewPath[T blas.Float](width int, positive bool) *Path[T] {
	p := &Path[T]{
		signs: signsOf[T](positive), width: width, stride: width, tagMask: tagMask[T](width), minGap: 1e-20,
		excluded: dense.Aligned[int32](width)[:0], bound: dense.Aligned[T](width), zeros: dense.Aligned[T](width),
	}
	p.grow()
	return p
}

// grow makes room for more active atoms. Room for all that could ever be would spread
// the rows over the cache, and for an elastic net take two Gram matrices a thread.
func (p *Path[T]) grow() {
	room := Width[T](max(32, 3*len(p.index)/2))
	stride := p.width + room
	rows := dense.Aligned[T](room * stride)
	for j := range p.size {
		copy(rows[j*stride:], p.row(j))
	}
	p.rows, p.stride, p.offset, p.slope = rows, stride, longer(p.offset, stride), longer(p.slope, stride)
	p.index, p.sign, p.diagonal, p.weight = longer(p.index, room), longer(p.sign, room), longer(p.diagonal, room), dense.Aligned[T](room)
}

func longer[T element](s []T, n int) []T {
	more := dense.Aligned[T](n)
	copy(more, s)
	return more
}

// Start begins, with no active atom, a sample that has correlations c and the
// given squared norm.
func (p *Path[T]) Start(c, penalty []T, energy float64) {
	p.size, p.excluded, p.energy, p.curvature, p.noise = 0, p.excluded[:0], energy, 0, Noise[T]()
	p.penalty, p.inverseTrace = penalty, 0
	copy(p.bound, p.penalty)
	copy(p.offset, c[:p.width])
	clear(p.offset[p.width:])
	clear(p.slope)
	p.rescan()
}

// Size is the number of active atoms.
func (p *Path[T]) Size() int { return p.size }

// Entering is the atom that enters next.
func (p *Path[T]) Entering() int { return p.next }

// Entry returns the λ at which the next atom enters, or 0 if none does. An atom
// reaches its bound on the side where its offset lies.
func (p *Path[T]) Entry() float64 {
	offset, slope := p.offset[p.next], p.slope[p.next]
	if Strength(offset, onlyPositive(p.signs)) <= p.noise {
		return 0
	}
	return float64(abs(offset) / max(p.bound[p.next]-signOf(offset)*slope, p.minGap))
}

// Exit returns the λ at which the next active atom leaves, or 0 if none does,
// and its place among them.
func (p *Path[T]) Exit() (lambda float64, place int) {
	slope := p.slope[p.width:][:p.size]
	for i, offset := range p.offset[p.width:][:p.size] {
		if offset*p.diagonal[i] < -p.noise {
			if at := float64(-offset / max(slope[i], p.minGap)); at > lambda {
				lambda, place = at, i
			}
		}
	}
	return lambda, place
}

// Reaches returns the λ at which the residual's squared norm would fall to
// target with the present atoms, or 0 if it would not.
func (p *Path[T]) Reaches(target float64) float64 {
	if target <= max(p.energy, 0) || p.curvature <= 0 {
		return 0
	}
	return math.Sqrt((target - max(p.energy, 0)) / p.curvature)
}

// Pivot returns the squared distance of the entering atom from the span, or 0 if
// it lies in it. It must come before IllConditioned and Enter.
func (p *Path[T]) Pivot(ridge T) T {
	pivot, weight := 1+ridge, p.weight[:p.size]
	for j := range weight {
		q := p.rows[j*p.stride+p.next]
		weight[j] = q
		pivot -= q * q
	}
	if pivot <= leastPivot[T]() {
		return 0
	}
	return pivot
}

// IllConditioned reports whether rounding would swamp the path if the atom with this
// pivot entered. The pivot's error grows with the squares of the coefficients
// that project the atom onto the span.
func (p *Path[T]) IllConditioned(pivot T) bool {
	most := 8 * float64(pivot/leastPivot[T]())
	if p.inverseTrace <= most {
		return false
	}
	projection := p.row(p.size)[p.width:]
	clear(projection)
	subtractRows(projection, p.rows[p.width:], p.weight[:p.size], p.stride)
	return blas.SumSquares(projection) > most
}

// Enter makes the entering atom active, given its row of the Gram matrix.
func (p *Path[T]) Enter(pivot, ridge T, gramRow []T) {
	k, s := p.next, p.size
	scale, sign := 1/T(math.Sqrt(float64(pivot))), signOf(p.offset[k])
	offsetStep, slopeStep := p.offset[k]*scale, (sign*p.bound[k]-p.slope[k])*scale
	p.index[s], p.sign[s], p.diagonal[s], p.bound[k] = int32(k), sign, 1+ridge, T(math.Inf(1))
	p.energy -= float64(offsetStep * offsetStep)
	p.curvature += float64(slopeStep * slopeStep)
	p.noise += Noise[T]() * abs(offsetStep)
	magnitudes := p.row(s)[p.width:]
	clear(magnitudes)
	magnitudes[s] = -sign
	p.next = tier[T]().advance(p, gramRow[:p.width], s, scale, offsetStep, slopeStep)
	if ridge != 0 {
		p.row(s)[k] += ridge * scale
		p.offset[k] -= offsetStep * ridge * scale
		p.slope[k] += slopeStep * ridge * scale
	}
	p.inverseTrace += blas.SumSquares(magnitudes[:Width[T](s+1)])
	if p.size++; p.size == len(p.index) {
		p.grow()
	}
}

// Exclude passes over the entering atom until an active one leaves.
func (p *Path[T]) Exclude() {
	p.excluded = append(p.excluded, int32(p.next))
	p.bound[p.next] = T(math.Inf(1))
	p.rescan()
}

// Leave removes the active atom at the given place.
func (p *Path[T]) Leave(place int) {
	for _, k := range append(p.excluded, p.index[place]) {
		p.bound[k] = p.penalty[k]
	}
	p.excluded = p.excluded[:0]

	// The direction that goes is the one orthogonal to all the other atoms.
	column, last, weight := p.width+place, p.size-1, p.weight[:p.size]
	for j := range weight {
		weight[j] = -p.rows[j*p.stride+column]
	}
	scale := T(1 / math.Sqrt(blas.SumSquares(weight)))
	offsetStep, slopeStep := p.offset[column]*scale, -p.slope[column]*scale
	p.energy += float64(offsetStep * offsetStep)
	p.curvature -= float64(slopeStep * slopeStep)
	gone := p.row(p.size)
	clear(gone[p.width:])
	p.next = tier[T]().advance(p, p.zeros, p.size, scale, offsetStep, slopeStep)

	// A Householder reflection makes it the last row, which is then dropped.
	end, used := -weight[last]*scale, p.width+Width[T](p.size)
	blas.Axpy(signOf(end), p.row(last)[:used], gone[:used])
	scale /= 1 + abs(end)
	for j, w := range weight[:last] {
		row := p.row(j)
		blas.Axpy(w*scale, gone[:used], row[:used])
		p.closeGap(row, place)
	}
	p.closeGap(p.offset, place)
	p.closeGap(p.slope, place)
	p.index[place], p.sign[place], p.diagonal[place] = p.index[last], p.sign[last], p.diagonal[last]
	p.size = last
}

// Code appends the atoms and coefficients at λ. One that is within rounding error
// of zero is left out.
func (p *Path[T]) Code(lambda float64, index []int32, value []T) ([]int32, []T) {
	for i, k := range p.index[:p.size] {
		if magnitude := p.offset[p.width+i] + T(lambda)*p.slope[p.width+i]; magnitude*p.diagonal[i] > p.noise {
			index, value = append(index, k), append(value, p.sign[i]*magnitude)
		}
	}
	return index, value
}

func (p *Path[T]) row(j int) []T { return p.rows[j*p.stride:][:p.stride] }

// closeGap moves the last magnitude of a row to the given place.
func (p *Path[T]) closeGap(row []T, place int) {
	row[p.width+place] = row[p.width+p.size-1]
	row[p.width+p.size-1] = 0
}

// rescan finds the entering atom, by a step that moves nothing.
func (p *Path[T]) rescan() {
	clear(p.weight[:p.size])
	clear(p.row(p.size)[p.width:])
	p.next = tier[T]().advance(p, p.zeros, p.size, 0, 0, 0)
}

// plainAdvance sets row s to scale·(base − Σⱼ weight[j]·rows[j]) over j < s, where
// the magnitudes of base are already in place. It moves offset by −offsetStep and
// slope by slopeStep times that row, and returns the atom that enters first.
func plainAdvance[T blas.Float](p *Path[T], base []T, s int, scale, offsetStep, slopeStep T) int {
	row := p.row(s)[:p.width+s+1]
	copy(row, base)
	subtractRows(row, p.rows, p.weight[:s], p.stride)
	blas.Scale(scale, row, row)
	blas.Axpy(-offsetStep, row, p.offset[:len(row)])
	blas.Axpy(slopeStep, row, p.slope[:len(row)])
	best, top, positive := 0, T(0), onlyPositive(p.signs)
	for k, bound := range p.bound {
		offset := p.offset[k]
		if at := (Strength(offset, positive) - p.noise) / max(bound-signOf(offset)*p.slope[k], p.minGap); at > top {
			best, top = k, at
		}
	}
	return best
}

func signOf[T blas.Float](x T) T { return T(math.Copysign(1, float64(x))) }
