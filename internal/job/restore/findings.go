package restore

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/words"
)

// findings are sums over tiles.
type findings struct {
	Tiles    int             `json:"tiles"`
	Channels []noiseTally    `json:"channels"`
	Silent   int             `json:"silent"` // tiles with detail, but no noise in any channel
	Odd      int             `json:"odd"`    // tiles from which something other than the noise was taken
	Hot      int64           `json:"hot"`
	Removed  denoise.Removed `json:"removed"`
	denoise.Holes
}

// noiseTally counts the tiles with noise in a channel, and has the means of their estimates.
type noiseTally struct {
	Noisy, Poisson, Rician, Correlated, Doubtful, Unsure, Specked int
	Sigma, Gain, Offset                                           float64
	Low, High                                                     float64 // of the levels
	// Weakest and Strongest bound σ in the tiles where it varies, and are else 0.
	Weakest, Strongest float64
	// Sum is that of the result above darkness, and Shift what rounding would add to it.
	Sum, Shift float64
}

func findingsOf(plan *denoise.Plan, tile denoise.Tile) findings {
	found := findings{Tiles: 1, Holes: tile.Holes, Hot: tile.Hot, Removed: tile.Removed}
	for c, n := range plan.Noise {
		t := noiseTally{
			Noisy: count(n.Sigma > 0), Poisson: count(n.Gain > 0), Rician: count(n.Rician), Correlated: count(n.Correlated),
			Doubtful: count(n.Doubtful), Unsure: count(n.Unsure), Specked: count(n.Specked),
			Sigma: n.Sigma * tile.Typical, Gain: n.Gain, Offset: n.Offset, Low: n.Low, High: n.High,
		}
		t.Sum, t.Shift = sumAndShift(tile.Values[c:], len(plan.Noise), n.Offset)
		if plan.Varying {
			t.Weakest, t.Strongest = n.Sigma*tile.Weakest, n.Sigma*tile.Strongest
		}
		found.Channels = append(found.Channels, t)
	}
	found.Silent = count(!slices.ContainsFunc(plan.Noise, func(n denoise.Noise) bool { return n.Sigma > 0 }) &&
		slices.ContainsFunc(plan.Noise, func(n denoise.Noise) bool { return n.Low < n.High }))
	found.Odd = count(tile.Removed.Odd())
	return found
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

func (f *findings) add(other findings) {
	if f.Tiles == 0 {
		*f = other
		return
	}
	for c := range f.Channels {
		f.Channels[c].add(other.Channels[c])
	}
	f.Tiles, f.Silent = f.Tiles+other.Tiles, f.Silent+other.Silent
	f.Odd, f.Hot = f.Odd+other.Odd, f.Hot+other.Hot
	f.Removed.Add(other.Removed)
	f.Filled, f.Remote, f.Left = f.Filled+other.Filled, f.Remote+other.Remote, f.Left+other.Left
}

func (t *noiseTally) add(other noiseTally) {
	t.Noisy, t.Poisson, t.Doubtful = t.Noisy+other.Noisy, t.Poisson+other.Poisson, t.Doubtful+other.Doubtful
	t.Sum, t.Shift, t.Specked = t.Sum+other.Sum, t.Shift+other.Shift, t.Specked+other.Specked
	t.Rician, t.Correlated, t.Unsure = t.Rician+other.Rician, t.Correlated+other.Correlated, t.Unsure+other.Unsure
	t.Weakest, t.Strongest = min(cmp.Or(t.Weakest, other.Weakest), cmp.Or(other.Weakest, t.Weakest)), max(t.Strongest, other.Strongest)
	t.Low, t.High = min(t.Low, other.Low), max(t.High, other.High)
	ofNoisy, ofPoisson := float64(other.Noisy)/float64(max(t.Noisy, 1)), float64(other.Poisson)/float64(max(t.Poisson, 1))
	t.Sigma += (other.Sigma - t.Sigma) * ofNoisy
	t.Gain += (other.Gain - t.Gain) * ofPoisson
	t.Offset += (other.Offset - t.Offset) * ofPoisson
}

func (f findings) overChannels() noiseTally {
	all := f.Channels[0]
	for _, c := range f.Channels[1:] {
		all.add(c)
	}
	return all
}

// judge warns of a result that rests on a guess, and refuses one that would be none.
func (r *run) judge(in *input, f findings) error {
	noise, given := f.overChannels(), r.settings.Sigma
	part := func(tiles int) string {
		if tiles >= f.Tiles {
			return in.Path
		}
		return fmt.Sprintf("%d of the %d tiles of %s", tiles, f.Tiles, in.Path)
	}
	if noise.Specked > 0 {
		r.Warnf("single pixels stand out in %s, and were kept as part of the picture; if they are hot or dead, give <hot> fill, and if not, <hot> keep", in.Path)
	}
	switch {
	case in.inpaint:
		return r.judgeHoles(in, f.Holes)
	case given != nil && r.settings.Gain == 0 && (*given > noise.High-noise.Low || *given > 0 && *given < 0.5 && ownWhite(in.Info, 0) > 0):
		r.Warnf("<sigma> is in the image's own levels, which in %s run from %.5g to %.5g", in.Path, noise.Low, noise.High)
	case given != nil && f.Odd > 0 && r.arrays == nil: // in a program's loop, sigma is a strength and no claim about noise
		r.Warnf("what was taken out of %s does not look like the noise that was given (%s); leave out <sigma> to have the noise estimated", part(f.Odd), f.Removed)
	case given != nil:
	case f.Silent > 0:
		r.Warnf("found no noise in %s, and changed nothing there; if there is some, give <sigma>, or <gain> for photons", part(f.Silent))
	case noise.Doubtful > 0:
		r.Warnf("even the quietest parts of %s hold more than white noise of sigma %.4g; that was kept as texture, and if it is noise, give <noise> correlated", in.Path, noise.Sigma)
	case noise.Unsure > 0:
		r.Warnf("what was removed from %s as correlated noise of sigma %.4g may be a fine texture; if the result is too smooth, give <noise> gaussian, and if not, <noise> correlated", in.Path, noise.Sigma)
	case f.Odd > 0:
		r.Warnf("what was taken out of %s does not look like the noise that was assumed (%s); if the result is too noisy or too smooth, give <noise> or <sigma>", part(f.Odd), f.Removed)
	case r.settings.Noise == "poisson" && noise.Poisson < noise.Noisy:
		r.Warnf("the noise in %s does not grow with the level everywhere, and there it was taken as Gaussian; if that is wrong, give <gain> and <offset>", in.Path)
	}
	return nil
}

func (r *run) judgeHoles(in *input, h denoise.Holes) error {
	switch values := int64(in.Frames) * int64(in.Size.Cells()*in.Channels); {
	case h.Left == values:
		return fmt.Errorf("%s has no known pixel to fill the others from; a mask is not 0 where pixels are missing", in.Path)
	case h.Left > 0:
		r.Warnf("%s of %s stay missing, in pages or channels with no known pixel; <size> 6,6,6 fills a page from its neighbours", words.Counted(h.Left, "value"), in.Path)
	case h.Filled == 0:
		r.Warnf("%s has no hole: none is marked by <mask>, NaN, no-data or wholly transparent", in.Path)
	}
	if h.Remote > h.Filled/100 {
		r.Warnf("%s of %s lie deep in holes wider than a patch, and are little more than a smooth guess; a larger <size> reaches further", words.Counted(h.Remote, "value"), in.Path)
	}
	return nil
}
