package kernel

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// Pursuit is orthogonal matching pursuit on one sample. It grows the factors
// G = LΔLᵀ of the chosen atoms' Gram matrix, with L unit lower triangular. For
// atom k at step s, with c the residual's correlations:
//
//	L[s][j] = rows[j][k] / Δ[j]        Δ[s] = 1 − Σⱼ L[s][j]·rows[j][k]
//	rows[s] = G[k] − Σⱼ L[s][j]·rows[j]   c −= (c[k] / Δ[s])·rows[s]
type Pursuit[T blas.Float] struct {
	_ dense.Padding

	Limit   int // the most atoms to take
	Energy  T   // the residual's squared norm, found by subtraction
	Target  T   // stop once Energy is at most this
	MinGain T   // stop before an atom that lowers Energy by less

	gram      []T
	width     int // of every row
	atoms     int // the Width that a pass covers
	passBytes int // and that in bytes
	capacity  int
	stride    int // of lower
	tagMask   int
	recursive bool // choose by c² / distance, which is the gain, not by |c|
	signs     T    // see signsOf
	roundoff  T
	minPivot  T

	size     int
	noise    T   // a correlation below this is rounding error
	c        []T // up to date with all but the last atom taken
	distance []T // each atom's squared distance from the span
	ones     []T // distance before the first step
	rows     []T
	lower    []T // L, stored as zero from its diagonal on
	inverse  []T // 1 / Δ
	step     []T // c[k] / Δ, so that Lᵀ·code = step
	gain     []T
	value    []T
	index    []int32
	column   []T // an atom's entry in each of the rows

	screen   *screen[T] // if set, it stands in for the rows
	onDemand bool       // the Gram matrix has only the rows of the atoms taken

	_ dense.Padding
}

// NewPursuit prepares to take up to capacity atoms, by the order-recursive rule
// if asked. The Gram matrix has rows of Stride(atoms), and may change between samples.
func NewPursuit[T blas.Float](gram []T, atoms, capacity int, recursive bool) *Pursuit[T] {
	width := Stride[T](atoms)
	p := newFactors(gram, width, capacity)
	p.atoms, p.passBytes = Width[T](atoms), Width[T](atoms)*sizeOf[T]()
	p.recursive, p.distance, p.ones, p.rows = recursive, dense.Aligned[T](width), dense.Aligned[T](width), dense.Aligned[T](capacity*width)
	for k := range p.ones {
		p.ones[k] = 1
	}
	return p
}

// newFactors returns a Pursuit that still lacks the means to choose.
func newFactors[T blas.Float](gram []T, width, capacity int) *Pursuit[T] {
	stride := Width[T](capacity)
	return &Pursuit[T]{
		gram: gram, width: width, capacity: capacity, stride: stride, tagMask: tagMask[T](width),
		signs: signsOf[T](false), roundoff: Noise[T](), minPivot: leastPivot[T](),
		lower: dense.Aligned[T](capacity * stride), inverse: dense.Aligned[T](capacity), column: dense.Aligned[T](capacity),
		step: dense.Aligned[T](stride), value: dense.Aligned[T](stride), gain: dense.Aligned[T](capacity), index: dense.Aligned[int32](capacity),
	}
}

// Start begins a sample of the given squared norm. c holds its correlations with
// the atoms, and is overwritten.
func (p *Pursuit[T]) Start(c []T, energy T) {
	p.c, p.Energy, p.size, p.noise = c[:p.width], energy, 0, p.roundoff
}

// Run takes atoms for p and for other, which may be nil, until a stopping rule
// holds for each. A pursuit that stopped at its Target, short of its Limit, may
// be run again.
func (p *Pursuit[T]) Run(other *Pursuit[T]) {
	if p.Limit > p.capacity || p.size >= p.Limit || other != nil && (other.Limit > other.capacity || other.size >= other.Limit) {
		panic("kernel: no room for another atom")
	}
	switch {
	case p.screen != nil:
		runScreened(p, other)
	case p.recursive:
		tier[T]().ormp(p, other)
	default:
		tier[T]().omp(p, other)
	}
}

// RunOnDemand is Run for a Gram matrix that has only the rows that fill was asked for: those of the atoms taken.
func (p *Pursuit[T]) RunOnDemand(fill func(k int)) {
	limit := p.Limit
	p.onDemand = true
	for going := true; going; {
		size := p.size
		if size > 0 {
			fill(int(p.index[size-1]))
		}
		p.Limit = size + 1
		p.Run(nil)
		p.Limit = limit
		going = p.size > size && p.goesOn()
	}
	p.onDemand = false
}

// PairsWell reports whether two samples of so many atoms gain by running together.
// They hide each other's latency, unless they have rows that would not both stay in cache.
func (p *Pursuit[T]) PairsWell(atoms int) bool {
	return p.screen != nil || 2*(atoms+3)*p.width*sizeOf[T]() <= firstLevelBytes
}

// Code returns the atoms in the order taken, their least-squares coefficients,
// and how far each lowered the energy, valid until the next Run.
func (p *Pursuit[T]) Code() (index []int32, value, gain []T) {
	tier[T]().substitute(p)
	return p.index[:p.size], p.value[:p.size], p.gain[:p.size]
}

// Truncate keeps only the first size atoms, for Code, Atoms and pruning. The sample cannot be
// run further, and Promise still counts the atoms that were dropped.
func (p *Pursuit[T]) Truncate(size int) { p.size = size }

// OnlyPositive makes Choose and Take pass over atoms whose correlation is negative. Run cannot.
func (p *Pursuit[T]) OnlyPositive() { p.signs = signsOf[T](true) }

// Atoms returns the atoms taken so far.
func (p *Pursuit[T]) Atoms() []int32 { return p.index[:p.size] }

// Choose is the first half of a step of Run, for a pursuit that is not screened. Given the Gram
// matrix's row for the last atom taken, if any, it brings the correlations up to date and
// returns the best atom. The next call must wait until an atom has been taken.
func (p *Pursuit[T]) Choose(row []T) int {
	if p.size > 0 && len(row) != p.width {
		panic(badWidth)
	}
	if p.recursive {
		return tier[T]().chooseORMP(p, row)
	}
	return tier[T]().chooseOMP(p, row)
}

// Take is the second half: it adds atom k if that helps, and reports whether it did.
func (p *Pursuit[T]) Take(k int) bool {
	p.readColumn(k)
	return p.extend(k, p.c[k])
}

// Retake is Take for an atom that is known to belong to the code.
func (p *Pursuit[T]) Retake(k int) {
	p.readColumn(k)
	p.add(k, p.c[k], max(p.pivot(), p.minPivot))
}

func (p *Pursuit[T]) goesOn() bool { return p.size < p.Limit && p.Energy > p.Target }

// runBy is Run for one sample, by the given form of Choose.
func (p *Pursuit[T]) runBy(choose func(p *Pursuit[T], gramRow []T) int) {
	for going := true; going; {
		var row []T
		if p.size > 0 {
			row = p.gram[int(p.index[p.size-1])*p.width:][:p.width]
		}
		going = p.Take(choose(p, row)) && p.goesOn()
	}
}

func plainChoose[T blas.Float](p *Pursuit[T], gramRow []T) int {
	if last := p.size - 1; last < 0 {
		copy(p.distance, p.ones)
	} else {
		row := p.rows[last*p.width:][:p.width]
		copy(row, gramRow)
		subtractRows(row, p.rows, p.lower[last*p.stride:][:last], p.width)
		blas.Axpy(-p.step[last], row, p.c)
		if p.recursive {
			for k, q := range row {
				p.distance[k] -= q * q * p.inverse[last]
			}
		}
	}
	best, top, positive := 0, T(0), onlyPositive(p.signs)
	for k, c := range p.c {
		// Less the noise, or an atom very near the span could win on rounding error.
		square, distance := c*c-p.noise*p.noise, p.distance[k]
		if square > top*distance && distance > p.minPivot && Strength(c, positive) > 0 {
			best, top = k, square/distance
		}
	}
	return best
}

func (p *Pursuit[T]) readColumn(k int) {
	for j := range p.size {
		p.column[j] = p.rows[j*p.width+k]
	}
}

// extend is Take, given the atom's correlation and its column.
func (p *Pursuit[T]) extend(k int, c T) bool {
	pivot := p.pivot()
	if Strength(c, onlyPositive(p.signs)) <= p.noise || pivot <= p.minPivot || c*(c/pivot) < p.MinGain {
		return false
	}
	p.add(k, c, pivot)
	return true
}

// pivot fills the next row of L from the column, and returns the next Δ.
func (p *Pursuit[T]) pivot() T {
	pivot := T(1)
	for j, q := range p.column[:p.size] {
		l := q * p.inverse[j]
		p.lower[p.size*p.stride+j] = l
		pivot -= l * q
	}
	return pivot
}

func (p *Pursuit[T]) add(k int, c, pivot T) {
	s, step := p.size, c/pivot
	p.index[s], p.inverse[s], p.step[s], p.gain[s] = int32(k), 1/pivot, step, c*step
	p.noise += p.roundoff * abs(step)
	p.Energy -= c * step
	p.size++
}

// plainSubstitute solves Lᵀ·value = step.
func plainSubstitute[T blas.Float](p *Pursuit[T]) {
	value := p.value[:p.size]
	copy(value, p.step)
	for s := len(value) - 1; s > 0; s-- {
		for j, l := range p.lower[s*p.stride:][:s] {
			value[j] -= l * value[s]
		}
	}
}
