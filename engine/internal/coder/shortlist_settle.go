package coder

import (
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel"
)

// settle finds p's code of at most size atoms by ORMP on the first proposed atoms of its list. It reports
// whether the settings want more atoms, and whether this is the best proposal yet.
func (c *shortlistCoder[T]) settle(p *pursued[T], proposed, size int) (wanted, better bool) {
	exact, out, code := c.settler(p, p.list[:proposed]), &c.settled, &p.code
	s := exact.settings
	s.Sparsity, s.MaxError, s.Gains = size, c.settings.MaxError*p.scale, c.settings.adaptive()
	exact.Adjust(s)
	exact.Code(p.y, out)
	// The gains up to the length of an earlier round's code are that round's.
	had := min(len(code.gain), len(out.Gain))
	small := slices.IndexFunc(out.Gain[had:], func(gain float64) bool { return gain < c.settings.MinGain*p.scale*p.scale })
	if small >= 0 {
		s.Sparsity = had + small
		exact.Adjust(s)
		exact.Code(p.y, out)
	}
	if better = out.Error[0] < p.lowest; better {
		p.lowest = out.Error[0]
	}
	if p.promote(out.Index, out.Value, &c.places); out.Error[0] < code.left {
		p.keep(out.Error[0])
		had = min(had, len(out.Gain))
		code.gain = append(code.gain[:had], out.Gain[had:]...)
	}
	return small < 0 && code.left > s.MaxError*s.MaxError, better
}

// settleOne finds the best single atom of the list, which the first proposal need not hold. It reports whether the settings want more.
func (c *shortlistCoder[T]) settleOne(p *pursued[T]) (wanted bool) {
	wanted, _ = c.settle(p, len(p.list), 1)
	// The proposals start from no atom, and from the list as it lies now. One that is worse than this atom has not stalled.
	p.value, p.lowest = p.value[:0], p.left
	slices.Sort(p.origin)
	return wanted
}

// settler returns an exact coder whose dictionary is those atoms, as p sees them.
func (c *shortlistCoder[T]) settler(p *pursued[T], atoms []int32) *gramCoder[T] {
	n, dim := roomFor(len(atoms)), c.dictionary.dim
	if c.settlers[n] == nil {
		s := Settings{Method: ORMP, Sparsity: n, Positive: c.settings.Positive, Errors: true}
		c.settlers[n] = newGramDictionary[T](s, n, dim).NewCoder().(*gramCoder[T])
	}
	d, line := c.settlers[n].dictionary, kernel.Width[T](1)
	for j, k := range atoms {
		if j+1 < len(atoms) {
			blas.Prefetch(c.dictionary.atom(int(atoms[j+1])))
		}
		d.inverseNorm[j] = c.see(d.unit[j*dim:][:dim], p, k)
	}
	clear(d.unit[len(atoms)*dim : n*dim])
	for first := 0; first < n; first += line {
		d.packed.Set(first, d.unit[first*dim:][:line*dim])
		d.packed.Correlate(d.gram[first*d.width+first:], d.width, d.unit[first*dim:n*dim], first, first+line)
	}
	mirror(d.gram, d.width, n, line)
	return c.settlers[n]
}
