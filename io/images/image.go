// Package images reads and writes pictures, cuts them into shuffled shards of
// patches, and draws dictionaries.
//
// Deprecated: it is exported only for cksvd-run, and gains nothing for other callers.
package images

import (
	"image"
	"image/color"
)

// Image is an upright picture.
type Image struct {
	Height, Width int
	Channels      int       // 1 for gray, 3 for red, green and blue
	Bits          int       // 8 or 16: the depth of its file
	Pix           []float32 // by row, column, then channel; 0 is black and 1 is white
	Alpha         []uint16  // by row and column; nil when the picture is opaque
}

// pixelFunc gives a pixel's stored colour, not blended with any background.
type pixelFunc func(x, y int) color.NRGBA64

// rasterize turns a decoded picture upright and into floats. With channels 0
// it keeps the picture's own, and its transparency.
func rasterize(src image.Image, p page, channels int) *Image {
	keepAlpha := channels == 0
	if channels == 0 {
		channels = ownChannels(src)
	}
	bounds := src.Bounds()
	width, height := bounds.Dx(), bounds.Dy()
	img := &Image{Height: height, Width: width, Channels: channels, Bits: depth(src), Pix: make([]float32, width*height*channels)}
	if p.orientation.transposed() {
		img.Height, img.Width = width, height
	}
	origin, stepX, stepY := p.orientation.steps(width, height)
	pixel := pixels(src, p.format)
	for y := range height {
		for x := range width {
			c, at := pixel(bounds.Min.X+x, bounds.Min.Y+y), origin+x*stepX+y*stepY
			if channels == 1 {
				img.Pix[at] = float32(luma(c) / 0xffff)
			} else {
				img.Pix[3*at], img.Pix[3*at+1], img.Pix[3*at+2] = float32(c.R)/0xffff, float32(c.G)/0xffff, float32(c.B)/0xffff
			}
			if keepAlpha && c.A != 0xffff {
				img.setAlpha(at, c.A)
			}
		}
	}
	return img
}

func (img *Image) setAlpha(at int, alpha uint16) {
	if img.Alpha == nil {
		img.Alpha = make([]uint16, img.Height*img.Width)
		for i := range img.Alpha {
			img.Alpha[i] = 0xffff
		}
	}
	img.Alpha[at] = alpha
}

// luma has the weights of Rec. 709, arranged so that a gray stored as colour stays exact.
func luma(c color.NRGBA64) float64 {
	r, g, b := float64(c.R), float64(c.G), float64(c.B)
	return g + 0.2126*(r-g) + 0.0722*(b-g)
}

func depth(src image.Image) int {
	switch src.(type) {
	case *image.Gray16, *image.RGBA64, *image.NRGBA64:
		return 16
	}
	return 8
}

func ownChannels(src image.Image) int {
	switch src := src.(type) {
	case *image.Gray, *image.Gray16:
		return 1
	case *image.Paletted:
		for _, entry := range src.Palette {
			if c := unblended(entry); c.R != c.G || c.G != c.B {
				return 3
			}
		}
		return 1
	}
	return 3
}

// pixels avoids image.Image's own At, which allocates and multiplies colours by their alpha.
func pixels(src image.Image, format string) pixelFunc {
	switch src := src.(type) {
	case *image.NRGBA:
		return func(x, y int) color.NRGBA64 { return widen(src.NRGBAAt(x, y)) }
	case *image.NRGBA64:
		return src.NRGBA64At
	case *image.Paletted:
		var palette [256]color.NRGBA64
		for i, entry := range src.Palette {
			c := unblended(entry) // TIFF writers differ in how they stretch 8 bits to 16
			palette[i] = widen(color.NRGBA{R: uint8(c.R >> 8), G: uint8(c.G >> 8), B: uint8(c.B >> 8), A: uint8(c.A >> 8)})
		}
		return func(x, y int) color.NRGBA64 { return palette[src.ColorIndexAt(x, y)] }
	case *image.NYCbCrA:
		return func(x, y int) color.NRGBA64 {
			c := fromStudioRange(src.YCbCrAt(x, y))
			c.A = src.A[src.AOffset(x, y)]
			return widen(c)
		}
	case *image.YCbCr:
		if format == "webp" {
			return func(x, y int) color.NRGBA64 { return widen(fromStudioRange(src.YCbCrAt(x, y))) }
		}
		return func(x, y int) color.NRGBA64 {
			c := src.YCbCrAt(x, y)
			r, g, b := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
			return widen(color.NRGBA{R: r, G: g, B: b, A: 0xff})
		}
	}
	typed := src.(image.RGBA64Image) // as every decoder's result is
	return func(x, y int) color.NRGBA64 {
		c := typed.RGBA64At(x, y)
		if c.A == 0xffff {
			return color.NRGBA64(c)
		}
		return unblended(c)
	}
}

func unblended(c color.Color) color.NRGBA64 {
	if c, ok := c.(color.NRGBA); ok {
		return widen(c)
	}
	return color.NRGBA64Model.Convert(c).(color.NRGBA64)
}

func widen(c color.NRGBA) color.NRGBA64 {
	return color.NRGBA64{R: uint16(c.R) * 0x101, G: uint16(c.G) * 0x101, B: uint16(c.B) * 0x101, A: uint16(c.A) * 0x101}
}

// fromStudioRange converts lossy WebP's Rec. 601 values, in which luma runs
// from 16 to 235. Package color assumes JPEG's 0 to 255, and would wash them out.
func fromStudioRange(c color.YCbCr) color.NRGBA {
	y, cb, cr := 255.0/219*(float32(c.Y)-16), float32(c.Cb)-128, float32(c.Cr)-128
	level := func(v float32) uint8 { return uint8(min(max(v, 0), 255) + 0.5) }
	return color.NRGBA{R: level(y + 1.596*cr), G: level(y - 0.392*cb - 0.813*cr), B: level(y + 2.017*cb), A: 0xff}
}
