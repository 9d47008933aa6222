package tiff

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
)

type omeFile struct {
	UUID       string `xml:",attr"`
	BinaryOnly struct {
		MetadataFile string `xml:",attr"`
	}
	Image []struct {
		Pixels        omePixels
		AnnotationRef []omeID
	}
	Annotations []struct {
		omeID
		Modulo struct {
			Along []omeModulo `xml:",any"`
		} `xml:"Value>Modulo"`
	} `xml:"StructuredAnnotations>XMLAnnotation"`
}

type omeID struct {
	ID string `xml:",attr"`
}

// omeModulo is a further axis, such as angle or lifetime, that is folded into Z, C or T.
type omeModulo struct {
	XMLName          xml.Name
	Start, End, Step float64 `xml:",attr"`
	Label            []string
}

type omePixels struct {
	DimensionOrder                                          string  `xml:",attr"`
	SizeX, SizeY, SizeZ, SizeC, SizeT                       int     `xml:",attr"`
	PhysicalSizeX, PhysicalSizeY, PhysicalSizeZ             float64 `xml:",attr"`
	PhysicalSizeXUnit, PhysicalSizeYUnit, PhysicalSizeZUnit string  `xml:",attr"`
	TiffData                                                []omeRun
}

// omeRun puts planes into successive directories of a file.
type omeRun struct {
	IFD, PlaneCount, NumPlanes *int `xml:",attr"`
	FirstZ, FirstC, FirstT     int  `xml:",attr"`
	UUID                       struct {
		FileName string `xml:",attr"`
		Text     string `xml:",chardata"`
	}
}

func parseOME(text string) (d omeFile, err error) {
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "µ")))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if err := decoder.Decode(&d); err != nil {
		return d, fmt.Errorf("is damaged (%w)", err)
	}
	return d, nil
}

// readCompanion gives the description that lies in a file of XML, or in another TIFF file.
func readCompanion(path string) (omeFile, error) {
	if err := array.CheckRegular(path); err != nil {
		return omeFile{}, fmt.Errorf("lies in %s: %w", path, err)
	}
	if file, err := Open(path); err == nil {
		defer file.Close()
		return parseOME(file.Tags(file.Page()).descriptionBy(ome))
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return omeFile{}, fmt.Errorf("cannot be read: %w", err)
	}
	return parseOME(string(text))
}

// ownName is the name by which a description knows this file, which may have been renamed.
func (d omeFile) ownName(name, uuid string) string {
	uuids := map[string]string{}
	for _, m := range d.Image {
		for _, run := range m.Pixels.TiffData {
			uuids[cmp.Or(run.UUID.FileName, run.UUID.Text)] = run.UUID.Text
		}
	}
	delete(uuids, "")
	for _, other := range slices.Sorted(maps.Keys(uuids)) {
		if _, named := uuids[name]; !named && (len(uuids) == 1 || uuid != "" && uuids[other] == uuid) {
			return other
		}
	}
	return name
}

// describeOME gives the parts of images that lie in this file.
func (c *contents) describeOME(text string) (images []image, err error) {
	d, err := parseOME(text)
	uuid, common := d.UUID, image{author: ome, saysMore: true}
	if other := d.BinaryOnly.MetadataFile; other != "" {
		common.foreign, common.files = true, []string{filepath.Join(filepath.Dir(c.path), filepath.Base(other))}
		if d, err = readCompanion(common.files[0]); err != nil && len(c.pages) == 1 { // which can be taken in only one way
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	c.name = d.ownName(c.name, uuid)
	next := 0 // the directory, for images that name none
	for _, described := range d.Image {
		m, p := common, described.Pixels
		if p.TiffData == nil && next < len(c.directories) {
			p.TiffData = []omeRun{{IFD: new(next), PlaneCount: new(p.SizeT * p.SizeZ * max(p.SizeC/max(c.directories[next].Samples, 1), 1))}}
		}
		if err := c.place(&m, p); err != nil {
			return nil, err
		}
		if common.linked = m.linked; m.pages == nil {
			continue
		}
		m.unit = cmp.Or(p.PhysicalSizeXUnit, "µm")
		m.spacing = [3]float64{array.Convert(p.PhysicalSizeZ, cmp.Or(p.PhysicalSizeZUnit, "µm"), m.unit), array.Convert(p.PhysicalSizeY, cmp.Or(p.PhysicalSizeYUnit, "µm"), m.unit), p.PhysicalSizeX}
		for _, note := range d.Annotations {
			for _, folded := range note.Modulo.Along {
				if slices.Contains(described.AnnotationRef, note.omeID) {
					err = cmp.Or(err, m.unfold(folded))
				}
			}
		}
		images, next = append(images, m), next+len(m.pages)
	}
	for i := range images {
		images[i].linked = common.linked
	}
	return images, err
}

// place finds the planes of an image that lie in this file. They must fill a box of its axes.
func (c *contents) place(m *image, p omePixels) error {
	order := strings.TrimPrefix(p.DimensionOrder, "XY")
	if !isOrder(order) || min(p.SizeZ, p.SizeC, p.SizeT) < 1 || array.CheckShape([]int{p.SizeZ, p.SizeC, p.SizeT}) != nil {
		return fmt.Errorf("has an impossible order %q or size", p.DimensionOrder)
	}
	var sizes [3]int // in the order of the axes, fastest first
	planes, elsewhere := map[int]Page{}, false
	for _, run := range p.TiffData {
		if file := cmp.Or(run.UUID.FileName, run.UUID.Text); file != "" && file != c.name {
			elsewhere = true
			continue
		}
		first, count := 0, len(c.directories)
		if run.IFD != nil {
			first, count = *run.IFD, 1
		}
		if count = *cmp.Or(run.PlaneCount, run.NumPlanes, &count); first < 0 || first >= len(c.directories) || count > len(c.directories)-first {
			return fmt.Errorf("tells of %d pages, but only %d are there; the file is truncated", first+count, len(c.directories))
		}
		plane := 0
		for i, axis := range slices.Backward([]rune(order)) {
			sizes[i] = map[rune]int{'Z': p.SizeZ, 'C': max(p.SizeC/max(c.directories[first].Samples, 1), 1), 'T': p.SizeT}[axis]
			plane = plane*sizes[i] + map[rune]int{'Z': run.FirstZ, 'C': run.FirstC, 'T': run.FirstT}[axis]
		}
		for i := 0; i < count && plane >= 0 && plane+i < sizes[0]*sizes[1]*sizes[2]; i++ {
			planes[plane+i] = c.directories[first+i]
		}
	}
	if m.linked = m.linked || elsewhere; len(planes) == 0 {
		return nil
	}
	places := [3]map[int]bool{{}, {}, {}}
	for _, plane := range slices.Sorted(maps.Keys(planes)) {
		page := planes[plane]
		if m.pages = append(m.pages, page); page.Width != p.SizeX || page.Height != p.SizeY || page.isReduced || page.isMask {
			return fmt.Errorf("has planes of %d × %d, but page %d is none such", p.SizeX, p.SizeY, page.index+1)
		}
		for i, size := range sizes {
			places[i][plane%size], plane = true, plane/size
		}
	}
	m.shape, m.axes = []int{len(places[2]), len(places[1]), len(places[0])}, string([]byte{order[2], order[1], order[0]})
	if len(planes) != m.shape[0]*m.shape[1]*m.shape[2] || !elsewhere && len(planes) != sizes[0]*sizes[1]*sizes[2] {
		return fmt.Errorf("has %d x %d x %d planes (%s), but places %d of them in this file", sizes[2], sizes[1], sizes[0], m.axes, len(planes))
	}
	return nil
}

// unfold gives a folded axis its own place, after the one that it was folded into.
func (m *image) unfold(folded omeModulo) error {
	axis := strings.Index(m.axes, strings.TrimPrefix(folded.XMLName.Local, "ModuloAlong"))
	n := cmp.Or(len(folded.Label), int((folded.End-folded.Start)/cmp.Or(folded.Step, 1)+1.5))
	switch {
	case axis < 0 || m.shape[axis] == 1:
	case n < 1 || m.shape[axis]%n != 0:
		return errors.New("folds an axis into another that cannot hold it")
	default:
		m.shape[axis] /= n
		m.shape, m.axes = slices.Insert(m.shape, axis+1, n), m.axes[:axis+1]+"F"+m.axes[axis+1:]
	}
	return nil
}
