package picture

import (
	"bytes"
	"encoding/binary"
	"io"

	"example.com/cksvd/io/array"
)

// The decoders pass over what is read here. Damaged metadata is no reason to lose a photograph, so it counts as absent.

const (
	exifPrefix     = "Exif\x00\x00"
	inchesPerMetre = 1 / 0.0254
)

// bytesAt has zeros where the file has ended.
func bytesAt(file io.ReaderAt, offset int64, n int) []byte {
	data := make([]byte, n)
	_, _ = file.ReadAt(data, offset)
	return data
}

func hasPrefix(file io.ReaderAt, offset int64, prefix string) bool {
	return bytes.Equal(bytesAt(file, offset, len(prefix)), []byte(prefix))
}

// readExif finds the orientation in an Exif block, which is laid out as a TIFF file without pixels.
func (h *Header) readExif(file io.ReaderAt, offset int64) {
	const tagOrientation, typeShort, entryBytes = 274, 3, 12
	if hasPrefix(file, offset, exifPrefix) {
		offset += int64(len(exifPrefix))
	}
	var order binary.ByteOrder = binary.LittleEndian
	if hasPrefix(file, offset, "M") {
		order = binary.BigEndian
	}
	offset += int64(order.Uint32(bytesAt(file, offset+4, 4)))
	entries := bytesAt(file, offset+2, entryBytes*int(order.Uint16(bytesAt(file, offset, 2))))
	for ; len(entries) > 0; entries = entries[entryBytes:] {
		switch {
		case order.Uint16(entries) != tagOrientation:
		case order.Uint16(entries[2:]) == typeShort:
			h.orientation = array.Orientation(order.Uint16(entries[8:]))
		default:
			h.orientation = array.Orientation(order.Uint32(entries[8:]))
		}
	}
}

func (h *Header) readJPEG(file io.ReaderAt) {
	const app0, app1, startOfScan = 0xe0, 0xe1, 0xda
	for offset := int64(2); ; {
		segment := bytesAt(file, offset, 16)
		switch {
		case segment[0] != 0xff || segment[1] == startOfScan:
			return
		case segment[1] == app0 && string(segment[4:9]) == "JFIF\x00":
			perMetre := map[byte]float64{1: inchesPerMetre, 2: 100}[segment[11]]
			h.PerMetre = [2]float64{perMetre * float64(binary.BigEndian.Uint16(segment[14:])), perMetre * float64(binary.BigEndian.Uint16(segment[12:]))}
		case segment[1] == app1 && string(segment[4:10]) == exifPrefix:
			h.readExif(file, offset+4)
		}
		offset += 2 + int64(binary.BigEndian.Uint16(segment[2:]))
	}
}

// readPNG reads the chunks before the pixels.
func (h *Header) readPNG(file io.ReaderAt) {
	const grayAlpha, colourAlpha = 4, 6
	for offset := int64(8); ; {
		chunk := bytesAt(file, offset, 18) // length, name, first bytes
		switch data := chunk[8:]; string(chunk[4:8]) {
		case "IDAT", "\x00\x00\x00\x00":
			return
		case "IHDR":
			if h.Alpha = data[9] == grayAlpha || data[9] == colourAlpha; data[9] == grayAlpha {
				h.Channels = 1
			}
		case "tRNS":
			h.Alpha = true
		case "acTL":
			h.animated = binary.BigEndian.Uint32(data) > 1
		case "eXIf":
			h.readExif(file, offset+8)
		case "pHYs":
			if data[8] == 1 {
				h.PerMetre = [2]float64{float64(binary.BigEndian.Uint32(data[4:])), float64(binary.BigEndian.Uint32(data))}
			}
		}
		offset += 12 + int64(binary.BigEndian.Uint32(chunk))
	}
}

func (h *Header) readWebP(file io.ReaderAt) {
	for offset := int64(12); ; {
		chunk := bytesAt(file, offset, 13) // name, length, first bytes
		switch string(chunk[:4]) {
		case "\x00\x00\x00\x00":
			return
		case "ANIM":
			h.animated = true
		case "ALPH":
			h.Alpha = true
		case "VP8L":
			h.Alpha = chunk[12]&0x10 != 0
		case "EXIF":
			h.readExif(file, offset+8)
		}
		length := int64(binary.LittleEndian.Uint32(chunk[4:]))
		offset += 8 + length + length%2
	}
}

// bmpDensity is where a BMP file has its pixels a metre, across and down.
const bmpDensity = 38

func (h *Header) readBMP(file io.ReaderAt) {
	head := bytesAt(file, 0, bmpDensity+8)
	h.Alpha = head[28] == 32 && head[14] > 40 // only the longer headers give the fourth byte a meaning
	h.PerMetre = [2]float64{float64(binary.LittleEndian.Uint32(head[bmpDensity+4:])), float64(binary.LittleEndian.Uint32(head[bmpDensity:]))}
}
