package denoise

import (
	"fmt"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
)

// Removed compares what was taken out of a tile with the noise that was assumed. Its fields are sums, in units of
// that noise, so those of tiles add up.
type Removed struct {
	Squares, Expected float64
	// Likeness is the products of neighbours, less what the noise's spectrum would give.
	Likeness float64
}

// Add counts another tile in.
func (r *Removed) Add(o Removed) {
	r.Squares, r.Expected, r.Likeness = r.Squares+o.Squares, r.Expected+o.Expected, r.Likeness+o.Likeness
}

// Share is the root mean square of what was removed, as a share of the noise's. A good result has a little under 1.
func (r Removed) Share() float64 { return math.Sqrt(r.Squares / max(r.Expected, 1e-9)) }

// Structure is how much more neighbours correlate in what was removed than in the noise. A good result has about 0.
func (r Removed) Structure() float64 { return r.Likeness / max(r.Squares, 1e-9) }

// check puts back some of what was removed, if that was not like the white noise that was found. A doubtful
// estimate has left the texture already. It rotates given back to channels.
func (p *Plan) check(given noisy, estimate planes) Removed {
	p.mixing.rotate(given.planes, true)
	r := p.mixing.removed(given, estimate)
	if share := r.excess(); share > 0 && p.settings.estimates() && !p.isCorrelated() && !p.isDoubtful() {
		blas.Scale(1-share, estimate.pix, estimate.pix)
		blas.Axpy(share, given.pix, estimate.pix)
		r = p.mixing.removed(given, estimate)
	}
	if p.fromCamera {
		r.Expected *= busyNoise
	}
	return r
}

// removed looks at every third row of whitened channels. Holes are NaN in given.
func (m mixing) removed(given noisy, estimate planes) (r Removed) {
	size := given.size
	for i := range m.channels {
		c, before, after := &m.channels[i], given.plane(i).pix, estimate.plane(i).pix
		pair := c.spectrum.variances(geometry.Size{1, 1, 2})
		correlation := float64((pair[0] - pair[1]) / (pair[0] + pair[1]))
		for row := 0; row < len(before); row += 3 * size[2] {
			for at := row + 1; at < row+size[2]; at++ {
				sigma := float64(given.field.at(at, geometry.Size{1, 1, 1}))
				d, left := float64(before[at]-after[at])/sigma, float64(before[at-1]-after[at-1])/sigma
				if isFinite(d+left) && (before[at] != before[at-1] || d*d > 0.01) { // a mask has no noise to take
					r.Add(Removed{d * d, c.variance(float64(after[at])), d*left - correlation*d*d})
				}
			}
		}
	}
	return r
}

// Odd reports whether what was removed is too unlike the noise for the result to be trusted.
func (r Removed) Odd() bool {
	const fewest = 300 // values, below which chance decides
	share, structure := r.Share(), r.Structure()
	return r.Expected > fewest && (share < 0.45 || share > 1.4 || structure > 0.2 || structure < -0.6)
}

// excess is the share of what was removed that had better stay. If that is nothing but the finest detail, the picture
// was too busy to tell its own from noise.
func (r Removed) excess() float32 { return float32(min(max(-6*(r.Structure()+0.55), 0), 0.6)) }

func (r Removed) String() string {
	return fmt.Sprintf("%.0f%% of its size, with neighbours %+.2f more alike", 100*r.Share(), r.Structure())
}
