package denoise

import (
	"context"

	"example.com/cksvd/engine"
)

// jointPlanes is the most planes that share their atoms and groups, unless a dictionary has more.
const jointPlanes = 3

// A Plan holds what all tiles of a Volume share: its noise and its dictionaries. The same
// volume and settings give the same plan, so those who share the tiles need not talk.
type Plan struct {
	// Noise has an entry for each channel. One whose Sigma is 0 is left as it is.
	Noise []Noise

	settings Settings
	volume   Volume
	mixing   mixing
	twins    []int // of each channel
	bundles  []bundle
}

// A bundle is planes that are restored together.
type bundle struct {
	first, count int
	atoms        engine.Matrix
}

// NewPlan estimates the noise and learns the dictionaries, from a sample of bounded size.
func NewPlan(ctx context.Context, v Volume, s Settings) (*Plan, error) {
	p, sample, err := survey(v, s, v.tilePixels())
	if err != nil || len(p.mixing.channels) == 0 {
		return p, err
	}
	var given engine.Matrix
	if s.Dictionary.Rows > 0 {
		if given, err = p.mixing.adapt(s.Dictionary, p.settings.Patch); err != nil {
			return nil, err
		}
	}
	joint := max(jointPlanes, given.Cols/p.settings.Patch.Cells())
	for first, planeCount := 0, len(p.mixing.channels); first < planeCount; first += joint {
		b := bundle{first, min(joint, planeCount-first), given}
		if given.Rows == 0 {
			boxes := make([]planes, len(sample))
			for i, box := range sample {
				boxes[i] = box.slice(b.first, b.count)
			}
			if b.atoms, err = p.settings.learn(ctx, boxes); err != nil {
				return nil, err
			}
		}
		p.bundles = append(p.bundles, b)
	}
	return p, nil
}

// survey returns a plan that lacks only its dictionaries, and the planes of a sample of so many pixels.
func survey(v Volume, s Settings, pixels int) (*Plan, []planes, error) {
	if err := s.Suit(v); err != nil {
		return nil, nil, err
	}
	s = s.withDefaults(v)
	pieces, err := v.sample(pixels, s.Patch, s.Seed)
	if err != nil {
		return nil, nil, err
	}
	p := &Plan{settings: s, volume: v, Noise: make([]Noise, v.Channels), twins: make([]int, v.Channels)}
	for c := range v.Channels {
		if p.twins[c] = twinOf(pieces, c); p.twins[c] != c {
			p.Noise[c] = p.Noise[p.twins[c]]
			continue
		}
		l := measure(pieces, c)
		if s.Inpaint {
			if l.count > 0 {
				p.mixing.channels = append(p.mixing.channels, channelWithHoles(l))
			}
			continue
		}
		if p.Noise[c] = s.findNoise(l); l.count > 0 {
			p.Noise[c].Low, p.Noise[c].High = l.low, l.high
		}
		if live, ok := newChannel(p.Noise[c], l); ok {
			p.mixing.channels = append(p.mixing.channels, live)
		}
	}
	if len(p.mixing.channels) == 0 {
		return p, nil, nil
	}
	sample := make([]planes, len(pieces))
	for i, piece := range pieces {
		sample[i] = p.mixing.whitened(piece)
	}
	p.mixing.rotation = principalAxes(sample)
	for _, box := range sample {
		p.prepare(box)
	}
	return p, sample, nil
}

// Learn returns one dictionary for several volumes, to be given to each as Settings.Dictionary.
// Its atoms have one channel. It has no rows if none of the volumes has anything to restore.
func Learn(ctx context.Context, volumes []Volume, s Settings) (engine.Matrix, error) {
	var boxes []planes
	for _, v := range volumes {
		p, sample, err := survey(v, s, v.tilePixels()/min(len(volumes), 8))
		if err != nil {
			return engine.Matrix{}, err
		}
		s = p.settings
		for _, box := range sample {
			boxes = append(boxes, box.plane(0).clone())
		}
	}
	if len(boxes) == 0 {
		return engine.Matrix{}, nil
	}
	return s.learn(ctx, boxes)
}
