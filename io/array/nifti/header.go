package nifti

import (
	"bytes"
	"encoding/binary"
	"math"

	"example.com/cksvd/io/internal/number"
)

// A Header is all that comes before a file's voxels, extensions included.
type Header []byte

// The sizes of the two versions, less the four bytes that say whether extensions follow.
const size1, size2 = 348, 540

// A field is where numbers lie in version 1 and in version 2, and their types.
type field [2]struct {
	at   int
	kind string
}

var (
	sizeField   = field{{0, "int32"}, {0, "int32"}}
	dimField    = field{{40, "int16"}, {16, "int64"}}
	intentField = field{{68, "int16"}, {504, "int32"}}
	typeField   = field{{70, "int16"}, {12, "int16"}} // and the bits of a voxel
	pixdimField = field{{76, "float32"}, {104, "float64"}}
	offsetField = field{{108, "float32"}, {168, "int64"}}
	slopeField  = field{{112, "float32"}, {176, "float64"}} // and the intercept
	unitsField  = field{{123, "uint8"}, {500, "int32"}}
	textField   = field{{148, "uint8"}, {240, "uint8"}}
	formsField  = field{{252, "int16"}, {344, "int32"}} // the codes of the quaternion and of the affine
)

var types = map[float64]string{
	2: "uint8", 4: "int16", 8: "int32", 16: "float32", 64: "float64", 256: "int8", 512: "uint16", 768: "uint32", 1024: "int64", 1280: "uint64",
}

var otherTypes = map[float64]string{1: "1-bit", 32: "complex", 128: "RGB24", 1536: "long double", 1792: "complex", 2048: "complex", 2304: "RGBA32"}

// units are those of space, by the lowest three bits of their field.
var units = [8]string{1: "m", 2: "mm", 3: "µm"}

func (h Header) isSecond() bool { return bytes.HasPrefix(h[4:], []byte("n+2\x00")) }

func (h Header) size() int {
	if h.isSecond() {
		return size2
	}
	return size1
}

// BigEndian is true of the voxels too.
func (h Header) BigEndian() bool { return binary.BigEndian.Uint32(h) == uint32(h.size()) }

func (h Header) place(f field) ([]byte, number.Type) {
	place := f[0]
	if h.isSecond() {
		place = f[1]
	}
	t := number.Parse(place.kind)
	t.BigEndian = h.BigEndian()
	return h[place.at:], t
}

func (h Header) get(f field, count int) []float64 {
	values := make([]float64, count)
	raw, t := h.place(f)
	number.Convert(values, raw, t)
	return values
}

// isWhole reports whether a header has all its fields.
func (h Header) isWhole() bool {
	return len(h) >= size1 && len(h) >= h.size() && h.get(sizeField, 1)[0] == float64(h.size())
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
