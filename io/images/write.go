package images

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

// Encoder returns the function that writes an image in the format of path's
// extension. It clips to black and white and rounds to the image's Bits, or to
// 8 in JPEG and BMP.
func Encoder(path string) (func(io.Writer, *Image) error, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".png":
		return func(w io.Writer, img *Image) error { return png.Encode(w, img.quantize(img.Bits)) }, nil
	case ".tif", ".tiff":
		return func(w io.Writer, img *Image) error {
			return tiff.Encode(w, img.quantize(img.Bits), &tiff.Options{Compression: tiff.Deflate})
		}, nil
	case ".bmp":
		return func(w io.Writer, img *Image) error { return bmp.Encode(w, img.opaque().quantize(8)) }, nil
	case ".jpg", ".jpeg":
		return func(w io.Writer, img *Image) error {
			return jpeg.Encode(w, img.opaque().quantize(8), &jpeg.Options{Quality: 95})
		}, nil
	}
	return nil, fmt.Errorf("%s: an image's name must end in .png, .tif, .bmp or .jpg", path)
}

func (img Image) opaque() *Image {
	img.Alpha = nil
	return &img
}

func (img *Image) quantize(bits int) image.Image {
	bounds := image.Rect(0, 0, img.Width, img.Height)
	white := float32(int(1)<<bits - 1)
	level := func(at, channel int) uint16 {
		return uint16(float64(min(max(img.Pix[at*img.Channels+channel%img.Channels], 0), 1)*white) + 0.5)
	}
	alpha := func(at int) uint16 {
		if img.Alpha == nil {
			return 0xffff
		}
		return img.Alpha[at]
	}

	var out draw.Image
	var set func(x, y, at int)
	switch gray := img.Channels == 1 && img.Alpha == nil; {
	case gray && bits == 8:
		m := image.NewGray(bounds)
		out, set = m, func(x, y, at int) { m.SetGray(x, y, color.Gray{uint8(level(at, 0))}) }
	case gray:
		m := image.NewGray16(bounds)
		out, set = m, func(x, y, at int) { m.SetGray16(x, y, color.Gray16{level(at, 0)}) }
	case bits == 8:
		m := image.NewNRGBA(bounds)
		out, set = m, func(x, y, at int) {
			m.SetNRGBA(x, y, color.NRGBA{uint8(level(at, 0)), uint8(level(at, 1)), uint8(level(at, 2)), uint8(alpha(at) >> 8)})
		}
	default:
		m := image.NewNRGBA64(bounds)
		out, set = m, func(x, y, at int) {
			m.SetNRGBA64(x, y, color.NRGBA64{level(at, 0), level(at, 1), level(at, 2), alpha(at)})
		}
	}
	for y := range img.Height {
		for x := range img.Width {
			set(x, y, y*img.Width+x)
		}
	}
	return out
}
