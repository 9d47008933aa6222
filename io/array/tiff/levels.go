package tiff

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/internal/number"
)

// readLevels says what the stored values stand for. It keeps a palette that only displays a channel, and has any other
// looked up, as are grays of under 8 bits.
func (s *series) readLevels(m image, tags Tags) {
	page := s.pages[0]
	s.Inverted, s.Profile = page.Photometric == WhiteIsZero, tags.get(TagProfile).Data
	if s.readNoData(tags); m.scale != 0 {
		s.Meaning.Scale, s.Meaning.Offset = m.scale, m.offset
	}
	forDisplay := m.author == imageJ || m.author == ome || page.Bits > 8 ||
		page.palette.IsRamp() && !slices.ContainsFunc(s.pages, func(p Page) bool { return !slices.Equal(p.palette, page.palette) })
	if page.Bits < 8 || page.palette != nil && !forDisplay {
		s.lookUpLevels()
	} else if s.Palette = page.palette; page.Bits%8 != 0 {
		s.Bits = page.Bits
	}
}

func (s *series) readNoData(tags Tags) {
	marker, err := strconv.ParseFloat(strings.TrimSpace(tags.get(TagNoData).Text()), 64)
	if s.Type == number.Float32 && !math.IsInf(marker, 0) { // the greatest is often spelled with too few digits, and rounded up
		marker = float64(float32(min(max(marker, -math.MaxFloat32), math.MaxFloat32)))
	}
	switch low, high := s.Type.Range(); {
	case err == nil && low <= marker && marker <= high:
		s.NoData, s.blank = &marker, &marker
	case err == nil && s.Type.Kind == number.Float: // NaN or infinite
		if s.blank = &marker; marker == marker {
			s.Meaning.Markers = []float64{marker}
		}
	case tags.has(onMap...):
		s.blank = new(0.0)
	}
}

// lookUpLevels gives each page a table of grays or colours. The value that marks no data becomes transparent.
func (s *series) lookUpLevels() {
	first := s.pages[0]
	gray := !slices.ContainsFunc(s.pages, func(p Page) bool { return !p.palette.IsGray() })
	transparent := s.NoData != nil && first.Samples == 1
	for i, page := range s.pages {
		if i > 0 && slices.Equal(page.palette, s.pages[i-1].palette) {
			s.pages[i].lookup = s.pages[i-1].lookup
			continue
		}
		for value := range 1 << page.Bits {
			entry := page.color(value)
			if gray {
				entry = entry[:1]
			}
			if transparent {
				entry = append(entry, map[bool]byte{false: 255}[float64(value) == *s.NoData])
			}
			s.pages[i].lookup = append(s.pages[i].lookup, entry)
		}
	}
	if s.NoData != nil && !transparent {
		s.NoData = new(float64(first.color(min(int(*s.NoData), 1<<first.Bits-1))[0]))
	} else {
		s.NoData = nil
	}
	s.Type, s.Negated, s.Inverted = number.Type{Kind: number.Unsigned, Size: 1}, s.Inverted, false
	if width := len(s.pages[0].lookup[0]); width > 1 {
		s.samples, s.sampleAxis, s.RGB, s.Alpha = width, len(s.Shape), !gray, transparent
		s.Shape, s.Axes = append(s.Shape, int64(width)), s.Axes+"S"
	}
}

// color is how a stored value of 8 bits or fewer is shown.
func (p Page) color(value int) []byte {
	switch level := byte(value * 255 / (1<<p.Bits - 1)); {
	case p.palette == nil && p.Photometric == WhiteIsZero:
		return []byte{255 - level}
	case p.palette == nil:
		return []byte{level}
	}
	c := p.palette.Color(value)
	return c[:]
}

func (p Page) lookUp(values []byte) []byte {
	if p.lookup == nil {
		return values
	}
	samples := make([]byte, 0, len(values)*len(p.lookup[0]))
	for _, v := range values {
		samples = append(samples, p.lookup[min(int(v), len(p.lookup)-1)]...)
	}
	return samples
}
