package denoise

import (
	"context"
	"slices"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/geometry"
)

// A Tile is a restored box.
type Tile struct {
	// Values are in the order of Volume.Read.
	Values []float64
	Holes
	// Hot counts the hot and dead values that were filled.
	Hot int64
	// Weakest and Strongest bound the noise in the tile, and Typical is its mean, as multiples of the Plan's.
	Weakest, Typical, Strongest float64
	Removed                     Removed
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
	tile.Weakest, tile.Typical, tile.Strongest = 1, 1, 1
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
		given := noisy{planes: p.mixing.whitened(box), spectra: p.spectra, blotchy: p.isCorrelated() && !p.fromCamera} // whose spectra allow for it
		if s.Inpaint {
			tile.Remote = remoteHoles(given.planes, b, s.Patch)
		}
		hot := p.punchHot(given.planes)
		if p.Varying {
			given.field, _, _ = p.mixing.measureField(given.planes, s.Patch)
		}
		if cells := given.field.cells.pix; cells != nil {
			tile.Weakest, tile.Typical, tile.Strongest = float64(slices.Min(cells)), mean(cells), float64(slices.Max(cells))
		}
		tile.Hot = int64(howMany(hot, func(i int) bool { return within(b, box.size.Place(i%box.size.Cells())) }))
		estimate, err := p.estimate(ctx, given)
		if err != nil {
			return tile, err
		}
		if !s.Inpaint {
			tile.Removed = p.check(given, estimate)
		}
		p.overwrite(box, estimate, hot)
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

func within(b geometry.Box, at [3]int) bool {
	return geometry.Size(at).Holds(b.At) && b.Size.Holds(geometry.Size{at[0] - b.At[0] + 1, at[1] - b.At[1] + 1, at[2] - b.At[2] + 1})
}

// prepare turns whitened channels into the planes that are learned from and coded.
func (p *Plan) prepare(given planes) {
	if !p.settings.Inpaint {
		given.fillSmoothly()
	}
	p.mixing.rotate(given, false)
}

// estimate overwrites the whitened channels that it is given.
func (p *Plan) estimate(ctx context.Context, given noisy) (planes, error) {
	s := p.settings
	p.prepare(given.planes)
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
func (p *Plan) overwrite(box piece, estimate planes, hot []int) {
	inpaint := p.settings.Inpaint
	for i := range p.mixing.channels {
		c := &p.mixing.channels[i]
		var twins []int
		for other := range p.twins {
			if p.twins[other] == c.index {
				twins = append(twins, other)
			}
		}
		share := c.countsKept(box, estimate.plane(i).pix, func(at int) bool {
			_, is := slices.BinarySearch(hot, i*box.size.Cells()+at)
			return is
		})
		for at, v := range estimate.plane(i).pix {
			pixel := box.values[at*box.channels:][:box.channels]
			before := pixel[c.index]
			if inpaint && isFinite(before) || !inpaint && !c.holds(before) {
				continue
			}
			after := c.level(float64(v))
			if share != 1 {
				after = c.Offset + share*(after-c.Offset)
			}
			for _, twin := range twins {
				// Outside the sample a twin may differ after all, and then it keeps its value.
				if inpaint && !isFinite(pixel[twin]) || pixel[twin] == before {
					pixel[twin] = after
				}
			}
		}
	}
}
