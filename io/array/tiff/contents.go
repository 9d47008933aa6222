package tiff

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"example.com/cksvd/io/array"
)

// contents is an open file with its directories listed.
type contents struct {
	*File
	name         string // by which its description knows it
	directories  []Page
	pages, masks []Page // of full size
	unlisted     error  // what ended the list early
}

// Describe gives each image in a file as an array, or the one whose number is chosen. Alike ones are the frames of one.
func Describe(path, chosen string) (arrays []*array.Array, err error) {
	c, err := list(path)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	images, misfit := c.describeImages()
	if c.unlisted != nil && (misfit != nil || len(images) != 1 || !images[0].truncated) { // after which anything may follow
		return nil, c.unlisted
	}
	if misfit != nil {
		images = c.addPlain(nil)
	}
	images = join(images)
	for _, m := range images {
		m.foreign = m.foreign || misfit != nil || len(images) > 1
		s, err := c.newSeries(m)
		if err != nil {
			return nil, err
		}
		if s.Misfit = misfit; len(images) == 1 && len(m.pages) == 1 {
			s.Pages = nil
		}
		arrays = append(arrays, s.Array)
	}
	if n, err := strconv.Atoi(chosen); err == nil { // any other name is meant for the HDF5 files among the inputs
		if n < 1 || n > len(arrays) {
			return nil, fmt.Errorf("it has no image %d, only %d that are not alike", n, len(arrays))
		}
		return arrays[n-1 : n], nil
	}
	return arrays, nil
}

func list(path string) (*contents, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	c := &contents{File: file, name: filepath.Base(path)}
	var last Page
	for more := true; more && err == nil; more, c.unlisted = file.Next() {
		page := file.Page()
		if page.index, page.number = len(c.directories), len(c.pages); page.isReduced {
			c.directories = append(c.directories, page)
			continue
		}
		if err = page.Check(); err == nil && page.compression != last.compression {
			err = page.checkPredictor(file.Tags(page))
		}
		if page.Photometric == Palette {
			if page.palette = file.Palette(page.Bits); slices.Equal(page.palette, last.palette) {
				page.palette = last.palette
			}
		}
		if c.directories, last = append(c.directories, page), page; page.isMask {
			c.masks = append(c.masks, page)
		} else {
			c.pages = append(c.pages, page)
		}
	}
	if err == nil && c.pages == nil {
		err = errors.New("it holds no full-size page")
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return c, nil
}

// checkPredictor refuses differences under a compression that has none: some readers add them up, and others do not.
func (p Page) checkPredictor(tags Tags) error {
	const none, packBits = 1, 32773
	if (p.compression == none || p.compression == packBits) && tags.get(tagPredictor).number() > 1 {
		return errors.New("it has a predictor without LZW, Deflate or the like, and readers differ on what that means; save it without one")
	}
	return nil
}

// describeImages squares the file's descriptions with its pages.
func (c *contents) describeImages() (images []image, err error) {
	author := ome
	if text := c.Tags(c.pages[0]).descriptionBy(ome); text != "" {
		images, err = c.describeOME(text)
	}
	if images == nil && err == nil {
		images, author, err = c.describeInTurn()
	}
	for _, m := range images {
		if err == nil && slices.ContainsFunc(m.pages, func(p Page) bool { return p.Form != m.pages[0].Form }) {
			err = errors.New("puts pages of different sizes or types in one image")
		}
	}
	all := c.addPlain(images)
	for _, plain := range all[len(images):] { // others may be a label, or a preview
		if err == nil && slices.ContainsFunc(images, func(m image) bool { return m.pages[0].Form == plain.pages[0].Form && !m.isLoose() }) {
			err = fmt.Errorf("leaves out page %d of %d", plain.pages[0].number+1, len(c.pages))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s's description of it %w", author, err)
	}
	return all, nil
}

// describeInTurn lets each description claim the pages that follow it.
func (c *contents) describeInTurn() (images []image, author string, err error) {
	for rest := c.pages; len(rest) > 0; {
		m, err := describe(c.Tags(rest[0]), rest, c.size)
		if m.author == "" {
			break
		}
		if author = m.author; err == nil {
			rest, err = m.claim(rest, c.size)
		}
		if err != nil {
			return nil, author, err
		}
		images = append(images, m)
	}
	return images, author, nil
}

// claim takes as many pages as the shape has, and returns the others.
func (m *image) claim(pages []Page, fileBytes int64) ([]Page, error) {
	first, lead := pages[0], len(m.shape)
	if m.whole {
		sides, _ := first.sides()
		if len(m.shape) == 1 { // a signal is one row
			if m.shape = []int{1, m.shape[0]}; m.axes != "" {
				m.axes = "F" + m.axes
			}
		}
		places := locate(m.shape, sides)
		if places == nil {
			return nil, fmt.Errorf("has the shape %s, but its pages are %s", array.FormatShape(m.shape), array.FormatShape(sides))
		}
		lead = places[0]
	}
	count := 1.0
	for _, n := range m.shape[:lead] {
		count *= float64(n)
	}
	present := int64(len(pages))
	if m.truncated = m.truncated && count > 1; m.truncated && first.Offset == 0 {
		return nil, fmt.Errorf("has one directory for %.0f pages that are compressed, so save it uncompressed", count)
	} else if m.truncated {
		present = max(fileBytes-first.Offset, 0) / first.bytes()
	}
	if float64(present) < count {
		return nil, fmt.Errorf("tells of a stack of %.0f images, but only %d are there; the file is truncated", count, present)
	}
	if !m.truncated {
		m.pages = slices.Clip(pages[:int(count)])
		return pages[int(count):], nil
	}
	for page := first; len(m.pages) < int(count); page.Offset += first.bytes() {
		m.pages = append(m.pages, page)
	}
	return pages[1:], nil
}

// locate finds the axes of a page among the last of a shape, which may have more of length 1. It gives nil if they are not there.
func locate(shape, sides []int) []int {
	places, axis := make([]int, len(sides)), len(shape)-1
	for i, side := range slices.Backward(sides) {
		for axis > i && shape[axis] == 1 && side != 1 {
			axis--
		}
		if axis < 0 || shape[axis] != side {
			return nil
		}
		places[i], axis = axis, axis-1
	}
	return places
}

// addPlain adds an image for each page that none has.
func (c *contents) addPlain(images []image) []image {
	taken := make([]bool, len(c.directories))
	for _, m := range images {
		for _, page := range m.pages {
			taken[page.index] = true
		}
	}
	for _, page := range c.pages {
		if !taken[page.index] {
			images = append(images, image{pages: []Page{page}})
		}
	}
	return images
}

// isLoose is true of a page that was written by itself, as by a loop over the slices of a stack.
func (m *image) isLoose() bool { return len(m.pages) == 1 && m.author != ome }

// join makes alike loose pages a stack, along an axis that has no name, and other alike images the frames of one.
func join(images []image) (joined []image) {
	places := map[any]int{}
	for _, m := range images {
		var key any = fmt.Sprint(m.pages[0].Form, m.shape, m.axes, m.spacing, m.unit, m.scale, m.offset)
		if m.isLoose() {
			key = [3]any{m.pages[0].Form, m.scale, m.offset}
		}
		if at, known := places[key]; known {
			joined[at].pages, joined[at].count = append(joined[at].pages, m.pages...), joined[at].count+1
		} else {
			m.count, places[key] = 1, len(joined)
			joined = append(joined, m)
		}
	}
	for i := range joined {
		switch m := &joined[i]; {
		case m.count == 1:
		case m.count == len(m.pages) && m.author != ome:
			m.shape, m.axes, m.whole, m.foreign, m.count = []int{m.count}, "Q", false, m.author != "", 1
		default:
			if m.shape = append([]int{m.count}, m.shape...); m.axes != "" {
				m.axes = "F" + m.axes
			}
		}
	}
	return joined
}
