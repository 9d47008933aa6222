// Package raster reads images, stacks, volumes and arrays box by box, and writes others like them, in bounded memory.
package raster

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/tiff"
	"example.com/cksvd/io/internal/number"
)

// Type is how a value is stored, by NumPy's name for it: "uint8", "int16", "float32" and so on.
type Type string

func typeOf(t number.Type) Type {
	t.BigEndian = false
	return Type(t.String())
}

// number is not valid for an unknown name.
func (t Type) number() number.Type { return number.Parse(string(t)) }

// IsFloat reports whether values may have fractions.
func (t Type) IsFloat() bool { return t.number().Kind == number.Float }

// Size is the bytes of a value.
func (t Type) Size() int { return t.number().Size }

// Range gives the least and the greatest value.
func (t Type) Range() (low, high float64) { return t.number().Range() }

// Info describes a raster: Frames separate blocks of Size, with Channels values a pixel. An image has depth 1, and a
// stack the depth of its pages. Only a stack with several axes, such as time and depth, has several frames.
type Info struct {
	Frames   int           `json:"frames"`
	Size     geometry.Size `json:"size"`
	Channels int           `json:"channels"` // less alpha
	Type     Type          `json:"type"`
	Format   string        `json:"format"` // tiff, png, jpeg, bmp, webp, npy or hdf5
	// Shape is the array as it is stored, upright. Named has the letters of its axes, and Axes what each is to a patch:
	// Z, Y, X, C for channels and alpha, or F if it counts frames.
	Shape   []int64 `json:"shape"`
	Named   string  `json:"named,omitempty"`
	Guessed bool    `json:"guessed,omitempty"` // neither the file nor the user named them all
	Masked  bool    `json:"masked,omitempty"`  // a mask says which pixels have no data
	array.Look
	TIFF *tiff.Layout `json:"tiff,omitempty"`
}

// Matrix describes a NumPy file of two axes.
func Matrix(rows, columns int, t Type) Info {
	i := Info{Format: "npy", Type: t}
	i.setAxes([]int64{int64(rows), int64(columns)}, "YX")
	return i
}

// Gray describes the same raster with one channel, in the same place. A mask stands for its alpha.
func (i Info) Gray() Info {
	if at := strings.IndexByte(i.Axes, 'C'); at >= 0 {
		i.Masked, i.RGB, i.Alpha, i.Premultiplied = i.Masked || i.Alpha, false, false, false
		i.Extras = slices.Clone(i.Extras)
		for n, e := range i.Extras {
			if e.Name == tiff.Bands {
				i.Extras[n].Format = ""
			}
		}
		i.dropAxis(at)
		i.TIFF = i.plainTIFF()
	}
	return i
}

// White is the highest level in the types of photographs, and 0 for the others, which have no white of their own.
func (i Info) White() float64 {
	if i.Type == "uint16" && i.Bits > 0 {
		return math.Ldexp(1, i.Bits) - 1
	}
	return map[Type]float64{"uint8": 255, "uint16": 65535}[i.Type]
}

// IsArray tells formats that hold any numbers from those of pictures.
func (i Info) IsArray() bool {
	return slices.Contains([]string{"npy", "npz", "hdf5", "zarr", "nifti", "safetensors"}, i.Format)
}

// plainAxes are the only orders in which readers of format version 2 rebuild an array.
var plainAxes = regexp.MustCompile(`^(F*Z?Y?XC?|CYX)$`)

// FormatVersion is the least of a file that records i, or 0 for any. Earlier readers would rebuild another
// white, take masked pixels for data, scramble the axes, or write pages that nothing describes.
func (i Info) FormatVersion() int64 {
	known := plainAxes.MatchString(i.Axes) && i.Format != "zarr" && i.Format != "nifti"
	if t := i.TIFF; t != nil {
		known = i.endsInPlane() && len(t.Later) == 0 && (!t.Undescribed || len(i.Shape) < 3)
	}
	if known && i.Bits == 0 && !i.Masked {
		return 0
	}
	return 3
}

// endsInPlane reports whether the last axes are those of a picture.
func (i Info) endsInPlane() bool { return strings.HasSuffix(strings.TrimSuffix(i.Axes, "C"), "YX") }

// String gives the width first, as is usual for images.
func (i Info) String() string {
	text := fmt.Sprintf("%d × %d", i.Size[2], i.Size[1])
	if i.Size[0] > 1 {
		text += fmt.Sprintf(" × %d", i.Size[0])
	}
	switch text += " " + string(i.Type); {
	case i.Channels == 1:
		text += " gray"
	case i.Channels == 3 && i.RGB:
		text += " colour"
	default:
		text += fmt.Sprintf(" with %d channels", i.Channels)
	}
	if i.Frames > 1 {
		text += fmt.Sprintf(", in %d frames", i.Frames)
	}
	return text
}

// opaque is the stored value of a pixel's alpha when nothing shows through.
func (i Info) opaque() float64 {
	if i.Type.IsFloat() {
		return 1
	}
	_, high := i.Type.Range()
	return high
}

// perMetre gives the pixels in a metre, down and across, or zeros.
func (i Info) perMetre() [2]float64 {
	if unit := array.Metres(i.Unit); unit > 0 && i.Spacing[1] > 0 && i.Spacing[2] > 0 {
		return [2]float64{1 / (unit * i.Spacing[1]), 1 / (unit * i.Spacing[2])}
	}
	return [2]float64{}
}

// isCalibrated tells a measured pixel size from the dots an inch that any photograph claims.
func (i Info) isCalibrated() bool {
	const finestPrint = 1200 / 0.0254
	return i.Spacing[2] > 0 && (i.Unit != "inch" && i.Unit != "m" || i.perMetre()[1] > 1.01*finestPrint)
}
