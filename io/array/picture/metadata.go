package picture

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"

	"example.com/cksvd/io/array"
)

// The decoders pass over what is read here. Damaged metadata is no reason to lose a photograph, so it counts as absent.

const (
	exifPrefix      = "Exif\x00\x00"
	profilePrefix   = "ICC_PROFILE\x00"
	maxProfileBytes = 255 * profilePart // as a JPEG holds
	profilePart     = 65519
	inchesPerMetre  = 1 / 0.0254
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

// note names what no output keeps.
func (h *Header) note(name string) {
	if !slices.ContainsFunc(h.Extras, func(e array.Extra) bool { return e.Name == name && e.Format == "" }) {
		h.Extras = append(h.Extras, array.Extra{Name: name})
	}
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
			h.note("the Exif data")
		case order.Uint16(entries[2:]) == typeShort:
			h.orientation = array.Orientation(order.Uint16(entries[8:]))
		default:
			h.orientation = array.Orientation(order.Uint32(entries[8:]))
		}
	}
}

func (h *Header) readJPEG(file io.ReaderAt) {
	const app0, app1, app2, adobe, app15, comment, startOfScan = 0xe0, 0xe1, 0xe2, 0xee, 0xef, 0xfe, 0xda
	h.lossy = true
	for offset := int64(2); ; {
		segment := bytesAt(file, offset, 18)
		length := int(binary.BigEndian.Uint16(segment[2:]))
		switch {
		case segment[0] != 0xff || segment[1] == startOfScan:
			return
		case segment[1] == app0 && string(segment[4:9]) == "JFIF\x00":
			perMetre := map[byte]float64{1: inchesPerMetre, 2: 100}[segment[11]]
			h.PerMetre = [2]float64{perMetre * float64(binary.BigEndian.Uint16(segment[14:])), perMetre * float64(binary.BigEndian.Uint16(segment[12:]))}
		case segment[1] == app1 && string(segment[4:10]) == exifPrefix:
			h.readExif(file, offset+4)
		case segment[1] == app2 && string(segment[4:16]) == profilePrefix && length > 16 && len(h.Profile) < maxProfileBytes:
			h.Profile = append(h.Profile, bytesAt(file, offset+18, length-16)...)
		case segment[1] == comment:
			h.note("the comment")
		case app0 < segment[1] && segment[1] <= app15 && segment[1] != adobe:
			h.note("the XMP, IPTC or camera's data")
		}
		offset += 2 + int64(length)
	}
}

// pngExtras names the chunks that stay true of a picture whose values are changed. That it is sRGB goes without saying.
var pngExtras = map[string]string{
	"gAMA": "the gamma", "cHRM": "the chromaticities", "cICP": "the colour space", "sRGB": "",
	"tEXt": "the text", "zTXt": "the text", "iTXt": "the text", "oFFs": "the position", "sCAL": "the scale",
}

func (h *Header) readPNG(file io.ReaderAt) {
	const grayAlpha, colourAlpha, mostBytes = 4, 6, 64 << 10
	for offset := int64(8); ; {
		chunk := bytesAt(file, offset, 18) // length, name, first bytes
		length := int64(binary.BigEndian.Uint32(chunk))
		switch data, kind := chunk[8:], string(chunk[4:8]); kind {
		case "IEND", "\x00\x00\x00\x00":
			return
		case "IDAT", "PLTE", "tIME", "bKGD", "sBIT", "hIST", "sPLT", "fcTL":
		case "iCCP":
			_, packed, _ := strings.Cut(string(bytesAt(file, offset+8, int(min(length, maxProfileBytes)))), "\x00\x00")
			if unpacker, err := zlib.NewReader(strings.NewReader(packed)); err == nil {
				if h.Profile, err = io.ReadAll(io.LimitReader(unpacker, maxProfileBytes)); err != nil {
					h.Profile = nil
				}
			}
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
		default:
			if name, known := pngExtras[kind]; known && length < mostBytes {
				h.Extras = append(h.Extras, array.Extra{Name: name, Format: "png", Data: bytesAt(file, offset+4, 4+int(length))})
			} else if h.note("the PNG chunk " + strings.ToValidUTF8(kind, "?")); len(h.Extras) > 256 { // the file is damaged
				return
			}
		}
		offset += 12 + length
	}
}

func (h *Header) readWebP(file io.ReaderAt) {
	for offset := int64(12); ; {
		chunk := bytesAt(file, offset, 13) // name, length, first bytes
		length := int64(binary.LittleEndian.Uint32(chunk[4:]))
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
		case "VP8 ":
			h.lossy = true
		case "ICCP":
			h.Profile = bytesAt(file, offset+8, int(min(length, maxProfileBytes)))
		case "XMP ":
			h.note("the XMP data")
		}
		offset += 8 + length + length%2
	}
}

// bmpDensity is where a BMP file has its pixels a metre, across and down.
const bmpDensity = 38

func (h *Header) readBMP(file io.ReaderAt) {
	const header, alphaMask, colourSpace, profile = 14, 66, 70, 126
	head := bytesAt(file, 0, profile+8)
	word := func(at int) int { return int(binary.LittleEndian.Uint32(head[at:])) }
	h.Alpha = head[28] == 32 && word(header) >= 56 && word(alphaMask) != 0 // without a mask the fourth byte is padding
	if word(header) >= 124 && string(head[colourSpace:][:4]) == "DEBM" {
		h.Profile = bytesAt(file, int64(header+word(profile)), min(word(profile+4), maxProfileBytes))
	}
	h.PerMetre = [2]float64{float64(binary.LittleEndian.Uint32(head[bmpDensity+4:])), float64(binary.LittleEndian.Uint32(head[bmpDensity:]))}
}
