package tiff

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/array"
)

// An image is some pages, with what a description says of them.
type image struct {
	pages []Page // in the order of shape
	shape []int  // slowest first
	axes  string // a letter for each; tifffile need not give them
	whole bool   // shape goes on with the axes of one page, as tifffile's does
	count int    // of alike images along the first axis, if above 1

	author        string // of the description
	saysMore      bool   // than is understood here
	foreign       bool   // the description is not true of a file that has just these pages, in their order
	linked        bool   // it names other files
	truncated     bool   // only the first page has a directory, and the others follow it
	spacing       [3]float64
	unit          string
	unitDown      string // ImageJ's sizes across and down are the resolution, which may have two units
	scale, offset float64
	files         []string // that the description lies in
}

// Authors of descriptions.
const (
	imageJ   = "ImageJ"
	ome      = "OME"
	tifffile = "tifffile"
)

var omeStart = regexp.MustCompile(`(?s)^\s*(<\?xml.*?)?<(\w+:)?OME[\s>]`)

// authorOf tells a description of the axes from free text.
func authorOf(t Tag) string {
	switch text := t.Text(); {
	case t.ID != TagDescription:
	case strings.HasPrefix(text, "ImageJ="), strings.HasPrefix(text, "SCIFIO="):
		return imageJ
	case omeStart.MatchString(text):
		return ome
	case strings.HasPrefix(text, "{") && strings.Contains(text, `"shape":`) && json.Valid([]byte(text)):
		return tifffile
	}
	return ""
}

func (tags Tags) descriptionBy(author string) string {
	if i := slices.IndexFunc(tags, func(t Tag) bool { return authorOf(t) == author }); i >= 0 {
		return tags[i].Text()
	}
	return ""
}

// describe reads what the first of some pages says of those that follow. It has no author if it says nothing.
func describe(tags Tags, pages []Page, fileBytes int64) (image, error) {
	if text := tags.descriptionBy(imageJ); text != "" {
		return describeImageJ(text, pages, fileBytes)
	}
	if text := tags.descriptionBy(tifffile); text != "" {
		return describeShaped(text)
	}
	if planes := tags.get(tagSTKPlanes).Data; len(planes) >= 24 {
		return describeSTK(planes, pages), nil
	}
	if info := tags.get(tagLSM).Data; len(info) >= 96 {
		return describeLSM(info), nil
	}
	return image{}, nil
}

func describeShaped(text string) (image, error) {
	var d struct {
		Shape     []int
		Axes      string
		Truncated bool
	}
	m, others := image{author: tifffile, whole: true}, map[string]any{}
	if json.Unmarshal([]byte(text), &d) != nil || len(d.Shape) == 0 || slices.Min(d.Shape) < 1 || d.Axes != "" && len(d.Axes) != len(d.Shape) {
		return m, fmt.Errorf("has an impossible shape or axes, %.80s", text)
	}
	_ = json.Unmarshal([]byte(text), &others) // as it did above
	m.shape, m.axes, m.truncated = d.Shape, strings.ReplaceAll(strings.ToUpper(d.Axes), "I", "Q"), d.Truncated
	m.spacing[0], _ = others["spacing"].(float64)
	m.unit, _ = others["unit"].(string)
	for key := range others {
		m.saysMore = m.saysMore || !slices.Contains([]string{"shape", "axes", "truncated", "spacing", "unit"}, key)
	}
	return m, nil
}

// imageJLevels are the lines that speak of stored values, and are untrue once a straight calibration is applied.
var imageJLevels = regexp.MustCompile(`(?m)^(cf|c0|c1|min|max)=.*\n?`)

var imageJKnown = strings.Fields("ImageJ SCIFIO images channels slices frames order hyperstack mode loop unit yunit zunit spacing min max")

func describeImageJ(text string, pages []Page, fileBytes int64) (image, error) {
	fields, m := map[string]string{}, image{author: imageJ}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if unescaped, err := strconv.Unquote(`"` + value + `"`); err == nil {
			value = unescaped
		}
		fields[key] = strings.ToValidUTF8(value, "µ")
	}
	number := func(key string) float64 {
		v, _ := strconv.ParseFloat(fields[key], 64)
		return v
	}
	count := func(key string) int { return int(min(max(number(key), 1), math.MaxInt32)) }
	if fields["cf"] == "0" && number("c1") != 0 && pages[0].Samples == 1 && pages[0].Bits >= 8 { // the function is a straight line
		m.scale, m.offset = number("c1"), number("c0")
	}
	for key := range fields {
		m.saysMore = m.saysMore || key != "" && !slices.Contains(imageJKnown, key) && (m.scale == 0 || !imageJLevels.MatchString(key+"="))
	}
	if m.unit = fields["unit"]; m.unit == "pixel" {
		m.unit = ""
	}
	m.unitDown, m.spacing[0] = fields["yunit"], array.Convert(math.Abs(number("spacing")), cmp.Or(fields["zunit"], m.unit), m.unit)
	sizes, images := map[rune]int{'T': count("frames"), 'Z': count("slices"), 'C': count("channels")}, count("images")
	present := len(pages)
	if m.truncated = present == 1 && pages[0].Offset != 0; m.truncated { // as it writes stacks over 4 GB
		present = int((fileBytes - pages[0].Offset) / pages[0].bytes())
	}
	switch others := sizes['T'] * sizes['Z']; {
	case sizes['C'] == pages[0].Samples && (present < others*sizes['C'] || images == others): // it counts the samples of a pixel
		sizes['C'] = 1
	case others == 1 && sizes['C'] == 1:
		sizes['Z'] = images
	case fields["images"] != "" && float64(others)*float64(sizes['C']) != float64(images):
		return m, fmt.Errorf("has %d images, but %d frames of %d slices and %d channels", images, sizes['T'], sizes['Z'], sizes['C'])
	}
	order := strings.ToUpper(fields["order"])
	if !isOrder(order) {
		order = "CZT"
	}
	for _, axis := range slices.Backward([]rune(order)) {
		m.axes, m.shape = m.axes+string(axis), append(m.shape, sizes[axis])
	}
	return m, nil
}

func isOrder(letters string) bool {
	return string(slices.Sorted(slices.Values([]byte(letters)))) == "CTZ"
}

// describeSTK reads MetaMorph's record of each plane: its distance in depth as a fraction, and two dates with their times.
func describeSTK(planes []byte, pages []Page) image {
	m := image{author: "MetaMorph", shape: []int{len(planes) / 24}, axes: "Z", truncated: len(pages) == 1, foreign: true}
	if binary.LittleEndian.Uint32(planes) == 0 {
		m.axes = "T"
		if len(planes) >= 48 && string(planes[8:16]) == string(planes[32:40]) {
			m.axes = "Q"
		}
	}
	return m
}

// describeLSM reads Zeiss's record of a scan of planes. Those of lines and points have no description here.
func describeLSM(info []byte) image {
	count := func(offset int) int {
		if size := int(binary.LittleEndian.Uint32(info[4:])); offset+4 > min(size, len(info)) {
			return 1
		}
		return max(int(int32(binary.LittleEndian.Uint32(info[offset:]))), 1)
	}
	m := image{author: "Zeiss", shape: []int{count(268), count(264), count(24), count(16)}, axes: "FFTZ", unit: "µm", foreign: true}
	if scan := binary.LittleEndian.Uint16(info[88:]); scan != 0 && scan != 3 && scan != 6 {
		return image{}
	}
	for axis := range m.spacing {
		m.spacing[axis] = 1e6 * math.Float64frombits(binary.LittleEndian.Uint64(info[56-8*axis:]))
	}
	return m
}
