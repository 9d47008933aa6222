package nifti

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

func (h Header) set(f field, values ...float64) {
	raw, t := h.place(f)
	number.Store(raw, values, t)
}

// Inherited gives a copy of the header of the NIfTI file that a Look came from, or nil.
func Inherited(look array.Look) Header {
	for _, extra := range look.Extras {
		if h := Header(extra.Data); extra.Format == "nifti" && h.isWhole() {
			return slices.Clone(h)
		}
	}
	return nil
}

// NewHeader is for a shape in the order of Axes. It has the pixel size of a Look, and no affine.
func NewHeader(shape []int64, look array.Look) Header {
	h := make(Header, size1+4)
	if copy(h[344:], "n+1"); slices.Max(shape) > math.MaxInt16 {
		h = make(Header, size2+4)
		copy(h[4:], "n+2\x00\r\n\x1a\n")
	}
	binary.LittleEndian.PutUint32(h, uint32(h.size()))
	sizes, unit := slices.Repeat([]float64{1}, 8), slices.Index(units[:], "mm")
	for i, size := range look.Spacing {
		if size = array.Convert(size, look.Unit, units[unit]); size > 0 {
			sizes[3-i] = size
			h.set(unitsField, float64(unit))
		}
	}
	h.set(pixdimField, sizes...)
	return h
}

// Hold makes a header that of voxels which stand for themselves.
func (h Header) Hold(shape []int64, t number.Type) error {
	if len(shape) > len(Axes) || !h.isSecond() && slices.Max(shape) > math.MaxInt16 {
		return errors.New("NIfTI cannot have this shape; write .zarr or .h5")
	}
	dim := []float64{float64(len(shape)), 1, 1, 1, 1, 1, 1, 1}
	for axis, side := range shape {
		dim[1+axis] = float64(side)
	}
	for code, name := range types {
		if name == t.String() {
			h.set(typeField, code, float64(8*t.Size))
		}
	}
	h.set(dimField, dim...)
	h.set(offsetField, float64(len(h)))
	h.set(slopeField, 1, 0)
	return nil
}
