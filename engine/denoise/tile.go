package denoise

import (
	"context"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/geometry"
)

// A Tile is a restored box.
type Tile struct {
	// Values are in the order of Volume.Read.
	Values []float64
	Holes
}

// Holes counts missing values. Only inpainting does so.
type Holes struct {
	Filled int64
	// Remote are those of Filled that have no known value within half a patch.
	Remote int64
	// Left are those of a channel that has no value to fill them from.
	Left int64
}

// Restore restores a box, such as one of [Volume.Tiles]. It reads a margin around
// the box, so that no seam shows between tiles. Several may be restored at once.
func (p *Plan) Restore(ctx context.Context, b geometry.Box) (tile Tile, err error) {
	s := p.settings
	outer := b.Grown(s.margin(), p.volume.Size)
	for axis := range b.At {
		b.At[axis] -= outer.At[axis]
	}
	box, err := p.volume.read(outer)
	if err != nil {
		return tile, err
	}
	if s.Inpaint {
		tile.Filled = box.missing(b)
	}
	if len(p.bundles) > 0 && (tile.Filled > 0 || !s.Inpaint) {
		given := p.mixing.whitened(box)
		if s.Inpaint {
			tile.Remote = remoteHoles(given, b, s.Patch)
		}
		estimate, err := p.estimate(ctx, given)
		if err != nil {
			return tile, err
		}
		p.overwrite(box, estimate)
	}
	if s.Inpaint {
		tile.Left = box.missing(b)
		tile.Filled -= tile.Left
	}
	tile.Values = box.crop(b)
	return tile, nil
}

// margin is as far as patches reach, and in the fewer axes, where it costs less, further.
func (s Settings) margin() (margin geometry.Size) {
	for axis := range margin {
		if side := max(s.Patch[axis], s.refinements()[0].window[axis]); side > 1 {
			margin[axis] = side * (7 - s.Patch.Axes()) / 4
		}
	}
	return margin
}

func (p piece) missing(b geometry.Box) (n int64) {
	for row := range b.Rows(p.size) {
		n += int64(howMany(p.values[row*p.channels:][:b.Size[2]*p.channels], dense.NotFinite))
	}
	return n
}

// prepare turns whitened channels into the planes that are learned from and coded.
func (p *Plan) prepare(given planes) {
	if !p.settings.Inpaint {
		given.fillSmoothly()
	}
	p.mixing.rotate(given, false)
}

// estimate overwrites the whitened channels that it is given.
func (p *Plan) estimate(ctx context.Context, given planes) (planes, error) {
	s := p.settings
	p.prepare(given)
	estimate := newPlanes(given.size, given.count)
	for _, b := range p.bundles {
		to, from := estimate.slice(b.first, b.count), given.slice(b.first, b.count)
		err := s.codeAndAverage(ctx, to, from, b.atoms)
		if err == nil && !s.Plain {
			err = s.refine(ctx, to, from)
		}
		if err != nil {
			return planes{}, err
		}
	}
	p.mixing.rotate(estimate, true)
	return estimate, nil
}

// overwrite puts the estimate in place of the values that are restored.
func (p *Plan) overwrite(box piece, estimate planes) {
	inpaint := p.settings.Inpaint
	for i := range p.mixing.channels {
		c := &p.mixing.channels[i]
		var twins []int
		for other := range p.twins {
			if p.twins[other] == c.index {
				twins = append(twins, other)
			}
		}
		for at, v := range estimate.plane(i).pix {
			pixel := box.values[at*box.channels:][:box.channels]
			before := pixel[c.index]
			if inpaint && isFinite(before) || !inpaint && !c.holds(before) {
				continue
			}
			after := c.level(float64(v))
			for _, twin := range twins {
				// Outside the sample a twin may differ after all, and then it keeps its value.
				if inpaint && !isFinite(pixel[twin]) || pixel[twin] == before {
					pixel[twin] = after
				}
			}
		}
	}
}
