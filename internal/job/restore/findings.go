package restore

import (
	"fmt"
	"slices"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/words"
)

// findings are sums over tiles.
type findings struct {
	Tiles    int          `json:"tiles"`
	Channels []noiseTally `json:"channels"`
	Silent   int          `json:"silent"` // tiles with detail, but no noise in any channel
	denoise.Holes
}

// noiseTally counts the tiles with noise in a channel, and has the means of their estimates.
type noiseTally struct {
	Noisy, Poisson, Doubtful int
	Sigma, Gain, Offset      float64
	Low, High                float64 // of the levels
}

func findingsOf(plan *denoise.Plan, tile denoise.Tile) findings {
	found := findings{Tiles: 1, Holes: tile.Holes}
	for _, n := range plan.Noise {
		found.Channels = append(found.Channels, noiseTally{
			count(n.Sigma > 0), count(n.Gain > 0), count(n.Doubtful), n.Sigma, n.Gain, n.Offset, n.Low, n.High,
		})
	}
	found.Silent = count(!slices.ContainsFunc(plan.Noise, func(n denoise.Noise) bool { return n.Sigma > 0 }) &&
		slices.ContainsFunc(plan.Noise, func(n denoise.Noise) bool { return n.Low < n.High }))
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
	f.Filled, f.Remote, f.Left = f.Filled+other.Filled, f.Remote+other.Remote, f.Left+other.Left
}

func (t *noiseTally) add(other noiseTally) {
	t.Noisy, t.Poisson, t.Doubtful = t.Noisy+other.Noisy, t.Poisson+other.Poisson, t.Doubtful+other.Doubtful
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
	switch {
	case in.inpaint:
		return r.judgeHoles(in, f.Holes)
	case given != nil && r.settings.Gain == 0:
		if *given > noise.High-noise.Low || *given > 0 && *given < 0.5 && ownWhite(in.Info, 0) > 0 {
			r.Warnf("<sigma> is in the image's own levels, which in %s run from %.5g to %.5g", in.Path, noise.Low, noise.High)
		}
	case f.Silent > 0:
		r.Warnf("found no noise in %s, and changed nothing there; if there is some, give <sigma>, or <gain> for photons", part(f.Silent))
	case noise.Doubtful > 0:
		r.Warnf("no part of %s looks like white noise, so sigma %.4g is a guess; if the result is too noisy or too smooth, give <sigma>", in.Path, noise.Sigma)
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
