package tiff

import (
	"math"
	"strings"

	"example.com/cksvd/io/internal/number"
)

// The tags that are read or written by name.
const (
	tagWidth          = 256
	tagHeight         = 257
	tagBits           = 258
	tagCompression    = 259
	tagPhotometric    = 262
	TagDescription    = 270
	tagStripOffsets   = 273
	tagSamples        = 277
	tagRowsPerStrip   = 278
	tagStripBytes     = 279
	tagXResolution    = 282
	tagYResolution    = 283
	tagPlanar         = 284
	tagResolutionUnit = 296
	TagPalette        = 320
	TagExtraSamples   = 338
	tagSampleFormat   = 339
	TagNoData         = 42113 // GDAL's
)

// Carried lists the tags that stay true of a page whose values are changed.
var Carried = []uint16{
	271, 272, 315, 33432, // make, model, artist, copyright
	34675,                                    // colour profile
	33550, 33922, 34264, 34735, 34736, 34737, // GeoTIFF's place on the Earth
	42112, TagNoData, // GDAL's scales, offsets and names of bands
	50838, 50839, // ImageJ's display ranges, colours and labels
}

const (
	typeText     = 2
	typeShort    = 3
	typeLong     = 4
	typeRational = 5
	typeLong8    = 16
)

var typeBytes = map[uint16]int{1: 1, typeText: 1, typeShort: 2, typeLong: 4, typeRational: 8, 6: 1, 7: 1, 8: 2, 9: 4, 11: 4, 12: 8, typeLong8: 8}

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

func long(id uint16, value int) Tag { return Tag{id, typeLong, number.Bytes([]uint32{uint32(value)})} }

// Text is the value of a tag of text.
func (t Tag) Text() string { return strings.TrimRight(string(t.Data), "\x00") }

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
