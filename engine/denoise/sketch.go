package denoise

import "example.com/cksvd/engine/geometry"

// Sketch guesses at the result for a faint volume, at little cost. The plan has nothing but its Noise, and the
// tile the means of a sample's blocks. The plan is nil if every channel's mean is more than faint above its least level.
func Sketch(v Volume, s Settings, faint float64) (*Plan, Tile, error) {
	s = s.withDefaults(v)
	pieces, err := v.sample(1<<16, s.Patch, s.Seed)
	if err != nil {
		return nil, Tile{}, err
	}
	p, tile, found := &Plan{Noise: make([]Noise, v.Channels)}, Tile{Typical: 1}, false
	for c := range p.Noise {
		if l := measure(pieces, c); l.mean-l.low < faint {
			p.Noise[c], found = s.findWhiteNoise(l, 1<<12), true
		}
	}
	if !found {
		return nil, tile, nil
	}
	for _, piece := range pieces {
		for block := range (geometry.Box{Size: piece.size}).Tiles(blockWindow(s.Patch)) {
			means := make([]float64, v.Channels)
			for row := range block.Rows(piece.size) {
				for i, level := range piece.values[row*v.Channels:][:block.Size[2]*v.Channels] {
					means[i%v.Channels] += level / float64(block.Size.Cells())
				}
			}
			tile.Values = append(tile.Values, means...)
		}
	}
	return p, tile, nil
}
