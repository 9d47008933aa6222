// Package nifti describes NIfTI files of versions 1 and 2, and makes their headers.
// The axes are in the order that nibabel shows, x first, which varies fastest.
package nifti

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// Magics begin the two versions, with ? for any byte.
var Magics = []string{strings.Repeat("?", 344) + "n+1\x00", "????n+2\x00"}

// Axes are space, time, the parts of a vector, and two that have no fixed meaning.
const Axes = "XYZTCFF"

const maxHeader = 64 << 20

var errHeader = errors.New("its NIfTI header is damaged or cut short; copy or save it again")

// Describe reads the header.
func Describe(path, _ string) ([]*array.Array, error) {
	h, zipped, err := readHeader(path)
	if err != nil {
		return nil, err
	}
	dim, code := h.get(dimField, 8), h.get(typeField, 1)[0]
	a := &array.Array{Path: path, Type: number.Parse(types[code]), Meaning: array.Plain}
	switch intent := h.get(intentField, 1)[0]; {
	case dim[0] < 1 || dim[0] > 7 || types[code] == "" && otherTypes[code] == "":
		return nil, errHeader
	case types[code] == "":
		return nil, fmt.Errorf("it has %w", array.WrongType(otherTypes[code]))
	case intent >= 3000 && intent < 3100:
		return nil, errors.New("it is CIFTI, whose values lie on no grid; load it with nibabel, and save the matrix with numpy.save")
	}
	for _, side := range dim[1 : 1+int(dim[0])] {
		a.Shape = append(a.Shape, int64(side))
	}
	if err := array.CheckShape(a.Shape); err != nil {
		return nil, err
	}
	a.Type.BigEndian = h.BigEndian() && a.Type.Size > 1
	a.TypeName, a.Axes = a.Type.String(), Axes[:len(a.Shape)]
	if line := h.get(slopeField, 2); line[0] != 0 && isFinite(line[0]) {
		if a.Meaning.Scale, a.Meaning.Offset = line[0], line[1]; !isFinite(line[1]) {
			return nil, errors.New("it has a slope, but its intercept is not finite; correct scl_inter")
		}
	}
	var sizes []float64
	for _, size := range h.get(pixdimField, 4)[1 : 1+min(3, len(a.Shape))] {
		sizes = append([]float64{math.Abs(size)}, sizes...)
	}
	a.SetSpacing(sizes, units[int(h.get(unitsField, 1)[0])&7])
	a.Extras = []array.Extra{{Name: strings.Join(h.particulars(a), ", "), Format: "nifti", Data: h}}
	a.Layout, a.Run = "contiguous", &array.Run{File: path, Offset: int64(len(h)), Fortran: true}
	if !zipped {
		return []*array.Array{a}, a.CheckLength()
	}
	const bestRatio = 1032 // of deflate
	if info, err := os.Stat(path); err != nil || a.Bytes()/bestRatio > info.Size() {
		return nil, cmp.Or(err, errors.New("truncated file: it is too short for its shape; copy or write it again"))
	}
	a.SetStream(func() (io.ReadCloser, error) {
		stream, _, err := open(path)
		return stream, err
	})
	return []*array.Array{a}, nil
}

// particulars name what no other format takes over from the header of a.
func (h Header) particulars(a *array.Array) (names []string) {
	isSet := func(size float64) bool { return size != 0 && size != 1 }
	sizes, unit := h.get(pixdimField, 5), int(h.get(unitsField, 1)[0])
	for _, p := range []struct {
		name    string
		present bool
	}{
		{"the affine", slices.Max(h.get(formsField, 2)) > 0},
		{"the pixel size, which has no unit", a.Unit == "" && slices.ContainsFunc(sizes[1:1+min(3, len(a.Shape))], isSet)},
		{"the time step", len(a.Shape) > 3 && a.Shape[3] > 1 && (isSet(sizes[4]) || unit > 7)},
		{"the intent", h.get(intentField, 1)[0] != 0},
		{"the description", h.get(textField, 1)[0] != 0},
		{"the extensions", h[h.size()] != 0},
	} {
		if p.present {
			names = append(names, p.name)
		}
	}
	return names
}

func open(path string) (_ io.ReadCloser, zipped bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	buffered := bufio.NewReaderSize(file, 64<<10)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		return array.Closing(buffered, file), false, nil
	}
	stream, err := gzip.NewReader(buffered)
	if err != nil {
		file.Close()
		return nil, true, err
	}
	return array.Closing(stream, file), true, nil
}

func readHeader(path string) (h Header, zipped bool, err error) {
	stream, zipped, err := open(path)
	if err != nil {
		return nil, false, err
	}
	defer stream.Close()
	extend := func(length int) bool {
		more, _ := io.ReadAll(io.LimitReader(stream, int64(length-len(h))))
		h = append(h, more...)
		return len(h) == length
	}
	if !extend(size1) || !extend(h.size()+4) || !h.isWhole() {
		return nil, false, errHeader
	}
	// The standard takes an offset within the header for its end.
	if offset := h.get(offsetField, 1)[0]; !(offset <= maxHeader) || !extend(max(len(h), int(offset))) {
		return nil, false, errHeader
	}
	return h, zipped, nil
}
