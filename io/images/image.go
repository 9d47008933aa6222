// Package images cuts images, volumes and signals into shards of patches, puts them together again
// from their codes, and draws dictionaries.
package images

import (
	"fmt"
	"math"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array/picture"
	"example.com/cksvd/io/images/raster"
)

// Image is an upright picture, as it looks.
type Image struct {
	Height, Width int
	Channels      int       // 1 for gray, 3 for red, green and blue
	Bits          int       // 8 or 16: the depth of its file
	Pix           []float32 // by row, column, then channel; 0 is black and 1 is white
	Alpha         []uint16  // by row and column; nil when the picture is opaque
}

// Read decodes a PNG, JPEG, TIFF, BMP or WebP file that holds one picture of 8 or 16 bits.
// The format is told from the content, not the name. Package raster reads all other kinds, and in pieces.
func Read(path string) (*Image, error) {
	r, err := raster.Open(path, raster.Options{})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	switch pages := r.Frames * r.Size[0]; {
	case pages > 1:
		return nil, fmt.Errorf("%s is a stack of %d pages; save the page that you want by itself", path, pages)
	case r.White() == 0 || r.Channels != 1 && r.Channels != 3 || r.IsArray() || r.Size.Cells() > picture.MaxPixels:
		return nil, fmt.Errorf("%s is %s, not a gray or colour picture of 8 or 16 bits and at most %d pixels", path, r.Info, picture.MaxPixels)
	}
	img := &Image{Height: r.Size[1], Width: r.Size[2], Channels: r.Channels, Bits: int(math.Log2(r.White() + 1))}
	if !r.Palette.IsGray() {
		img.Channels = 3
	}
	row, opaque := make([]float64, img.Width*r.Channels), true
	for y := range img.Height {
		box := geometry.Box{At: [3]int{0, y, 0}, Size: geometry.Size{1, 1, img.Width}}
		if err := r.Read(box, row); err != nil {
			return nil, err
		}
		img.appendLooks(row, r.Info)
		if !r.Alpha {
			continue
		}
		if err := r.ReadAlpha(box, row); err != nil {
			return nil, err
		}
		for _, a := range row[:img.Width] {
			img.Alpha, opaque = append(img.Alpha, uint16(a*0xffff+0.5)), opaque && a == 1
		}
	}
	if opaque {
		img.Alpha = nil
	}
	return img, nil
}

func (img *Image) appendLooks(levels []float64, of raster.Info) {
	white := float32(of.White())
	for _, v := range levels {
		switch {
		case of.Palette != nil && v == v:
			c := of.Palette.Color(int(v))
			for _, part := range c[:img.Channels] {
				img.Pix = append(img.Pix, float32(part)/255)
			}
		case of.Palette != nil:
			img.Pix = append(img.Pix, make([]float32, img.Channels)...)
		case of.Inverted:
			img.Pix = append(img.Pix, (white-float32(v))/white)
		default:
			img.Pix = append(img.Pix, float32(v)/white)
		}
	}
}
