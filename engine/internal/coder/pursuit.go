package coder

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/coder/span"
)

// pursue codes the block by OMP or ORMP, two samples at a time.
func (c *Coder[T]) pursue(out *Codes[T]) {
	first, second := c.pursuits[0], c.pursuits[1]
	for i := 0; i < len(c.block); i += 2 {
		c.begin(first, i)
		if i+1 == len(c.block) {
			first.Run(nil)
			c.finish(first, i, out)
			return
		}
		c.begin(second, i+1)
		first.Run(second)
		c.finish(first, i, out)
		c.finish(second, i+1, out)
	}
}

func (c *Coder[T]) begin(p *span.Pursuit[T], i int) {
	s := c.block[i]
	p.Start(c.correlationRow(i), T(s.energy))
	p.Limit, p.MinGain = min(c.settings.Sparsity, c.dictionary.rank()), T(c.minGain(s))
	p.Target = T(math.Inf(-1))
	if c.settings.MaxError > 0 {
		p.Target = T(c.maxEnergy(s) + energyDoubt[T](s))
	}
}

// energyDoubt is how wrong a residual's squared norm may be when it is found by
// subtraction from the sample's.
func energyDoubt[T blas.Float](s sample) float64 { return 4 * float64(span.Noise[T]()) * s.energy }

// finish emits the code of a pursuit that has stopped. If it stopped too near
// MaxError for its own arithmetic to tell, the true residual decides.
func (c *Coder[T]) finish(p *span.Pursuit[T], i int, out *Codes[T]) {
	s := c.block[i]
	index, value, gain := p.Code()
	for p.Energy <= p.Target && len(index) < p.Limit && float64(p.Energy) > c.maxEnergy(s)-energyDoubt[T](s) {
		energy := blas.Residual(c.residual, c.scaledRow(i), c.dictionary.unit, index, value)
		if energy <= c.maxEnergy(s) {
			break
		}
		taken := len(index)
		p.Energy = T(energy)
		p.Run(nil)
		if index, value, gain = p.Code(); len(index) == taken {
			break
		}
	}
	clear(c.correlationRow(i))
	if !c.settings.Gains {
		gain = nil
	}
	c.emit(out, s, index, value, gain)
}
