package images

import (
	"bytes"
	"encoding/binary"
	"io"
)

// orientation is the Exif and TIFF tag by which cameras say how the stored
// pixels must be turned: 1 to 8. Any other value leaves them as they are.
type orientation uint32

func (o orientation) transposed() bool { return 5 <= o && o <= 8 }

// steps says where the stored pixel (x, y) lies in the upright picture: at origin + x·stepX + y·stepY.
func (o orientation) steps(width, height int) (origin, stepX, stepY int) {
	stepX, stepY = 1, width
	if o.transposed() {
		stepX, stepY = height, 1
	}
	if o == 2 || o == 3 || o == 7 || o == 8 {
		origin, stepX = origin+(width-1)*stepX, -stepX
	}
	if o == 3 || o == 4 || o == 6 || o == 7 {
		origin, stepY = origin+(height-1)*stepY, -stepY
	}
	return origin, stepX, stepY
}

const exifPrefix = "Exif\x00\x00"

// exifOrientation reads an Exif block, which is a TIFF file without pixels.
// Damaged metadata is no reason to lose a photograph, so it counts as absent.
func exifOrientation(file io.ReaderAt, offset, length int64) orientation {
	if hasPrefix(file, offset, exifPrefix) {
		offset += int64(len(exifPrefix))
	}
	exif, first, err := openTIFF(io.NewSectionReader(file, offset, length))
	if err != nil {
		return 0
	}
	tags, _, _ := exif.directory(first)
	return orientation(exif.number(tags[tagOrientation]))
}

func jpegOrientation(file io.ReaderAt) orientation {
	const app1, startOfScan = 0xe1, 0xda
	var segment [4]byte
	for offset := int64(2); ; {
		if _, err := file.ReadAt(segment[:], offset); err != nil || segment[0] != 0xff || segment[1] == startOfScan {
			return 0
		}
		length := int64(binary.BigEndian.Uint16(segment[2:]))
		if segment[1] == app1 && hasPrefix(file, offset+4, exifPrefix) {
			return exifOrientation(file, offset+4, length)
		}
		offset += 2 + length
	}
}

// pngMetadata reads the chunks before the pixels.
func pngMetadata(file io.ReaderAt) (o orientation, animated bool) {
	var chunk [12]byte // length, name, first word
	for offset := int64(8); ; {
		if _, err := file.ReadAt(chunk[:], offset); err != nil {
			return o, animated
		}
		length := int64(binary.BigEndian.Uint32(chunk[:]))
		switch string(chunk[4:8]) {
		case "IDAT":
			return o, animated
		case "acTL":
			animated = binary.BigEndian.Uint32(chunk[8:]) > 1
		case "eXIf":
			o = exifOrientation(file, offset+8, length)
		}
		offset += 12 + length
	}
}

func webpMetadata(file io.ReaderAt) (o orientation, animated bool) {
	var chunk [8]byte // name, length
	for offset := int64(12); ; {
		if _, err := file.ReadAt(chunk[:], offset); err != nil {
			return o, false
		}
		length := int64(binary.LittleEndian.Uint32(chunk[4:]))
		switch string(chunk[:4]) {
		case "ANIM":
			return o, true
		case "EXIF":
			o = exifOrientation(file, offset+8, length)
		}
		offset += 8 + length + length%2
	}
}

func hasPrefix(file io.ReaderAt, offset int64, prefix string) bool {
	head := make([]byte, len(prefix))
	_, err := file.ReadAt(head, offset)
	return err == nil && bytes.Equal(head, []byte(prefix))
}
