// Package picture reads and writes the formats that are decoded whole: PNG, JPEG, BMP and WebP.
package picture

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"os"

	_ "golang.org/x/image/webp" // registers the format, as the encoders' packages do theirs

	"example.com/cksvd/io/array"
)

// MaxPixels bounds one picture. It is checked in the header, before any pixel is stored.
const MaxPixels = 1 << 29

// Header describes an upright picture. Its samples are by row, column and channel, with alpha last, and little-endian.
type Header struct {
	Format        string
	Height, Width int
	Channels      int // 1 or 3
	Alpha         bool
	Bits          int           // 8 or 16
	Palette       array.Palette // for display; the samples are its indices
	Profile       []byte        // of its colours, by the ICC
	Extras        []array.Extra // a PNG's have the name and the data of a chunk
	PerMetre      [2]float64    // pixels down and across, or 0

	orientation     array.Orientation
	animated, lossy bool
}

// Samples counts a pixel's values.
func (h Header) Samples() int {
	if h.Alpha {
		return h.Channels + 1
	}
	return h.Channels
}

// readHeader tells the format from the content, not the name.
func readHeader(file *os.File) (Header, error) {
	config, format, err := image.DecodeConfig(file)
	if err != nil {
		return Header{}, explain(err)
	}
	if float64(config.Width)*float64(config.Height) > MaxPixels {
		return Header{}, fmt.Errorf("%d × %d pixels is over the limit of %d pixels; cut it into parts, or save it as TIFF", config.Width, config.Height, MaxPixels)
	}
	h := Header{Format: format, Height: config.Height, Width: config.Width, Channels: 3, Bits: 8}
	entries, indexed := config.ColorModel.(color.Palette)
	if !indexed {
		switch config.ColorModel {
		case color.GrayModel:
			h.Channels = 1
		case color.Gray16Model:
			h.Channels, h.Bits = 1, 16
		case color.RGBA64Model, color.NRGBA64Model:
			h.Bits = 16
		}
	}
	map[string]func(io.ReaderAt){"png": h.readPNG, "jpeg": h.readJPEG, "bmp": h.readBMP, "webp": h.readWebP}[format](file)
	switch palette := paletteOf(entries); {
	case h.animated:
		return Header{}, errors.New("it is an animation; save its frames as separate images")
	case !indexed:
	case palette.IsGray():
		h.Channels = 1
	case palette.IsRamp() && !h.Alpha:
		h.Channels, h.Palette = 1, palette
	}
	if h.orientation.Transposed() {
		h.Height, h.Width, h.PerMetre = h.Width, h.Height, [2]float64{h.PerMetre[1], h.PerMetre[0]}
	}
	return h, nil
}

// decode reads the samples of the file that has this header.
func (h Header) decode(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	src, _, err := image.Decode(bufio.NewReaderSize(file, 1<<16))
	if err != nil {
		return nil, explain(err)
	}
	bounds := src.Bounds()
	width, height := bounds.Dx(), bounds.Dy()
	if width*height != h.Width*h.Height {
		return nil, errors.New("its pixels do not have the size that its header gives")
	}
	origin, stepX, stepY := h.orientation.Steps(width, height)
	pixel, count := h.pixels(src), h.Samples()
	samples := make([]byte, width*height*count*h.Bits/8)
	for y := range height {
		for x := range width {
			c, at := pixel(bounds.Min.X+x, bounds.Min.Y+y), (origin+x*stepX+y*stepY)*count
			values := [4]uint16{c.R, c.G, c.B}
			values[h.Channels] = c.A
			for i, v := range values[:count] {
				if h.Bits == 8 {
					samples[at+i] = byte(v >> 8)
				} else {
					samples[2*(at+i)], samples[2*(at+i)+1] = byte(v), byte(v>>8)
				}
			}
		}
	}
	return samples, nil
}

func explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is truncated")
	}
	return err
}
