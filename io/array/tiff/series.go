package tiff

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
)

// series is an image as an array.
type series struct {
	*array.Array
	pages   []Page
	samples int // of a pixel, as it is read
	// The axes before lead count the pages. The other two are a page's, once it is upright; the last is -1 if it has none.
	lead, rowAxis, sampleAxis int
	blank                     *float64 // the value of a block that was never written, if the file may have such
}

func (c *contents) newSeries(m image) (*series, error) {
	tags := c.Tags(m.pages[0])
	s := &series{Array: &array.Array{Path: c.path, Type: m.pages[0].Type(), Meaning: array.Plain, Images: m.count}, pages: slices.Clone(m.pages)}
	for i, page := range m.pages {
		if s.Pages = append(s.Pages, page.number+1); tags.has(onMap...) { // the map's tags speak of the pixels as they are stored
			s.pages[i].Orientation = 1
		}
	}
	if m.truncated && s.turning().Turns() {
		return nil, errors.New("it is a turned stack with one directory for all pages; save it upright")
	}
	s.arrange(m)
	s.readLevels(m, tags)
	s.doubtAlpha(tags)
	s.readSpacing(m, tags)
	s.describeStorage(c.BigEndian())
	s.Files = m.files
	if err := cmp.Or(array.CheckShape(s.Shape), s.checkLength(c.size), c.addMask(s)); err != nil {
		return nil, err
	}
	s.Carried = c.newLayout(s, m, tags)
	return s, nil
}

// arrange gives the array its shape and axes.
func (s *series) arrange(m image) {
	page := s.pages[0]
	sides, letters := page.sides()
	shape, axes := m.shape, []byte(m.axes)
	if !m.whole {
		shape, axes = nil, nil
		for axis, n := range m.shape {
			if n > 1 {
				shape, axes = append(shape, n), append(axes, m.axes[axis])
			}
		}
		shape, axes = append(shape, sides...), append(axes, letters...)
	}
	places := locate(shape, sides)
	// tifffile stores an array with channels last as many narrow pages, unless it is told better.
	if s.Guessed = len(axes) == 0; s.Guessed {
		axes = []byte(strings.Repeat("Q", len(shape)))
		for i, axis := range places {
			axes[axis] = letters[i]
		}
		if m.count > 1 {
			axes[0] = 'F'
		}
	}
	for _, n := range shape {
		s.Shape = append(s.Shape, int64(n))
	}
	y := strings.IndexByte(letters, 'Y')
	s.Axes, s.lead, s.rowAxis, s.sampleAxis, s.samples = string(axes), places[0], places[y], -1, page.Samples
	if s.turning().Transposed() {
		s.Shape[places[y]], s.Shape[places[y+1]] = int64(page.Width), int64(page.Height)
	}
	if page.Samples > 1 { // tifffile also takes any axis of 3 or 4 for colours and alpha, whatever it is told that the axis is
		s.sampleAxis = places[strings.IndexByte(letters, 'S')]
		s.Alpha = axes[s.sampleAxis] == 'S' && (page.Alpha == associatedAlpha || page.Alpha == UnassociatedAlpha)
		s.RGB = page.Photometric == RGB && (axes[s.sampleAxis] == 'S' || axes[s.sampleAxis] == 'C' && page.Samples == 3)
		s.Premultiplied = s.Alpha && page.Alpha == associatedAlpha
	}
}

// doubtAlpha speaks of one that other extra samples follow.
func (s *series) doubtAlpha(tags Tags) {
	kinds := tags.get(TagExtraSamples).Data
	if !s.Alpha && s.sampleAxis >= 0 && s.Axes[s.sampleAxis] == 'S' && slices.Max(append([]byte{0}, kinds...)) > 0 {
		s.Doubts = append(s.Doubts, errors.New("its alpha is not its last sample, so it counts as a channel, and transparent pixels as data; save it with alpha last"))
	}
}

func (s *series) readSpacing(m image, tags Tags) {
	sizes, unit := m.spacing, m.unit
	if across, down := 1/tags.get(tagXResolution).number(), 1/tags.get(tagYResolution).number(); sizes[2] == 0 && across+down < 1<<32 {
		stated := map[float64]string{0: "inch", Inch: "inch", Centimetre: "cm"}[tags.get(tagResolutionUnit).number()]
		if m.author == imageJ && unit != "" || stated == "" && m.author != ome {
			stated = unit
		}
		if stated != "" {
			sizes, unit = [3]float64{array.Convert(sizes[0], unit, stated), array.Convert(down, cmp.Or(m.unitDown, stated), stated), across}, stated
		}
	}
	if s.turning().Transposed() {
		sizes[1], sizes[2] = sizes[2], sizes[1]
	}
	if sizes != [3]float64{} {
		s.SetSpacing(sizes[:], unit)
	}
}

// checkLength finds from the headers alone a file that is too short for its pixels.
func (s *series) checkLength(fileBytes int64) error {
	const bestCompression = 100_000 // Zstandard makes zeros about 30,000 times smaller
	pastTheEnd := func(p Page) bool { return p.Offset != 0 && p.Offset+p.bytes() > fileBytes }
	if slices.ContainsFunc(s.pages, pastTheEnd) || s.Cells() > 64<<20 && s.Cells()/bestCompression > fileBytes {
		return fmt.Errorf("the file is truncated or damaged: its %d bytes cannot hold %s values", fileBytes, array.FormatShape(s.Shape))
	}
	return nil
}

// addMask gives the n-th page the n-th mask: of the file itself, or of the one that GDAL puts beside it.
func (c *contents) addMask(s *series) error {
	from, masks := c, c.masks
	if _, err := os.Stat(c.path + ".msk"); err == nil && masks == nil {
		if from, err = list(c.path + ".msk"); err != nil {
			return fmt.Errorf("its mask %s.msk: %w", c.path, err)
		}
		defer from.Close()
		masks, s.Files = slices.Concat(from.pages, from.masks), append(s.Files, from.path)
	}
	if masks == nil {
		return nil
	}
	mask := &series{Array: &array.Array{Path: from.path, Type: masks[0].Type(), Meaning: array.Plain, Shape: slices.Clone(s.Shape)}, samples: 1, lead: s.lead, rowAxis: s.rowAxis}
	for _, page := range s.pages {
		m := masks[min(page.number, len(masks)-1)]
		if len(masks) != len(c.pages) || m.Width != page.Width || m.Height != page.Height || m.Samples != 1 || m.Type() != mask.Type {
			return errors.New("it has masks, but not one of its own size and of one sample for each page; save it with a no-data value or alpha")
		}
		m.Orientation = page.Orientation
		mask.pages = append(mask.pages, m)
	}
	if s.sampleAxis >= 0 {
		mask.Shape[s.sampleAxis] = 1
	}
	mask.blank, s.Mask = new(0.0), mask.Array
	mask.describeStorage(from.BigEndian())
	return mask.checkLength(from.size)
}
