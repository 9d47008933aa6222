package raster

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/images/internal/picture"
	"example.com/cksvd/io/images/internal/tiff"
	"example.com/cksvd/io/internal/number"
)

// series is the pages of a file that have one form, with what the first of them says.
type series struct {
	Info
	pages   []tiff.Page
	numbers []int
	texts   []string
	said    tiff.Description
	lookup  [][]byte // the samples that each stored value stands for, unless it stands for itself
}

func openTIFF(path string, o Options) ([]*Raster, error) {
	all, err := listSeries(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	rasters := make([]*Raster, len(all))
	for i, s := range all {
		if len(all) == 1 {
			if err := s.addUnlistedPages(file.Size()); err != nil {
				return nil, err
			}
		}
		s.arrange(o.Patch)
		if err := cmp.Or(s.Check(), s.checkLength(file.Size())); err != nil {
			return nil, err
		}
		rasters[i] = &Raster{Info: s.Info, Path: path, open: func() (source, error) { return newTIFFSource(path, s, o.Scratch) }}
		if len(all) > 1 || len(s.pages) > 1 {
			rasters[i].Pages = s.numbers
		}
	}
	return rasters, nil
}

func listSeries(path string) (all []*series, err error) {
	file, err := tiff.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	byForm, count := map[tiff.Form]*series{}, 0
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
			s = describeSeries(file, page, filepath.Base(path))
			byForm[page.Form], all = s, append(all, s)
		}
		count++
		s.pages, s.numbers = append(s.pages, page), append(s.numbers, count)
	}
	switch {
	case len(all) == 1 && all[0].lacksDirectories(): // what follows the first may be anything
		return all, nil
	case err == nil && len(all) == 0:
		return nil, errors.New("it holds no full-size page")
	}
	return all, err
}

func describeSeries(file *tiff.File, page tiff.Page, name string) *series {
	s := &series{texts: file.Descriptions()}
	s.said = tiff.Describe(s.texts)
	s.Info = Info{
		Format: "tiff", Type: typeOf(page.Type()), RGB: page.Photometric == tiff.RGB, Alpha: page.Alpha && page.Samples > 1, Inverted: page.Photometric == tiff.WhiteIsZero,
		TIFF: &tiffLayout{Name: name, Page: [3]int{page.Height, page.Width, page.Samples}, Planar: page.Planar, BigEndian: file.BigEndian(), Photometric: page.Photometric},
	}
	s.readLevels(file, page)
	s.readSpacing(file, picture.Orientation(page.Orientation).Transposed())
	for _, id := range tiff.Carried {
		if tag := file.Tag(id); tag.Data != nil {
			s.TIFF.Tags = append(s.TIFF.Tags, tag)
		}
	}
	if extra := file.ExtraSamples(); len(extra) > 0 {
		s.TIFF.Tags = append(s.TIFF.Tags, tiff.Shorts(tiff.TagExtraSamples, extra...))
	}
	if marker, err := strconv.ParseFloat(strings.TrimSpace(file.Tag(tiff.TagNoData).Text()), 64); err == nil && s.lookup == nil {
		if s.Type == "float32" { // the greatest is often spelled with too few digits, and rounded up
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
func (s *series) readLevels(file *tiff.File, page tiff.Page) {
	var palette picture.Palette
	if page.Photometric == tiff.Palette {
		palette = file.Palette(page.Bits)
	}
	if palette != nil && page.Bits >= 8 && (page.Bits > 8 || s.said.Scientific || palette.IsRamp()) {
		if s.Palette = palette; page.Bits != 8*page.Type().Size {
			s.Palette, s.TIFF.Photometric = nil, tiff.BlackIsZero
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
	s.Type, s.Inverted, s.RGB = typeOf(number.Type{Kind: number.Unsigned, Size: 1}), false, s.RGB || !gray
	if s.TIFF.Page[2], s.TIFF.Photometric = page.Samples*len(s.lookup[0]), tiff.BlackIsZero; s.RGB {
		s.TIFF.Photometric = tiff.RGB
	}
}

func (s *series) readSpacing(file *tiff.File, transposed bool) {
	across, down, unit := file.Resolution()
	if transposed {
		across, down, s.TIFF.Page[0], s.TIFF.Page[1] = down, across, s.TIFF.Page[1], s.TIFF.Page[0]
	}
	s.Spacing, s.Unit = s.said.Spacing, s.said.Unit
	if across > 0 {
		s.TIFF.Tags = append(s.TIFF.Tags, tiff.Resolution(across, down, unit)...)
		if s.Unit == "" {
			s.Unit = map[int]string{tiff.Inch: "inch", tiff.Centimetre: "cm"}[unit]
		}
		if s.Spacing[2] == 0 {
			s.Spacing[1], s.Spacing[2] = 1/down, 1/across
		}
	}
	if sizes := s.Spacing[:]; s.Unit == "" || !(slices.Min(sizes) >= 0 && slices.Max(sizes) < maxCells) {
		s.Spacing, s.Unit = [3]float64{}, ""
	}
}
