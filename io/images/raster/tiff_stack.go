package raster

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/internal/tiff"
)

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

func (s *series) addUnlistedPages(fileBytes int64) error {
	if !s.lacksDirectories() {
		if s.said.Unbroken && s.saidPages() > float64(len(s.pages)) && len(s.pages) > 1 {
			return fmt.Errorf("it is a stack of %.0f images, but only %d are there; the file is truncated", s.saidPages(), len(s.pages))
		}
		return nil
	}
	page := s.pages[0]
	size := s.pageCells() * int64(page.Type().Size)
	if present := (fileBytes - page.Offset) / size; float64(present) < s.saidPages() {
		return fmt.Errorf("it is a stack of %.0f images, but only %d are there; the file is truncated", s.saidPages(), max(present, 0))
	}
	for len(s.pages) < int(s.saidPages()) {
		page.Offset += size
		s.pages, s.numbers = append(s.pages, page), append(s.numbers, len(s.pages)+1)
	}
	return nil
}

// checkLength finds from the headers alone a file that is too short for its pixels.
func (s *series) checkLength(fileBytes int64) error {
	const bestCompression = 100_000 // Zstandard makes zeros about 30,000 times smaller
	form := s.pages[0].Form
	size := int64(form.Width) * int64(form.Height) * int64(form.Samples*form.Type().Size)
	pastTheEnd := func(p tiff.Page) bool { return p.Offset != 0 && p.Offset+size > fileBytes }
	if slices.ContainsFunc(s.pages, pastTheEnd) || s.cells() > inMemoryBytes && s.cells()/bestCompression > fileBytes {
		return fmt.Errorf("the file is truncated or damaged: its %d bytes cannot hold %s", fileBytes, s.Info)
	}
	return nil
}

// arrange gives the pages the axes of their description, if that fits them, and otherwise makes them one stack.
func (s *series) arrange(patch geometry.Size) {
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
