package images

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // registers the format
	_ "image/png"  // registers the format
	"io"
	"io/fs"
	"math"
	"os"

	_ "golang.org/x/image/bmp" // registers the format
	"golang.org/x/image/tiff"
	_ "golang.org/x/image/webp" // registers the format
)

// maxPixels bounds one page. It is checked in the header, before any pixel is stored.
const maxPixels = 1 << 29

// page is one picture in a file. Only TIFF files have several.
type page struct {
	path          string
	number        int // from 1 in a stack, else 0
	format        string
	directory     uint32 // its place in a TIFF file
	orientation   orientation
	height, width int // upright
}

func (p page) String() string {
	if p.number == 0 {
		return p.path
	}
	return fmt.Sprintf("%s, page %d", p.path, p.number)
}

// Read decodes a PNG, JPEG, TIFF, BMP or WebP file that holds one picture.
// The format is told from the content, not the name.
func Read(path string) (*Image, error) {
	pages, err := listPages(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(pages) > 1 {
		return nil, fmt.Errorf("%s is a stack of %d pages; save the page that you want by itself", path, len(pages))
	}
	img, err := pages[0].decode(0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return img, nil
}

// listPages reads a file's headers.
func listPages(path string) (pages []page, err error) {
	defer func() { err = explain(err) }()
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	switch {
	case hasPrefix(file, 0, "II*\x00"), hasPrefix(file, 0, "MM\x00*"):
		pages, err = tiffPages(file, page{path: path, format: "tiff"})
		if err != nil {
			return nil, err
		}
	case hasPrefix(file, 0, "II+\x00"), hasPrefix(file, 0, "MM\x00+"):
		return nil, errors.New("BigTIFF is not supported; save it as plain TIFF or PNG")
	default:
		pages = []page{{path: path}}
	}
	for i := range pages {
		if len(pages) > 1 {
			pages[i].number = i + 1
		}
		if err := pages[i].readHeader(file); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

func (p *page) readHeader(file *os.File) (err error) {
	var config image.Config
	if p.format == "tiff" {
		config, err = tiff.DecodeConfig(p.tiffReader(file))
	} else {
		config, p.format, err = image.DecodeConfig(file)
	}
	if err != nil {
		return err
	}
	if float64(config.Width)*float64(config.Height) > maxPixels {
		return fmt.Errorf("%d × %d pixels is over the limit of %d pixels; cut it into parts", config.Width, config.Height, maxPixels)
	}
	animated := false
	switch p.format {
	case "jpeg":
		p.orientation = jpegOrientation(file)
	case "png":
		p.orientation, animated = pngMetadata(file)
	case "webp":
		p.orientation, animated = webpMetadata(file)
	}
	if animated {
		return errors.New("it is an animation; save its frames as separate images")
	}
	p.height, p.width = config.Height, config.Width
	if p.orientation.transposed() {
		p.height, p.width = p.width, p.height
	}
	return nil
}

func (p page) tiffReader(file *os.File) io.Reader {
	return io.NewSectionReader(redirected{file, p.directory}, 0, math.MaxInt64)
}

// decode reads the pixels, with channels as rasterize takes it.
func (p page) decode(channels int) (*Image, error) {
	file, err := os.Open(p.path)
	if err != nil {
		return nil, explain(err)
	}
	defer file.Close()
	var src image.Image
	if p.format == "tiff" {
		src, err = tiff.Decode(p.tiffReader(file))
	} else {
		src, _, err = image.Decode(bufio.NewReaderSize(file, 1<<16))
	}
	if err != nil {
		return nil, explain(err)
	}
	return rasterize(src, p, channels), nil
}

// explain rewords a decoder's error for a line that already names the file.
func explain(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if _, ok := errors.AsType[tiff.UnsupportedError](err); ok {
		return fmt.Errorf("%w; save it as 8- or 16-bit gray or RGB, uncompressed or with LZW or Deflate", err)
	}
	switch {
	case errors.Is(err, image.ErrFormat):
		return errors.New("not a PNG, JPEG, TIFF, BMP or WebP image")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file is truncated")
	}
	return err
}
