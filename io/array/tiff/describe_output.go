package tiff

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
)

var (
	omeName     = regexp.MustCompile(`(?i)\.ome\.\w+$`)
	omeAxes     = regexp.MustCompile(`^F?[TZC]*$`)
	imageJAxes  = regexp.MustCompile(`^T?Z?C?$`)
	omeTypes    = map[string]string{"float32": "float", "float64": "double", "int8": "int8", "int16": "int16", "int32": "int32", "uint8": "uint8", "uint16": "uint16", "uint32": "uint32"}
	imageJTypes = []string{"uint8", "uint16", "int16", "float32"}
)

// IsOMEName reports whether a file's name promises OME's description.
func IsOMEName(name string) bool { return omeName.MatchString(name) }

// Describe gives a file of this name a description of its own: OME's if the name asks for that, ImageJ's if it has a depth
// to measure, and otherwise tifffile's, which holds any axes. Look has their letters.
func (s *Stack) Describe(name string, shape []int64, look array.Look, guessed bool) {
	t := s.Type
	t.BigEndian = false
	_, page := Form{Samples: s.Samples, Planar: s.Planar}.sides()
	sizes, squeezed := map[rune]int64{'F': 1, 'T': 1, 'Z': 1, 'C': 1}, ""
	for axis, letter := range look.Axes {
		if shape[axis] > 1 {
			sizes[letter], squeezed = shape[axis], squeezed+string(letter)
		}
	}
	lead, plain := strings.CutSuffix(squeezed, page)
	if !plain && s.Samples > 1 {
		lead, plain = strings.CutSuffix(squeezed, strings.Replace(page, "S", "C", 1))
		sizes['C'] = 1
	}
	plain = plain && !s.Masked
	unit, size := look.Unit, look.Spacing
	if array.Metres(unit) > 0 {
		unit = "µm"
		for axis := range size {
			size[axis] = array.Convert(size[axis], look.Unit, unit)
		}
	}
	var text string
	perUnit, code := 1e4, Centimetre
	switch {
	case plain && IsOMEName(name) && omeAxes.MatchString(lead) && omeTypes[t.String()] != "":
		text = s.describeAsOME(strings.TrimPrefix(lead, "F"), sizes, omeTypes[t.String()], size, unit)
	case plain && size[0] > 0 && squeezed == look.Axes && imageJAxes.MatchString(lead) && s.Samples == 1 && slices.Contains(imageJTypes, t.String()):
		text = fmt.Sprintf("ImageJ=1.11a\nimages=%d\nchannels=%d\nslices=%d\nframes=%d\nhyperstack=true\nmode=grayscale\nunit=%s\nspacing=%.12g\n",
			s.Pages, sizes['C'], sizes['Z'], sizes['T'], strings.Replace(unit, "µm", "um", 1), size[0])
		perUnit, code = 1, NoUnit
	default:
		description := map[string]any{"shape": shape}
		if !guessed {
			if description["axes"] = look.Axes; (look.RGB || look.Alpha) && s.Samples > 1 && !strings.Contains(look.Axes, "S") {
				description["axes"] = strings.Replace(look.Axes, "C", "S", 1)
			}
		}
		if size[0] > 0 || unit != "" && unit != "µm" {
			description["spacing"], description["unit"] = size[0], strings.Replace(unit, "µm", "um", 1)
		}
		compact, _ := json.Marshal(description)               // of numbers that are finite
		text = strings.ReplaceAll(string(compact), ":", ": ") // tifffile knows its description by the space
	}
	if unit != "µm" {
		perUnit, code = 1, NoUnit
	}
	if size[1] > 0 && size[2] > 0 {
		s.Tags = append(s.Tags.without(tagXResolution, tagYResolution, tagResolutionUnit), Resolution(perUnit/size[2], perUnit/size[1], code)...)
	}
	s.Tags = slices.Insert(s.Tags, 0, Text(TagDescription, text))
}

// describeAsOME makes each frame an image.
func (s *Stack) describeAsOME(axes string, sizes map[rune]int64, pixelType string, spacing [3]float64, unit string) string {
	var physical, order string
	for axis, size := range spacing {
		if size > 0 && unit == "µm" { // which is OME's default
			physical += fmt.Sprintf(` PhysicalSize%c="%.12g"`, "ZYX"[axis], size)
		}
	}
	for _, axis := range "TZC" + axes {
		order = string(axis) + strings.ReplaceAll(order, string(axis), "")
	}
	var text strings.Builder
	text.WriteString(`<?xml version="1.0" encoding="UTF-8"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">`)
	for i := range sizes['F'] {
		fmt.Fprintf(&text, `<Image ID="Image:%d"><Pixels ID="Pixels:%[1]d" DimensionOrder="XY%s" Type="%s" SizeX="%d" SizeY="%d" SizeZ="%d" SizeC="%d" SizeT="%d" Interleaved="%t"%s>`,
			i, order, pixelType, s.Width, s.Height, sizes['Z'], sizes['C']*int64(s.Samples), sizes['T'], s.Samples > 1 && !s.Planar, physical)
		for channel := range sizes['C'] {
			fmt.Fprintf(&text, `<Channel ID="Channel:%d:%d" SamplesPerPixel="%d"/>`, i, channel, s.Samples)
		}
		planes := int64(s.Pages) / sizes['F']
		fmt.Fprintf(&text, `<TiffData IFD="%d" PlaneCount="%d"/></Pixels></Image>`, i*planes, planes)
	}
	return text.String() + "</OME>"
}
