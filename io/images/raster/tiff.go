package raster

import (
	"errors"
	"fmt"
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
	rasters := make([]*Raster, len(all))
	for i, s := range all {
		if len(all) == 1 {
			if err := s.addUnlistedPages(path); err != nil {
				return nil, err
			}
		}
		s.arrange(o.Patch)
		if err := s.Check(); err != nil {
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

func (s *series) pageCells() int64 {
	return int64(s.TIFF.Page[0]) * int64(s.TIFF.Page[1]) * int64(s.TIFF.Page[2])
}

// saidPages is how many pages the description tells of.
func (s *series) saidPages() float64 {
	count := 1.0
	for _, length := range s.said.Shape {
		count *= float64(length)
	}
	if s.said.Whole {
		count /= float64(s.pageCells())
	}
	return count
}

// lacksDirectories is true of ImageJ's stacks over 4 GB, which have a directory for the first page alone.
func (s *series) lacksDirectories() bool {
	return s.said.Unbroken && len(s.pages) == 1 && s.saidPages() > 1 && s.pages[0].Offset != 0 && s.lookup == nil
}

func (s *series) addUnlistedPages(path string) error {
	if !s.lacksDirectories() {
		if s.said.Unbroken && s.saidPages() > float64(len(s.pages)) && len(s.pages) > 1 {
			return fmt.Errorf("it is a stack of %.0f images, but only %d are there; the file is truncated", s.saidPages(), len(s.pages))
		}
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	page := s.pages[0]
	size := s.pageCells() * int64(page.Type().Size)
	if present := (info.Size() - page.Offset) / size; float64(present) < s.saidPages() {
		return fmt.Errorf("it is a stack of %.0f images, but only %d are there; the file is truncated", s.saidPages(), max(present, 0))
	}
	for len(s.pages) < int(s.saidPages()) {
		page.Offset += size
		s.pages, s.numbers = append(s.pages, page), append(s.numbers, len(s.pages)+1)
	}
	return nil
}

// arrange gives the pages the axes of their description, if that fits them, and otherwise makes them one stack.
func (s *series) arrange(patch Size) {
	layout := s.TIFF
	page, axes := layout.Page[:], "YXC"
	if layout.Planar {
		page, axes = []int{page[2], page[0], page[1]}, "CYX"
	} else if page[2] == 1 {
		page, axes = page[:2], "YX"
	}
	stack, letters := s.said.Shape, s.said.Axes
	fits := stack != nil && s.saidPages() == float64(len(s.pages))
	if fits && s.said.Whole {
		if len(stack) > len(page) && stack[len(stack)-1] == 1 && page[len(page)-1] != 1 {
			page, axes = append(slices.Clone(page), 1), axes+"F"
		}
		lead := max(len(stack)-len(page), 0)
		fits, stack = slices.Equal(stack[lead:], page), stack[:lead]
	}
	switch {
	case !fits:
		stack, letters = []int{len(s.pages)}, ""
	case s.said.Order != nil && len(s.said.Order) == len(s.pages):
		layout.Order = s.said.Order
	}
	// The pages of OME's other files and images may be missing or out of line, but an output has them in the same places.
	for _, text := range s.texts {
		if fits || s.said.Shape == nil || !s.said.Whole && !s.said.Unbroken {
			layout.Tags = append(layout.Tags, tiff.Text(tiff.TagDescription, strings.Replace(text, `"truncated": true`, `"truncated": false`, 1)))
		}
	}
	if !fits || !s.said.Whole {
		for axis := len(stack) - 1; axis >= 0; axis-- {
			if stack[axis] == 1 {
				stack, letters = slices.Delete(slices.Clone(stack), axis, axis+1), letters[:min(axis, len(letters))]+letters[min(axis+1, len(letters)):]
			}
		}
	}
	shape, axes := slices.Concat(stack, page), pageAxes(stack, letters)+axes
	// tifffile stores an array with channels last as many narrow pages, unless it is told better.
	if guess := arrayAxes(shape, patch); fits && s.said.Whole && letters == "" && layout.Page[2] == 1 && strings.HasSuffix(guess, "C") {
		axes = guess
	}
	s.setAxes(shape, axes)
}
