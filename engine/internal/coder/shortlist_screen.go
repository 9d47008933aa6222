package coder

import (
	"math"

	"example.com/cksvd/blas/kernel/bytedot"
)

// activate enters p, with that residual, for round n.
func (c *shortlistCoder[T]) activate(p *pursued[T], residual []T, n int) {
	d, i, norm := c.dictionary, len(c.active), math.Sqrt(p.left)
	lead := c.leadsOf(i, i+1)
	c.length[i] = d.split(c.residuals, i, lead, residual, 1/norm, c.row, c.scratch)
	if n >= whiteRounds && !p.plain && len(lead) > 0 {
		d.round(c.screened, i, c.row, d.whitening.restore(c.row, lead, restored*norm, c.scratch), c.row)
	} else {
		copy(c.screened.Row(i), c.residuals.Row(i))
	}
	c.residuals.Lengthen(i, c.length[i])
	c.active = append(c.active, p)
}

// The first rounds screen by whitened cosines alone, since later atoms will fit the lead.
// After whiteRounds, a share of the lead that is still left counts too.
const whiteRounds, restored = 2, 0.4

func (c *shortlistCoder[T]) leadsOf(lo, hi int) []float32 {
	return c.leads[lo*c.dictionary.whitening.width() : hi*c.dictionary.whitening.width()]
}

// extend adds the best atoms of a screen to the shortlists.
func (c *shortlistCoder[T]) extend(r round) {
	d := c.dictionary
	amend := func(cosines []float32, top, end, from, to int) {
		for i, p := range c.active[top:end] {
			if p.plain {
				d.unwhiten(cosines[i*bytedot.Chunk:], c.leadsOf(top+i, top+i+1), c.length[top+i], from, to)
			}
			if p.stalled && len(p.missing) > 0 {
				doubt(cosines[i*bytedot.Chunk:][:min(to, d.atoms)-from], c.settings.Positive)
			}
		}
	}
	c.screen.Run(d.rounded, c.screened.Slice(0, len(c.active)), r.fresh, r.part, r.parts, c.settings.Positive, amend)
	for i, p := range c.active {
		had, room := len(p.list), roomFor(len(p.list)+r.fresh-bytedot.Panel/2)
		p.list, p.origin, p.known = append(p.list, c.screen.Best(i, max(0, room-had), p.list)...), p.origin[:0], min(p.known, had)
		for j := range p.list {
			p.origin = append(p.origin, int32(j))
		}
	}
}

// doubt gives cosines the benefit of their rounding. That may be all there is of one, if the holes take nearly all of its atom.
func doubt(cosines []float32, positive bool) {
	const rounding = 0.05
	for j, cosine := range cosines {
		if !positive {
			cosine = max(cosine, -cosine)
		}
		cosines[j] = (cosine + rounding) / (1 + rounding)
	}
}
