package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel"
)

// sweep brings every iterate that is not done to the lasso's minimiser. A round
// finds the correlations of all their residuals in one product. Each iterate
// that is not yet optimal then gets a sweep of coordinate moves, which finds the
// atoms, and an exact solve on them, since moves alone converge only linearly.
// As each round starts from true residuals, rounding errors do not build up.
//
// fresh says that the iterates are all empty, so that the block's correlations
// are those of their residuals.
func (c *gramCoder[T]) sweep(iterates []iterate[T], fresh bool) {
	if c.support == nil {
		return
	}
	for range 64 + 4*c.support.capacity {
		if !fresh && !c.correlateResiduals(iterates) {
			return
		}
		fresh = false
		row := 0
		for i := range iterates {
			if x := &iterates[i]; !x.done {
				c.see(i)
				c.improve(x, c.view.adapt(c.correlationRow(row)), T(c.lambda(c.block[i])))
				row++
			}
		}
	}
}

// correlateResiduals gives each unfinished iterate, in order, a row of
// correlations. It reports whether there was any.
func (c *gramCoder[T]) correlateResiduals(iterates []iterate[T]) bool {
	d, rows := c.dictionary, 0
	for i, x := range iterates {
		if !x.done {
			c.see(i)
			c.view.residual(c.support.residuals[rows*d.dim:][:d.dim], c.scaledRow(i), x.index, x.value)
			rows++
		}
	}
	d.correlate(c.correlations, c.support.residuals[:rows*d.dim])
	return rows > 0
}

// improve marks x done if it meets the optimality conditions to within rounding,
// and otherwise lowers its objective.
func (c *gramCoder[T]) improve(x *iterate[T], correlation []T, lambda T) {
	v, positive := c.view, c.settings.Positive
	var squares, worst T
	for j, k := range x.index {
		correlation[k] -= c.ridge(k) * x.value[j]
		squares += x.value[j] * x.value[j]
		worst = max(worst, abs(correlation[k]-signed(lambda*v.penalty[k], x.value[j])))
	}
	tolerance := kernel.Noise[T]() * T(1+math.Sqrt(float64(squares)))
	excess := func(k int) T { return kernel.Strength(correlation[k], positive) - lambda*v.penalty[k] }

	k := kernel.Descend(correlation, correlation, v.penalty, 0, lambda, positive) // with no step, only a search
	if x.done = max(worst, excess(k)) <= tolerance; x.done {
		return
	}
	// Coherent atoms would nearly all enter in a cyclic sweep, so this one goes
	// from the worst offender to the next.
	for moves := 8 + len(x.index); moves > 0 && excess(k) > tolerance; moves-- {
		j := slices.Index(x.index, int32(k))
		if j < 0 {
			if j = len(x.index); j == c.support.capacity {
				break
			}
			x.index, x.value = append(x.index, int32(k)), append(x.value, 0)
		}
		ridge := c.ridge(int32(k))
		free := (1+ridge)*x.value[j] + correlation[k]
		moved := signed(max(kernel.Strength(free, positive)-lambda*v.penalty[k], 0), free) / (1 + ridge)
		correlation[k] -= ridge * (moved - x.value[j])
		k = kernel.Descend(correlation, v.gramRow(k), v.penalty, moved-x.value[j], lambda, positive)
		x.value[j] = moved
	}
	c.support.solve(x, correlation, lambda, tolerance)
}

func abs[T blas.Float](x T) T { return T(math.Abs(float64(x))) }

// signed is magnitude with the sign of like.
func signed[T blas.Float](magnitude, like T) T {
	return T(math.Copysign(float64(magnitude), float64(like)))
}
