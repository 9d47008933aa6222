package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel"
)

func (c *gramCoder[T]) makePursuits(capacity int, screened bool) {
	d := c.dictionary
	for i := range c.pursuits {
		if screened {
			c.pursuits[i] = kernel.NewScreened(d.coarseGram(), capacity)
		} else {
			c.pursuits[i] = kernel.NewPursuit(d.gram, d.atoms, capacity, c.settings.Method == ORMP)
		}
	}
}

// pursue codes the block by OMP or ORMP, two samples at a time if that is faster.
func (c *gramCoder[T]) pursue(out *Codes[T]) {
	first, second := c.pursuits[0], c.pursuits[1]
	pairs := first != nil && first.PairsWell(c.settings.Sparsity) && !c.dictionary.incomplete.Load()
	for i := 0; i < len(c.block); i++ {
		c.see(i)
		switch {
		case c.settings.Positive || c.view.partial:
			p := c.stepwise
			p.start(c.view.adapt(c.correlationRow(i)), T(c.block[i].energy))
			c.setRules(p.Pursuit, i)
			p.run()
			c.finish(p.Pursuit, i, out)
		case pairs && i+1 < len(c.block) && c.partial[i+1] == nil:
			c.begin(first, i)
			c.begin(second, i+1)
			first.Run(second)
			c.finish(first, i, out)
			i++
			c.finish(second, i, out)
		default:
			c.begin(first, i)
			c.resume(first)
			c.finish(first, i, out)
		}
	}
}

// resume runs a pursuit from its start, or on from its Target.
func (c *gramCoder[T]) resume(p *kernel.Pursuit[T]) {
	switch d := c.dictionary; {
	case c.stepwise != nil && p == c.stepwise.Pursuit:
		c.stepwise.run()
	case d.incomplete.Load():
		p.RunOnDemand(func(k int) { d.demandRow(k) })
	default:
		p.Run(nil)
	}
}

func (c *gramCoder[T]) begin(p *kernel.Pursuit[T], i int) {
	p.Start(c.correlationRow(i), T(c.block[i].energy))
	c.setRules(p, i)
}

func (c *gramCoder[T]) setRules(p *kernel.Pursuit[T], i int) {
	s := c.block[i]
	p.Limit, p.MinGain = min(c.settings.Sparsity, c.view.rank()), T(c.minGain(s))
	p.Target = T(math.Inf(-1))
	if c.settings.MaxError > 0 {
		p.Target = T(c.maxEnergy(s) + energyRoundoff[T](s))
	}
}

// energyRoundoff is how wrong a residual's squared norm may be when it is found by
// subtraction from the sample's.
func energyRoundoff[T blas.Float](s sample) float64 { return 4 * float64(kernel.Noise[T]()) * s.energy }

// finish emits the code of a pursuit that has stopped.
func (c *gramCoder[T]) finish(p *kernel.Pursuit[T], i int, out *Codes[T]) {
	s := c.block[i]
	if p.Energy <= p.Target {
		c.confirmError(p, i)
	}
	index, value, gain := p.Code()
	left, squares := float64(p.Energy), blas.SumSquares(value)
	if cancelling[T](squares, s) {
		left = c.keepBest(p, i, len(index))
		index, value, gain = p.Code()
	}
	if c.settings.Errors {
		if left < 1e-3*(s.energy+squares) {
			left = c.trueEnergy(i, index, value)
		}
		out.Error[s.row] = s.unscaled(left)
	}
	if !c.settings.Gains {
		gain = nil
	} else if c.settings.Positive {
		gain = c.stepwise.gains[:len(index)]
	}
	c.emit(out, s, index, value, gain)
}

// confirmError lets the true residual decide when a pursuit has stopped too near
// MaxError for its own arithmetic to tell.
func (c *gramCoder[T]) confirmError(p *kernel.Pursuit[T], i int) {
	bound := c.maxEnergy(c.block[i])
	for taken := 0; p.Energy <= p.Target && float64(p.Energy) > bound-energyRoundoff[T](c.block[i]); c.resume(p) {
		index, value, _ := p.Code()
		energy := c.trueEnergy(i, index, value)
		if energy <= bound || len(index) == taken || len(index) == p.Limit {
			return
		}
		taken, p.Energy = len(index), T(energy)
	}
}

// cancelling reports whether the squares of coefficients are so large that rounding
// in the Gram matrix may have spoilt them, as when atoms are nearly dependent.
func cancelling[T blas.Float](squares float64, s sample) bool {
	return !(float64(kernel.Noise[T]())*squares < 1e-4*s.energy)
}

// keepBest takes a pursuit back to the step that had the least true residual,
// and returns its squared norm.
func (c *gramCoder[T]) keepBest(p *kernel.Pursuit[T], i, size int) float64 {
	best, least := 0, math.Inf(1)
	for doubtful := true; doubtful; size-- {
		p.Truncate(size)
		index, value, _ := p.Code()
		forbidden := c.settings.Positive && size > 0 && slices.Min(value) < 0
		if energy := c.trueEnergy(i, index, value); energy < least && !forbidden {
			best, least = size, energy
		}
		doubtful = forbidden || cancelling[T](blas.SumSquares(value), c.block[i])
	}
	p.Truncate(best)
	return least
}
