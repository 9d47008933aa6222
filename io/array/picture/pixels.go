package picture

import (
	"image"
	"image/color"

	"example.com/cksvd/io/array"
)

// pixels gives stored colours, not blended with any background. It
// avoids image.Image's own At, which allocates and multiplies colours by their alpha.
func (h Header) pixels(src image.Image) func(x, y int) color.NRGBA64 {
	switch src := src.(type) {
	case *image.NRGBA:
		return func(x, y int) color.NRGBA64 { return widen(src.NRGBAAt(x, y)) }
	case *image.NRGBA64:
		return src.NRGBA64At
	case *image.Paletted:
		var palette [256]color.NRGBA64
		for i, entry := range src.Palette {
			if palette[i] = unblended(entry); h.Palette != nil {
				palette[i].R = uint16(i) << 8
			}
		}
		return func(x, y int) color.NRGBA64 { return palette[src.ColorIndexAt(x, y)] }
	case *image.NYCbCrA:
		return func(x, y int) color.NRGBA64 {
			c := fromStudioRange(src.YCbCrAt(x, y))
			c.A = src.A[src.AOffset(x, y)]
			return widen(c)
		}
	case *image.YCbCr:
		if h.Format == "webp" {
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

func paletteOf(entries color.Palette) array.Palette {
	p := make(array.Palette, 3*len(entries))
	for i, entry := range entries {
		c := unblended(entry)
		p[i], p[len(entries)+i], p[2*len(entries)+i] = c.R, c.G, c.B
	}
	return p
}
