package tiff

import (
	"cmp"
	"html"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
)

// Layout is what a TIFF output takes over from a TIFF input.
type Layout struct {
	Name        string       `json:"name"` // by which OME's description refers to the file
	Page        [3]int       `json:"page"` // rows, columns, samples
	Planar      bool         `json:"planar,omitempty"`
	BigEndian   bool         `json:"big_endian,omitempty"`
	Photometric int          `json:"photometric"`
	Order       []int        `json:"order,omitempty"` // where each page of Shape lies in the file, if not in order
	Tags        Tags         `json:"tags,omitempty"`
	Later       map[int]Tags `json:"later,omitempty"` // those that pages after the first have of their own
	// Undescribed says that the output needs a description of its own.
	Undescribed bool `json:"undescribed,omitempty"`
	// Linked says that the description names other files, which are those of the input unless the output has its name.
	Linked bool `json:"linked,omitempty"`
}

// Described is the format of the Extras that a TIFF output holds only with its input's description.
const Described = "described tiff"

// maxLaterBytes bounds the tags of later pages, since ordered shards record a layout many times.
const maxLaterBytes = 1 << 20

// newLayout also lists, as the array's Extras, what the tags say beyond its Look.
func (c *contents) newLayout(s *series, m image, first Tags) *Layout {
	page := s.pages[0]
	l := &Layout{
		Name: c.name, Page: [3]int{page.Height, page.Width, s.samples}, Planar: page.Planar, BigEndian: c.BigEndian(),
		Photometric: page.Photometric, Later: map[int]Tags{}, Linked: m.linked,
	}
	inFile := slices.SortedStableFunc(slices.Values(s.pages), func(a, b Page) int { return cmp.Compare(a.index, b.index) })
	// OME counts directories, of which an output has only these.
	foreign := m.foreign || m.author == ome && inFile[len(inFile)-1].index != len(inFile)-1 || m.author != "" && (s.Mask != nil || s.samples != page.Samples || s.turning().Transposed())
	if foreign = foreign || m.linked && c.name != filepath.Base(c.path); m.author == ome && !foreign && !slices.IsSorted(s.Pages) {
		for _, p := range s.pages {
			l.Order = append(l.Order, p.index)
		}
	} else {
		inFile = s.pages
	}
	l.Tags = s.carry(first, m)
	if l.Order != nil {
		l.Tags = s.carry(c.Tags(inFile[0]), m)
	}
	size := 0
	for i := 1; i < len(inFile) && size <= maxLaterBytes; i++ {
		if inFile[i].index == inFile[i-1].index {
			continue
		}
		tags := slices.DeleteFunc(s.carry(c.Tags(inFile[i]), m), func(t Tag) bool {
			return slices.Contains(onEveryPage, t.ID) && slices.Equal(t.Data, l.Tags.get(t.ID).Data)
		})
		if s.Palette != nil && !slices.Equal(inFile[i].palette, s.Palette) {
			tags = append(tags, Shorts(TagPalette, inFile[i].palette...))
		}
		for _, t := range tags {
			l.Later[i], size = tags, size+len(t.Data)+32
		}
	}
	if size > maxLaterBytes {
		l.Later, foreign = nil, foreign || m.count > 1 && m.author != ome
		s.Note("the tags of later pages")
	}
	if s.turning().Transposed() {
		l.Page[0], l.Page[1] = l.Page[1], l.Page[0]
	}
	switch {
	case s.RGB:
		l.Photometric = RGB
	case page.lookup != nil || page.palette != nil:
		l.Photometric = BlackIsZero
	}
	if len(c.directories) > len(c.pages)+len(c.masks) {
		s.note(array.Extra{Name: smaller})
	}
	if m.saysMore {
		s.note(restOf(m.author))
	}
	if foreign || m.author == "" && slices.ContainsFunc(first, func(t Tag) bool { return authorOf(t) != "" }) {
		return l.Undescribe()
	}
	return l
}

// carry gives the tags of a page that an output has too, and notes what they and the others say.
func (s *series) carry(tags Tags, m image) (kept Tags) {
	for _, t := range tags {
		extra, author := array.Extra{Name: t.name(), Format: "tiff"}, authorOf(t)
		switch {
		case t.ID == tagOrientation && tags.has(onMap...):
			extra.Name = "the orientation"
		case slices.Contains(ofStorage, t.ID), t.ID == TagNoData && s.pages[0].lookup != nil, t.isCarried() && (t.Data == nil || t.Type == typeText && t.Text() == ""):
			continue
		case !t.isCarried():
			extra.Format = ""
		case author != "":
			extra = restOf(author)
			text := strings.Replace(t.Text(), `"truncated": true`, `"truncated": false`, 1)
			if m.scale != 0 {
				text = imageJLevels.ReplaceAllString(text, "")
			}
			if t = Text(t.ID, text); !m.saysMore && author == m.author {
				extra.Name = ""
			}
		case t.ID == TagDescription:
			extra.Name = "the description"
		case slices.Contains(ofImageJ, t.ID):
			extra.Format = Described
		case slices.Contains(applied, t.ID):
			if extra.Name = ""; s.turning().Transposed() && (t.ID == tagXResolution || t.ID == tagYResolution) {
				t.ID = tagXResolution + tagYResolution - t.ID
			}
		}
		if extra.Format != "" {
			kept = append(kept, t)
		}
		s.note(extra)
	}
	if s.Alpha && !kept.has(TagExtraSamples) {
		kept = append(kept, Shorts(TagExtraSamples, UnassociatedAlpha))
	}
	return kept
}

func restOf(author string) array.Extra {
	return array.Extra{Name: "the rest of " + author + "'s description", Format: Described}
}

func (s *series) note(extra array.Extra) {
	if extra.Name != "" && !slices.ContainsFunc(s.Extras, func(e array.Extra) bool { return e.Name == extra.Name }) {
		s.Extras = append(s.Extras, extra)
	}
}

// Undescribe gives a copy without the description of the axes, and what goes with that.
func (l Layout) Undescribe() *Layout {
	if l.Undescribed, l.Linked = true, false; l.Order != nil {
		l.Order, l.Later = nil, nil
	}
	others := func(tags Tags) Tags {
		return slices.DeleteFunc(tags.without(ofImageJ...), func(t Tag) bool { return authorOf(t) != "" })
	}
	l.Tags, l.Later = others(l.Tags), maps.Clone(l.Later)
	for page, tags := range l.Later {
		l.Later[page] = others(tags)
	}
	return &l
}

// Place gives the tags that stay true whatever a pixel's samples become.
func (l Layout) Place() Tags {
	return l.Undescribe().Tags.without(TagExtraSamples, tagBands, TagNoData)
}

// omeType finds what OME's description says of the samples' type.
var omeType = regexp.MustCompile(`\s(Pixel)?Type="u?int\d+"|\sSignificantBits="\d+"`)

// OfFloats gives the layout of a file in which whole numbers have become float32.
func (l Layout) OfFloats() *Layout {
	l.Tags, l.Later = slices.Clone(l.Tags), maps.Clone(l.Later)
	for i, t := range l.Tags {
		if authorOf(t) == ome {
			l.Tags[i] = Text(t.ID, omeType.ReplaceAllStringFunc(t.Text(), func(attribute string) string {
				if name, _, _ := strings.Cut(attribute, "="); strings.HasSuffix(name, "Type") {
					return name + `="float"`
				}
				return ""
			}))
		}
	}
	for page, tags := range l.Later {
		l.Later[page] = tags.without(TagPalette)
	}
	return &l
}

// Renamed gives the layout of a file of this name.
func (l Layout) Renamed(name string) *Layout {
	if l.Linked && name != l.Name {
		return l.Undescribe()
	}
	l.Tags = slices.Clone(l.Tags)
	for i, t := range l.Tags {
		if attribute := func(file string) string { return `FileName="` + html.EscapeString(file) + `"` }; authorOf(t) == ome {
			l.Tags[i] = Text(t.ID, strings.ReplaceAll(t.Text(), attribute(l.Name), attribute(name)))
		}
	}
	return &l
}
