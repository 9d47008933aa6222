package tiff

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/number"
)

// The tags that are read or written by name.
const (
	tagSubfile        = 254
	tagWidth          = 256
	tagHeight         = 257
	tagBits           = 258
	tagCompression    = 259
	tagPhotometric    = 262
	TagDescription    = 270
	tagStripOffsets   = 273
	tagOrientation    = 274
	tagSamples        = 277
	tagRowsPerStrip   = 278
	tagStripBytes     = 279
	tagXResolution    = 282
	tagYResolution    = 283
	tagPlanar         = 284
	tagResolutionUnit = 296
	tagPredictor      = 317
	TagPalette        = 320
	TagExtraSamples   = 338
	tagSampleFormat   = 339
	tagSTKPlanes      = 33629 // MetaMorph's
	tagLSM            = 34412 // Zeiss's
	TagProfile        = 34675
	tagBands          = 42112 // GDAL's
	TagNoData         = 42113 // GDAL's
)

// Tags by what becomes of them. One of text is carried as well, and any other is named in a warning, since it may point into the file.
var (
	// ofStorage say how or when the pixels were stored, and an output has its own.
	ofStorage = []uint16{
		254, 255, 256, 257, 258, 259, 262, 263, 266, 273, 274, 277, 278, 279, 280, 281, 284, 292, 293, 297, 305, 306, 316, 317, 320,
		322, 323, 324, 325, 339, 340, 341, 347, 512, 513, 514, 515, 519, 520, 521, 529, 530, 531, 532, 32995, 32996, 32997, 32998, TagProfile, 50674,
	}
	// applied are understood, and carried as they are.
	applied  = []uint16{tagXResolution, tagYResolution, tagResolutionUnit, TagExtraSamples, TagNoData, TagDescription}
	onMap    = []uint16{33550, 33920, 33922, 34264, 34735, 34736, 34737, 50844} // GeoTIFF's, and a satellite's coefficients
	ofImageJ = []uint16{50838, 50839}                                           // display ranges, colours and labels
	// ofImage are the position, the colours' and inks' meaning, XMP, and a sensor's pattern.
	ofImage = []uint16{286, 287, 301, 318, 319, 332, 334, 700, 33421, 33422}
)

// Bands is the name of the Extra that speaks of each sample.
const Bands = "GDAL's scales and metadata"

const smaller = "the thumbnails or the pyramid"

var tagNames = map[uint16]string{
	269: "the name", 271: "the make", 272: "the model", 285: "the pages' names", 315: "the artist", 33432: "the copyright", 700: "the XMP data",
	330: smaller, 34665: "the Exif data", 34853: "the GPS data", tagBands: Bands, tagLSM: "Zeiss's metadata",
	33628: "MetaMorph's metadata", tagSTKPlanes: "MetaMorph's metadata", 33630: "MetaMorph's metadata", 33631: "MetaMorph's metadata",
	50838: "ImageJ's labels and colours", 50839: "ImageJ's labels and colours",
}

func (t Tag) name() string {
	if slices.Contains(onMap, t.ID) {
		return "the place on the Earth"
	}
	return cmp.Or(tagNames[t.ID], fmt.Sprint("the TIFF tag ", t.ID))
}

var carried = slices.Concat(applied, onMap, ofImageJ, ofImage)

// isCarried reports whether a tag stays true of a page whose values are changed. Micro-Manager's text promises an index in the file.
func (t Tag) isCarried() bool {
	const microManager = 51123
	return slices.Contains(carried, t.ID) || t.Type == typeText && t.ID != microManager && !slices.Contains(ofStorage, t.ID)
}

func (t Tag) isWanted() bool {
	return t.isCarried() || slices.Contains([]uint16{tagOrientation, tagPredictor, tagSTKPlanes, tagLSM, TagProfile}, t.ID)
}

const (
	typeText           = 2
	typeShort          = 3
	typeLong           = 4
	typeRational       = 5
	typeBytesOnly      = 7
	typeSignedRational = 10
	typeLong8          = 16
)

var typeBytes = map[uint16]int{
	1: 1, typeText: 1, typeShort: 2, typeLong: 4, typeRational: 8, 6: 1, typeBytesOnly: 1, 8: 2, 9: 4, typeSignedRational: 8, 11: 4, 12: 8, typeLong8: 8,
}

// numberBytes is the size of what a change of byte order reverses.
func (t Tag) numberBytes() int {
	if t.Type == typeRational || t.Type == typeSignedRational {
		return 4
	}
	return max(typeBytes[t.Type], 1)
}

// Tags are those of a page.
type Tags []Tag

// get gives the first with an ID, or one without data.
func (tags Tags) get(id uint16) Tag {
	if i := slices.IndexFunc(tags, func(t Tag) bool { return t.ID == id }); i >= 0 {
		return tags[i]
	}
	return Tag{}
}

func (tags Tags) has(ids ...uint16) bool {
	return slices.ContainsFunc(tags, func(t Tag) bool { return slices.Contains(ids, t.ID) })
}

func (tags Tags) without(ids ...uint16) Tags {
	return slices.DeleteFunc(slices.Clone(tags), func(t Tag) bool { return slices.Contains(ids, t.ID) })
}

// number is the first value of a tag of whole numbers or fractions, or else 0.
func (t Tag) number() float64 {
	var wide [8]byte
	copy(wide[:], t.Data[:min(len(t.Data), typeBytes[t.Type])])
	if t.Type == typeRational {
		return float64(binary.LittleEndian.Uint32(wide[:])) / float64(binary.LittleEndian.Uint32(wide[4:]))
	}
	return float64(binary.LittleEndian.Uint64(wide[:]))
}

// Tag is an entry of a page, with its numbers in little-endian order.
type Tag struct {
	ID   uint16 `json:"id"`
	Type uint16 `json:"type"`
	Data []byte `json:"data"`
}

// Text makes a tag of text.
func Text(id uint16, text string) Tag { return Tag{id, typeText, []byte(text + "\x00")} }

// Shorts makes a tag of 16-bit numbers.
func Shorts(id uint16, values ...uint16) Tag { return Tag{id, typeShort, number.Bytes(values)} }

// Bytes makes a tag of bytes.
func Bytes(id uint16, data []byte) Tag { return Tag{id, typeBytesOnly, data} }

func long(id uint16, value int) Tag { return Tag{id, typeLong, number.Bytes([]uint32{uint32(value)})} }

// Text is the value of a tag of text.
func (t Tag) Text() string {
	text, _, _ := strings.Cut(string(t.Data), "\x00")
	return text
}

// Resolution makes the tags for so many pixels in a unit, across and down.
func Resolution(x, y float64, unit int) []Tag {
	return []Tag{ratio(tagXResolution, x), ratio(tagYResolution, y), Shorts(tagResolutionUnit, uint16(unit))}
}

// ratio finds the simplest fraction that gives value in float32, the precision in which libtiff reads one.
func ratio(id uint16, value float64) Tag {
	top, bottom, lastTop, lastBottom := 1.0, 0.0, 0.0, 1.0
	for rest := min(max(value, 1.0/math.MaxUint32), math.MaxUint32); float32(top/bottom) != float32(value); {
		whole := math.Floor(rest)
		nextTop, nextBottom := whole*top+lastTop, whole*bottom+lastBottom
		if !(max(nextTop, nextBottom) <= math.MaxUint32) {
			break
		}
		top, bottom, lastTop, lastBottom, rest = nextTop, nextBottom, top, bottom, 1/(rest-whole)
	}
	return Tag{id, typeRational, number.Bytes([]uint32{uint32(top), uint32(bottom)})}
}
