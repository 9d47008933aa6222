package tiff

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Description is what ImageJ, OME (and so Micro-Manager) or tifffile says of a file's pages.
type Description struct {
	Scientific bool   // by ImageJ or OME, whose palettes are for display
	Shape      []int  // of the pages, slowest first; tifffile's goes on with the axes of one page
	Axes       string // a letter for each, such as T, Z and C, where known
	Whole      bool   // Shape is tifffile's
	Order      []int  // the page of each place in Shape, if they are stored out of order
	Unbroken   bool   // the pages follow the first in the file, even if they have no directories
	// Spacing is the size of a pixel in depth, down and across. ImageJ gives only the first here, and the others as resolution.
	Spacing [3]float64
	Unit    string
}

// describeAll reads the descriptions of the first page. The first that tells the axes counts, and another may add the unit.
func describeAll(texts []string) (d Description) {
	for _, text := range texts {
		other := describe(text)
		if d.Shape == nil && (other.Shape != nil || other.Scientific) {
			d, other = other, d
		}
		if d.Unit == "" {
			d.Spacing, d.Unit = other.Spacing, other.Unit
		}
	}
	return d
}

func describe(text string) Description {
	switch {
	case strings.HasPrefix(text, "ImageJ="):
		return describeImageJ(text)
	case strings.HasPrefix(text, "{"):
		var d struct {
			Shape     []int
			Axes      string
			Truncated bool
		}
		if json.Unmarshal([]byte(text), &d) == nil && len(d.Shape) > 0 && slices.Min(d.Shape) > 0 {
			return Description{Shape: d.Shape, Axes: d.Axes, Whole: true, Unbroken: d.Truncated}
		}
	case strings.Contains(text, "OME"):
		return describeOME(text)
	}
	return Description{}
}

func describeImageJ(text string) Description {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = value
	}
	count := func(key string) int {
		n, _ := strconv.ParseInt(fields[key], 10, 32)
		return max(int(n), 1)
	}
	d := Description{Scientific: true, Unbroken: true, Axes: "TZC", Shape: []int{count("frames"), count("slices"), count("channels")}}
	if images := count("images"); fields["images"] != "" && float64(d.Shape[0])*float64(d.Shape[1])*float64(d.Shape[2]) != float64(images) {
		d.Axes, d.Shape = "Z", []int{images}
	}
	if unit := strings.ReplaceAll(fields["unit"], `\u00B5`, "µ"); unit != "pixel" {
		d.Unit = unit
	}
	d.Spacing[0], _ = strconv.ParseFloat(fields["spacing"], 64)
	return d
}

type omePixels struct {
	DimensionOrder                              string  `xml:",attr"`
	SizeZ, SizeC, SizeT                         int     `xml:",attr"`
	PhysicalSizeX, PhysicalSizeY, PhysicalSizeZ float64 `xml:",attr"`
	PhysicalSizeXUnit                           string  `xml:",attr"`
	Channel                                     []struct {
		SamplesPerPixel int `xml:",attr"`
	}
	TiffData []struct {
		IFD, FirstZ, FirstC, FirstT int `xml:",attr"`
	}
}

func describeOME(text string) Description {
	var ome struct {
		XMLName xml.Name    `xml:"OME"`
		Pixels  []omePixels `xml:"Image>Pixels"`
	}
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "µ")))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if decoder.Decode(&ome) != nil {
		return Description{}
	}
	d := Description{Scientific: true}
	if len(ome.Pixels) == 0 {
		return d
	}
	p := ome.Pixels[0]
	if d.Spacing = [3]float64{p.PhysicalSizeZ, p.PhysicalSizeY, p.PhysicalSizeX}; p.PhysicalSizeX > 0 {
		if d.Unit = p.PhysicalSizeXUnit; d.Unit == "" {
			d.Unit = "µm"
		}
	}
	if len(p.Channel) > 0 {
		p.SizeC /= max(p.Channel[0].SamplesPerPixel, 1)
	}
	if len(p.DimensionOrder) == 5 && min(p.SizeZ, p.SizeC, p.SizeT) > 0 {
		sizes := map[byte]int{'Z': p.SizeZ, 'C': p.SizeC, 'T': p.SizeT}
		for _, axis := range slices.Backward([]byte(p.DimensionOrder[2:])) {
			d.Axes, d.Shape = d.Axes+string(axis), append(d.Shape, sizes[axis])
		}
		d.Order = p.order(d)
	}
	return d
}

// order follows a list with an entry for each page, as Micro-Manager writes them in the order of their taking.
func (p omePixels) order(d Description) []int {
	order := slices.Repeat([]int{-1}, len(p.TiffData))
	for _, entry := range p.TiffData {
		place := 0
		for i, axis := range []byte(d.Axes) {
			place = place*d.Shape[i] + map[byte]int{'Z': entry.FirstZ, 'C': entry.FirstC, 'T': entry.FirstT}[axis]
		}
		if place < 0 || place >= len(order) {
			return nil
		}
		order[place] = entry.IFD
	}
	for i, page := range slices.Sorted(slices.Values(order)) {
		if page != i {
			return nil
		}
	}
	if slices.IsSorted(order) {
		return nil
	}
	return order
}
