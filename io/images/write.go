package images

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"example.com/cksvd/io/array/picture"
	"example.com/cksvd/io/internal/number"
)

// Encoder returns the function that writes an image in the format of path's
// extension. It clips to black and white and rounds to the image's Bits, or to
// 8 in JPEG and BMP.
func Encoder(path string) (func(io.Writer, *Image) error, error) {
	format := map[string]string{".png": "png", ".tif": "tiff", ".tiff": "tiff", ".bmp": "bmp", ".jpg": "jpeg", ".jpeg": "jpeg"}[strings.ToLower(filepath.Ext(path))]
	if format == "" {
		return nil, fmt.Errorf("%s: an image's name must end in .png, .tif, .bmp or .jpg", path)
	}
	return func(w io.Writer, img *Image) error {
		h := picture.Header{Format: format, Height: img.Height, Width: img.Width, Channels: img.Channels, Bits: 8}
		if format == "png" || format == "tiff" {
			h.Bits, h.Alpha = img.Bits, img.Alpha != nil
		}
		return h.Encode(w, img.quantize(h))
	}, nil
}

func (img *Image) quantize(h picture.Header) []byte {
	t, white := number.Type{Kind: number.Unsigned, Size: h.Bits / 8}, float32(int(1)<<h.Bits-1)
	samples, row := make([]byte, img.Height*img.Width*h.Samples()*t.Size), []float64(nil)
	for y := range img.Height {
		row = row[:0]
		for at := y * img.Width; at < (y+1)*img.Width; at++ {
			for _, v := range img.Pix[at*img.Channels:][:img.Channels] {
				row = append(row, float64(uint16(float64(min(max(v, 0), 1)*white)+0.5)))
			}
			if h.Alpha {
				row = append(row, float64(img.Alpha[at]>>(16-h.Bits)))
			}
		}
		number.Store(samples[y*len(row)*t.Size:], row, t)
	}
	return samples
}
