package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/engine/denoise"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
)

// raster is an image file or an array, whose own levels are zero + span·Pix.
type raster struct {
	*images.Image
	zero, span float64
	shape      []int // of an array, as stored
	planar     bool  // the array has its channels first
}

func isArrayName(path string) bool {
	return slices.Contains([]string{".npy", ".h5", ".hdf5", ".hdf", ".he5", ".mat", ".nc"}, strings.ToLower(filepath.Ext(path)))
}

func checkRasterName(out string) error {
	if _, err := images.Encoder(out); err != nil && !slices.Contains([]string{".npy", ".h5", ".hdf5"}, filepath.Ext(out)) {
		return fmt.Errorf("%w, and an array's in .npy or .h5", err)
	}
	return nil
}

func readRaster(path, dataset string) (*raster, error) {
	if dataset != "" || isArrayName(path) {
		return readArrayRaster(path, dataset)
	}
	img, err := images.Read(path)
	if err != nil {
		return nil, err
	}
	return &raster{Image: img, span: float64(int(1)<<img.Bits - 1)}, nil
}

func readArrayRaster(path, dataset string) (*raster, error) {
	shape, values, err := ckio.ReadArray(path, dataset)
	if err != nil {
		return nil, err
	}
	r := &raster{Image: &images.Image{Pix: make([]float32, len(values))}, shape: shape}
	isChannels := func(n int) bool { return n == 1 || n == 3 }
	switch {
	case len(values) > 0 && len(shape) == 2:
		r.Height, r.Width, r.Channels = shape[0], shape[1], 1
	case len(values) > 0 && len(shape) == 3 && isChannels(shape[2]):
		r.Height, r.Width, r.Channels = shape[0], shape[1], shape[2]
	case len(values) > 0 && len(shape) == 3 && isChannels(shape[0]):
		r.Height, r.Width, r.Channels, r.planar = shape[1], shape[2], shape[0], true
	default:
		return nil, fmt.Errorf("%s has the shape %v; an image is rows × columns, with 3 channels last or first if it has colour", path, shape)
	}
	// Taken about their mean, values of any size and offset keep their detail in float32.
	for _, v := range values {
		r.zero += v / float64(len(values))
	}
	r.span = cmp.Or(slices.Max(values)/2-slices.Min(values)/2, 1)
	for i := range r.Pix {
		r.Pix[i] = float32((values[r.stored(i)] - r.zero) / r.span)
	}
	return r, nil
}

// stored is where Pix[i] lies in the array.
func (r *raster) stored(i int) int {
	if r.planar {
		return i%r.Channels*r.Height*r.Width + i/r.Channels
	}
	return i
}

func (r *raster) isArray() bool { return r.shape != nil }

func (r *raster) level(i int) float64 { return r.zero + r.span*float64(r.Pix[i]) }

func (r *raster) values() denoise.Image {
	return denoise.Image{Height: r.Height, Width: r.Width, Channels: r.Channels, Pix: r.Pix}
}

func (r *raster) hasColor() bool {
	for i, v := range r.Pix {
		if v != r.Pix[i-i%r.Channels] {
			return true
		}
	}
	return false
}

func (r *raster) String() string {
	kind := map[int]string{1: "gray", 3: "colour"}[r.Channels]
	if !r.isArray() {
		kind = fmt.Sprintf("%d-bit %s", r.Bits, kind)
	}
	return fmt.Sprintf("%d × %d %s", r.Width, r.Height, kind)
}

// white is the level of white. An array has none of its own: it takes the given one, or else the least that fits.
func (r *raster) white(given float64) float64 {
	switch {
	case !r.isArray():
		return r.span
	case given > 0:
		return given
	case r.fitsIn(math.Inf(-1), 1.5):
		return 1
	case r.fitsIn(math.Inf(-1), 1.2*255):
		return 255
	}
	return 65535
}

// fitsIn allows for a few outliers.
func (r *raster) fitsIn(low, high float64) bool {
	outside := 0
	for i := range r.Pix {
		if level := r.level(i); level < low || level > high {
			outside++
		}
	}
	return outside <= len(r.Pix)/1000
}

// write may overwrite Pix.
func (r *raster) write(path string, white float64) error {
	if isArrayName(path) {
		return r.writeArray(path)
	}
	if r.isArray() {
		if r.Bits = 8; white > 255 {
			r.Bits = 16
		}
		infof("taking %g as white, in %d bits; --white sets another level", white, r.Bits)
		if !r.fitsIn(-0.2*white, 1.2*white) {
			warnf("values outside 0 to %g are clipped; .npy or .h5 as --out keeps them", white)
		}
		for i := range r.Pix {
			r.Pix[i] = float32(r.level(i) / white)
		}
	}
	encode, err := images.Encoder(path)
	if err != nil {
		return err
	}
	return ckio.WriteFile(path, func(w io.Writer) error { return encode(w, r.Image) })
}

func (r *raster) writeArray(path string) error {
	shape := r.shape
	if !r.isArray() {
		if shape = []int{r.Height, r.Width}; r.Channels > 1 {
			shape = append(shape, r.Channels)
		}
	}
	values := make([]float64, len(r.Pix))
	for i := range values {
		values[r.stored(i)] = r.level(i)
	}
	return ckio.WriteArray(path, shape, values)
}

// psnr compares two rasters of one size, each relative to its white. It is infinite for equal ones.
func psnr(a, b *raster, whiteOfA, whiteOfB float64) float64 {
	channels := max(a.Channels, b.Channels)
	var squares float64
	for pixel := range a.Height * a.Width {
		for c := range channels {
			d := a.level(pixel*a.Channels+c%a.Channels)/whiteOfA - b.level(pixel*b.Channels+c%b.Channels)/whiteOfB
			squares += d * d
		}
	}
	return 10 * math.Log10(float64(a.Height*a.Width*channels)/squares)
}
