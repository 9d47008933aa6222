package tiff

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// Layout is what a TIFF output takes over from a TIFF input.
type Layout struct {
	Name        string `json:"name"` // of the file, by which OME's description refers to it
	Page        [3]int `json:"page"` // rows, columns, samples
	Planar      bool   `json:"planar,omitempty"`
	BigEndian   bool   `json:"big_endian,omitempty"`
	Photometric int    `json:"photometric"`
	Order       []int  `json:"order,omitempty"` // where each page of Shape lies in the file, if not in order
	Tags        []Tag  `json:"tags,omitempty"`
}

// IsOnMap reports whether GeoTIFF's tags place the image.
func (l *Layout) IsOnMap() bool {
	const tiePoints, transformation = 33922, 34264
	return l != nil && slices.ContainsFunc(l.Tags, func(t Tag) bool { return t.ID == tiePoints || t.ID == transformation })
}

// series is the pages of a file that have one form, with what the first of them says.
type series struct {
	*array.Array
	layout *Layout
	pages  []Page
	lead   int // the axes that count the pages
	texts  []string
	said   Description
	lookup [][]byte // the samples that each stored value stands for, unless it stands for itself
}

// Describe gives a file's pages of each size and type as an array of their own.
func Describe(path, _ string) (arrays []*array.Array, err error) {
	all, err := listSeries(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		if len(all) == 1 {
			if err := s.addUnlistedPages(file.Size()); err != nil {
				return nil, err
			}
		}
		s.arrange()
		if err := cmp.Or(array.CheckShape(s.Shape), s.checkLength(file.Size())); err != nil {
			return nil, err
		}
		if s.describeStorage(); len(all) == 1 && len(s.pages) == 1 {
			s.Pages = nil
		}
		arrays = append(arrays, s.Array)
	}
	return arrays, nil
}

func listSeries(path string) (all []*series, err error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	byForm, count := map[Form]*series{}, 0
	for more := true; more && err == nil; more, err = file.Next() {
		page := file.Page()
		if page.Auxiliary {
			continue
		}
		if err := page.Check(); err != nil {
			return nil, err
		}
		s := byForm[page.Form]
		if s == nil {
			s = describeSeries(file, page)
			byForm[page.Form], all = s, append(all, s)
		}
		count++
		s.pages, s.Pages = append(s.pages, page), append(s.Pages, count)
	}
	switch {
	case len(all) == 1 && all[0].lacksDirectories(): // what follows the first may be anything
		return all, nil
	case err == nil && len(all) == 0:
		return nil, errors.New("it holds no full-size page")
	}
	return all, err
}

func describeSeries(file *File, page Page) *series {
	s := &series{texts: file.Descriptions(), layout: &Layout{
		Name: filepath.Base(file.path), Page: [3]int{page.Height, page.Width, page.Samples}, Planar: page.Planar, BigEndian: file.BigEndian(), Photometric: page.Photometric,
	}}
	s.said, s.Array = describeAll(s.texts), &array.Array{Path: file.path, Type: page.Type(), Meaning: array.Plain, Carried: s.layout}
	s.RGB, s.Alpha, s.Inverted = page.Photometric == RGB, page.Alpha && page.Samples > 1, page.Photometric == WhiteIsZero
	s.readLevels(file, page)
	s.readSpacing(file, array.Orientation(page.Orientation).Transposed())
	for _, id := range Carried {
		if tag := file.Tag(id); tag.Data != nil {
			s.layout.Tags = append(s.layout.Tags, tag)
		}
	}
	if extra := file.ExtraSamples(); len(extra) > 0 {
		s.layout.Tags = append(s.layout.Tags, Shorts(TagExtraSamples, extra...))
	}
	if marker, err := strconv.ParseFloat(strings.TrimSpace(file.Tag(TagNoData).Text()), 64); err == nil && s.lookup == nil {
		if s.Type == number.Float32 { // the greatest is often spelled with too few digits, and rounded up
			marker = float64(float32(marker))
			if math.IsInf(marker, 0) {
				marker = math.Copysign(math.MaxFloat32, marker)
			}
		}
		if low, high := s.Type.Range(); low <= marker && marker <= high {
			s.NoData = &marker
		}
	}
	return s
}

// readLevels keeps a palette that only displays a channel, and has any other looked up, as are grays of under 8 bits.
func (s *series) readLevels(file *File, page Page) {
	var palette array.Palette
	if page.Photometric == Palette {
		palette = file.Palette(page.Bits)
	}
	if palette != nil && page.Bits >= 8 && (page.Bits > 8 || s.said.Scientific || palette.IsRamp()) {
		if s.Palette = palette; page.Bits != 8*page.Type().Size {
			s.Palette, s.layout.Photometric = nil, BlackIsZero
		}
		return
	}
	if palette == nil && page.Bits >= 8 {
		return
	}
	if palette != nil && slices.Max(palette) < 256 { // some writers do not stretch their 8 bits to 16
		for i := range palette {
			palette[i] <<= 8
		}
	}
	gray, top := palette.IsGray(), 1<<page.Bits-1
	for value := range top + 1 {
		c := [3]uint8{uint8(value * 255 / top)}
		if palette != nil {
			c = palette.Color(value)
		} else if s.Inverted {
			c[0] = 255 - c[0]
		}
		if s.lookup = append(s.lookup, c[:]); gray {
			s.lookup[value] = c[:1]
		}
	}
	s.Type, s.Inverted, s.RGB = number.Type{Kind: number.Unsigned, Size: 1}, false, s.RGB || !gray
	if s.layout.Page[2], s.layout.Photometric = page.Samples*len(s.lookup[0]), BlackIsZero; s.RGB {
		s.layout.Photometric = RGB
	}
}

func (s *series) readSpacing(file *File, transposed bool) {
	across, down, code := file.Resolution()
	if transposed {
		across, down, s.layout.Page[0], s.layout.Page[1] = down, across, s.layout.Page[1], s.layout.Page[0]
	}
	sizes, unit := s.said.Spacing, s.said.Unit
	if across > 0 {
		s.layout.Tags = append(s.layout.Tags, Resolution(across, down, code)...)
		if unit = cmp.Or(unit, map[int]string{Inch: "inch", Centimetre: "cm"}[code]); sizes[2] == 0 {
			sizes[1], sizes[2] = 1/down, 1/across
		}
	}
	s.SetSpacing(sizes[:], unit)
}
