package denoise

import (
	"context"
	"slices"

	"example.com/cksvd/engine"
)

// jointPlanes is the most planes that share their atoms and groups, unless a dictionary has more.
const jointPlanes = 3

// A Plan holds what all tiles of a Volume share: its noise and its dictionaries. The same
// volume and settings give the same plan, so those who share the tiles need not talk.
type Plan struct {
	// Noise has an entry for each channel. One whose Sigma is 0 is left as it is.
	Noise []Noise
	// Varying tells that the noise changes from place to place. Each tile then measures its own, as a multiple of Noise.
	Varying bool

	settings    Settings
	volume      Volume
	mixing      mixing
	spectra     []spectrum // of the planes, if the noise is correlated
	fromCamera  bool
	colourShare float64 // of correlated noise
	twins       []int   // of each channel
	bundles     []bundle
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
			boxes := make([]noisy, len(sample))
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
func survey(v Volume, s Settings, pixels int) (*Plan, []noisy, error) {
	if err := s.Suit(v); err != nil {
		return nil, nil, err
	}
	s = s.withDefaults(v)
	pieces, err := v.sample(pixels, s.Patch, s.Seed)
	if err != nil {
		return nil, nil, err
	}
	p := &Plan{settings: s, volume: v, Noise: make([]Noise, v.Channels), twins: make([]int, v.Channels)}
	sample := p.settle(pieces, pieces, s)
	sound := pieces
	if p.isCorrelated() || p.isDoubtful() {
		var hot bool
		if sound, hot = p.withoutHot(pieces); hot { // they have spoilt the spectrum
			sample = p.settle(pieces, sound, s)
		}
	}
	switch texture, unsure := p.weighDoubts(); {
	case s.Noise == "correlated":
	case texture:
		s.textured = true
		sample = p.settle(pieces, sound, s)
	default:
		for c := range p.Noise {
			p.Noise[c].Unsure = unsure
		}
	}
	if p.Varying && slices.ContainsFunc(p.Noise, func(n Noise) bool { return n.Gain > 0 && !n.counted }) {
		s.Noise = "gaussian" // the noise only happens to be stronger where the picture is bright
		sample = p.settle(pieces, sound, s)
	}
	return p, sample, nil
}

// settle finds the channels' noise in the sound values of a sample, and then examines the whole of it.
func (p *Plan) settle(pieces, sound []piece, s Settings) []noisy {
	if p.findChannels(sound, s); p.isCorrelated() && p.isDoubtful() { // one channel settles it for the others
		s.Noise = "correlated"
		p.findChannels(sound, s)
	}
	if len(p.mixing.channels) == 0 {
		return nil
	}
	return p.examine(p.mixing.whitenedAll(pieces))
}

func (p *Plan) isCorrelated() bool {
	return slices.ContainsFunc(p.Noise, func(n Noise) bool { return n.Correlated })
}

func (p *Plan) isDoubtful() bool {
	return slices.ContainsFunc(p.Noise, func(n Noise) bool { return n.Doubtful })
}

// findChannels finds the noise of each, and lists those that are restored.
func (p *Plan) findChannels(pieces []piece, s Settings) {
	p.mixing.channels = nil
	for c := range p.twins {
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
		var power spectrum
		if p.Noise[c], power = s.findNoise(l); l.count > 0 {
			p.Noise[c].Low, p.Noise[c].High = l.low, l.high
		}
		if live, ok := newChannel(p.Noise[c], l); ok {
			live.spectrum = power
			p.mixing.channels = append(p.mixing.channels, live)
		}
	}
}

// examine finds what the channels of a sample share: a field, hot pixels and their axes. It turns them into planes.
func (p *Plan) examine(boxes []planes) []noisy {
	p.spectra, p.Varying, p.fromCamera = nil, false, false
	s, sample := p.settings, make([]noisy, len(boxes))
	if !s.Inpaint && s.Hot != "keep" && s.Patch.Axes() > 1 { // a signal's spikes are often what it is about
		p.findFaults(boxes)
	}
	for _, box := range boxes {
		p.punchHot(box)
	}
	p.mixing.rotation = principalAxes(boxes)
	fields := p.findFields(boxes)
	if p.findSpectra(boxes); p.fromCamera { // whose spectra allow for that already
		p.Varying = false
		clear(fields)
	}
	for i, box := range boxes {
		p.prepare(box)
		sample[i] = noisy{planes: box, spectra: p.spectra, field: fields[i]}
	}
	return sample
}

// findSpectra leaves none if the noise is white, and each channel has its own.
func (p *Plan) findSpectra(boxes []planes) {
	s := p.settings
	if p.isCorrelated() {
		compressed := len(p.mixing.channels) == 3 && hasJPEGGrid(boxes)
		p.spectra = p.mixing.planeSpectra(boxes, s.Patch, compressed, p.Varying)
		p.colourShare = p.mixing.colourShare(p.spectra)
		if p.fromCamera = s.Sigma == nil && compressed && isSmoothed(p.spectra); p.fromCamera {
			addSmoothedNoise(p.spectra)
		}
	} else if !s.Inpaint && s.estimates() && p.mixing.rotation != nil && !p.isDoubtful() { // channels share a texture too
		p.spectra = sharedWhite(p.mixing.planeSpectra(boxes, s.Patch, false, p.Varying))
	}
}

// findFields also settles whether the noise varies.
func (p *Plan) findFields(boxes []planes) []field {
	s, fields := p.settings, make([]field, len(boxes))
	if s.Inpaint || !s.estimates() {
		return fields
	}
	var sure, bounds []float32
	for i, box := range boxes {
		f, some, all := p.mixing.measureField(box, s.Patch)
		fields[i], sure, bounds = f, append(sure, some...), append(bounds, all...)
	}
	if p.Varying = varies(sure, bounds, p.mixing.channels[0].Correlated); !p.Varying {
		clear(fields)
	}
	return fields
}

// Learn returns one dictionary for several volumes, to be given to each as Settings.Dictionary.
// Its atoms have one channel. It has no rows if none of the volumes has anything to restore.
func Learn(ctx context.Context, volumes []Volume, s Settings) (engine.Matrix, error) {
	var boxes []noisy
	for _, v := range volumes {
		p, sample, err := survey(v, s, v.tilePixels()/min(len(volumes), 8))
		if err != nil {
			return engine.Matrix{}, err
		}
		s = p.settings
		for _, box := range sample {
			box = box.slice(0, 1)
			box.planes = box.clone()
			boxes = append(boxes, box)
		}
	}
	if len(boxes) == 0 {
		return engine.Matrix{}, nil
	}
	return s.learn(ctx, boxes)
}
