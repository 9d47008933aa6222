package tiff

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
)

func (s *series) pageCells() int64 {
	return int64(s.layout.Page[0]) * int64(s.layout.Page[1]) * int64(s.layout.Page[2])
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
	if s.turning().Turns() {
		return errors.New("it is a turned stack with one directory for all pages; save it upright")
	}
	size := s.pageCells() * int64(page.Type().Size)
	if present := (fileBytes - page.Offset) / size; float64(present) < s.saidPages() {
		return fmt.Errorf("it is a stack of %.0f images, but only %d are there; the file is truncated", s.saidPages(), max(present, 0))
	}
	for len(s.pages) < int(s.saidPages()) {
		page.Offset += size
		s.pages, s.Pages = append(s.pages, page), append(s.Pages, len(s.pages)+1)
	}
	return nil
}

// checkLength finds from the headers alone a file that is too short for its pixels.
func (s *series) checkLength(fileBytes int64) error {
	const bestCompression = 100_000 // Zstandard makes zeros about 30,000 times smaller
	form := s.pages[0].Form
	size := int64(form.Width) * int64(form.Height) * int64(form.Samples*form.Type().Size)
	pastTheEnd := func(p Page) bool { return p.Offset != 0 && p.Offset+size > fileBytes }
	if slices.ContainsFunc(s.pages, pastTheEnd) || s.Cells() > 64<<20 && s.Cells()/bestCompression > fileBytes {
		return fmt.Errorf("the file is truncated or damaged: its %d bytes cannot hold %s values", fileBytes, array.FormatShape(s.Shape))
	}
	return nil
}

// arrange gives the pages the axes of their description, if that fits them, and otherwise makes them one stack.
func (s *series) arrange() {
	layout := s.layout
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
			layout.Tags = append(layout.Tags, Text(TagDescription, strings.Replace(text, `"truncated": true`, `"truncated": false`, 1)))
		}
	}
	if !fits || !s.said.Whole {
		for axis := len(stack) - 1; axis >= 0; axis-- {
			if stack[axis] == 1 {
				stack, letters = slices.Delete(slices.Clone(stack), axis, axis+1), letters[:min(axis, len(letters))]+letters[min(axis+1, len(letters)):]
			}
		}
	}
	for _, length := range slices.Concat(stack, page) {
		s.Shape = append(s.Shape, int64(length))
	}
	// tifffile stores an array with channels last as many narrow pages, unless it is told better.
	s.lead, s.Axes, s.Guessed = len(stack), pageAxes(stack, letters)+axes, fits && s.said.Whole && letters == ""
}

// pageAxes names the axes along which a stack's pages run. Depth is Z if there is one, or else time, or else the last.
func pageAxes(shape []int, letters string) string {
	depth := len(shape) - 1
	if depth < 0 {
		return ""
	}
	rank := func(axis int) int {
		if len(letters) <= axis || shape[axis] == 1 {
			return min(shape[axis], 2)
		}
		return 3 + strings.IndexByte("TZ", letters[axis])
	}
	for axis := range slices.Backward(shape) {
		if rank(axis) > rank(depth) {
			depth = axis
		}
	}
	return strings.Repeat("F", depth) + "Z" + strings.Repeat("F", len(shape)-depth-1)
}
