package main

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
)

// theirLARS finds the codes of scikit-learn's "lars", which leaves the engine's path once a coefficient crosses zero.
// There the engine drops the atom, as the lasso does, and least angle regression would go straight on. scikit-learn turns the
// sign that the atom has in the direction of descent, and takes the next step without a new atom.
type theirLARS struct {
	Gram *array
	// Rows has each sample's correlations with the atoms, and takes its code. That is NaN where rounding would decide it.
	Rows  *array
	Steps int
	Faint float64 // a correlation at which a path ends
}

// nearly is how close atoms must come to a tie, or to the span of the others, for rounding to decide.
const nearly = 1e-10

func (l *theirLARS) run(ctx context.Context, _ func(any)) (any, error) {
	rows, p := l.Rows.matrix(), anglePath{gram: l.Gram.matrix()}
	p.slopes = make([]float64, rows.Cols)
	for i := 0; i < rows.Rows && ctx.Err() == nil; i++ {
		row := rows.Row(i)
		settled := p.follow(row, l.Steps, l.Faint)
		clear(row)
		for j, k := range p.index {
			row[k] = p.value[j]
		}
		if !settled {
			row[0] = math.NaN()
		}
	}
	return nil, context.Cause(ctx)
}

// An anglePath is one sample's active atoms.
type anglePath struct {
	gram                   engine.Matrix
	index                  []int32
	sign, value, direction []float64
	factor                 []float64 // the rows of L, each up to its diagonal, where LLᵀ is their Gram matrix
	slopes                 []float64 // how each correlation grows along the direction
}

// follow overwrites the correlations c, and reports whether the code is clear of rounding.
func (p *anglePath) follow(c []float64, steps int, faint float64) bool {
	p.index, p.sign, p.value, p.factor = p.index[:0], p.sign[:0], p.value[:0], p.factor[:0]
	for crossed := false; steps > 0 && len(p.index) < len(c); steps-- {
		best, level, second := strongest(c)
		if level <= faint {
			break
		}
		if second >= (1-nearly)*level || !crossed && !p.enter(best, c[best]) {
			return false
		}
		p.aim()
		// With these the active atoms tie only at the end of the path.
		for _, k := range p.index {
			c[k], p.slopes[k] = 0, 0
		}
		length := nextTie(c, p.slopes, level)
		crossed = p.move(length)
		blas.Axpy(length, p.slopes, c)
	}
	return true
}

// strongest returns the place and size of the largest correlation, and the size of the next.
func strongest(c []float64) (best int, level, second float64) {
	for k, v := range c {
		if v = math.Abs(v); v > level {
			best, level, second = k, v, level
		} else if v > second {
			second = v
		}
	}
	return best, level, second
}

func (p *anglePath) row(i int) []float64 { return p.factor[i*(i+1)/2:][:i+1] }

// forward appends to z, a solution of Lz = b so far, the entry for the next of b.
func (p *anglePath) forward(z []float64, b float64) []float64 {
	row := p.row(len(z))
	return append(z, (b-blas.Dot(row[:len(z)], z))/row[len(z)])
}

// enter makes atom k active, unless it lies all but in the span of the others.
func (p *anglePath) enter(k int, correlation float64) bool {
	products, z := p.gram.Row(k), p.direction[:0]
	for _, other := range p.index {
		z = p.forward(z, products[other])
	}
	const theirLeastPivot = 1e-14
	pivot := products[k] - blas.Dot(z, z)
	p.factor = append(append(p.factor, z...), math.Sqrt(pivot))
	p.index, p.sign, p.value = append(p.index, int32(k)), append(p.sign, math.Copysign(1, correlation)), append(p.value, 0)
	return pivot > nearly*products[k]+2*theirLeastPivot
}

// aim finds the direction along which each active atom's correlation, times its sign, falls at the rate 1.
func (p *anglePath) aim() {
	d := p.direction[:0]
	for _, sign := range p.sign {
		d = p.forward(d, sign)
	}
	for i := range slices.Backward(d) {
		row := p.row(i)
		d[i] /= row[i]
		blas.Axpy(-d[i], row[:i], d[:i])
	}
	p.direction = d
	clear(p.slopes)
	blas.Residual(p.slopes, p.slopes, p.gram.Data, p.index, d)
}

// nextTie is how far the level falls until a correlation meets it. One that is there already does not count.
func nextTie(c, slopes []float64, level float64) float64 {
	length := level
	for k, v := range c {
		if gap, rate := level-v, 1+slopes[k]; gap < length*rate && gap > 0 {
			length = gap / rate
		}
		if gap, rate := level+v, 1-slopes[k]; gap < length*rate && gap > 0 {
			length = gap / rate
		}
	}
	return length
}

// move takes a step, and turns the sign of the first coefficient that crosses zero on the way, if there is one.
func (p *anglePath) move(length float64) (crossed bool) {
	first, soonest := -1, length
	for j, d := range p.direction {
		if at := -p.value[j] / d; at > 0 && at < soonest {
			first, soonest = j, at
		}
		p.value[j] += length * d
	}
	if first >= 0 {
		p.sign[first] = -p.sign[first]
	}
	return first >= 0
}
