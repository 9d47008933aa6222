// Package tiff describes the stacks of a TIFF file, reads them through libtiff, and lays out the files that cksvd writes.
package tiff

// #cgo pkg-config: libtiff-4
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

func init() { C.ck_keep_errors() }

// File is an open TIFF file, at one of its pages. It is for one goroutine at a time.
type File struct {
	handle *C.TIFF
	path   string
	size   int64
}

// try runs a call on one thread, where the library leaves its error.
func (f *File) try(call func() bool) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if call() {
		return nil
	}
	return fmt.Errorf("the TIFF file is damaged or truncated (%s)", strings.TrimPrefix(C.GoString(C.ck_last_error()), f.path+": "))
}

// Open starts at the first page.
func Open(path string) (*File, error) {
	// Not mapped, since a file that shrinks would end the process, and with its strips as they are stored.
	name, mode := C.CString(path), C.CString("rmc")
	defer C.free(unsafe.Pointer(name))
	defer C.free(unsafe.Pointer(mode))
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, size: info.Size()}
	return f, f.try(func() bool {
		f.handle = C.TIFFOpen(name, mode)
		return f.handle != nil
	})
}

// Close frees the file.
func (f *File) Close() { C.TIFFClose(f.handle) }

// BigEndian tells the byte order of uncompressed pixels.
func (f *File) BigEndian() bool { return C.TIFFIsBigEndian(f.handle) != 0 }

// Next goes to the next page, if there is one.
func (f *File) Next() (more bool, err error) {
	if C.TIFFLastDirectory(f.handle) != 0 {
		return false, nil
	}
	err = f.try(func() bool { return C.TIFFReadDirectory(f.handle) != 0 })
	return err == nil, err
}

// Page describes the current page.
func (f *File) Page() Page {
	var c C.ck_page
	C.ck_describe(f.handle, &c)
	p := Page{
		Form: Form{
			Width: int(c.width), Height: int(c.height), Samples: int(c.samples), Bits: int(c.bits), Format: int(c.format),
			Photometric: int(c.photometric), Orientation: int(c.orientation),
			Planar: c.planar == C.PLANARCONFIG_SEPARATE && c.samples > 1,
			Alpha:  int(c.alpha),
		},
		isReduced: c.subfile&C.FILETYPE_REDUCEDIMAGE != 0, isMask: c.subfile&C.FILETYPE_MASK != 0 || c.photometric == transparency,
		BlockWidth: int(c.block_width), BlockHeight: int(c.block_height),
		depth: int(c.depth), compression: int(c.compression), directory: uint64(C.TIFFCurrentDirOffset(f.handle)),
	}
	if c.compression == C.COMPRESSION_NONE && c.fill_order == C.FILLORDER_MSB2LSB && C.TIFFIsTiled(f.handle) == 0 && p.Check() == nil && p.Type().Size*8 == p.Bits {
		p.Offset = f.unbrokenStrips(p)
	}
	return p
}

// unbrokenStrips is where the page's strips start if they follow one another, and otherwise 0.
func (f *File) unbrokenStrips(p Page) int64 {
	var first, end int64
	for block := range p.Planes() * p.Bands() {
		var offset, size C.uint64_t
		rows := min(p.BlockHeight, p.Height-block%p.Bands()*p.BlockHeight)
		want := int64(rows) * int64(p.blockRowBytes())
		if C.ck_block_place(f.handle, C.uint32_t(block), &offset, &size) == 0 || int64(size) < want || block > 0 && int64(offset) != end {
			return 0
		}
		if end = int64(offset) + want; block == 0 {
			first = int64(offset)
		}
	}
	return max(first, 0)
}

// Check refuses a page that cannot be read.
func (p Page) Check() error {
	switch {
	case p.depth > 1:
		return errors.New("it holds a volume in one page; save it with a page for each slice")
	case !p.Type().Valid():
		return fmt.Errorf("its samples are complex, or of %d bits; save them as integers or floats of 8, 16, 32 or 64 bits", p.Bits)
	case !slices.Contains(readable, p.Photometric) || p.Photometric == RGB && p.Samples < 3 || p.Photometric == Palette && p.Samples > 1:
		return fmt.Errorf("its colours are Lab, YCbCr or the like (photometric %d); convert it with tiff2rgba", p.Photometric)
	case C.TIFFIsCODECConfigured(C.uint16_t(p.compression)) == 0:
		return fmt.Errorf("libtiff cannot undo its compression, number %d; save it uncompressed, or with LZW, Deflate or Zstandard", p.compression)
	case min(p.Width, p.Height, p.BlockWidth, p.BlockHeight, p.Samples) < 1:
		return errors.New("the TIFF file is damaged (a page without pixels)")
	case float64(p.Width)*float64(p.Height)*float64(p.Samples) > maxPageValues:
		return fmt.Errorf("%d × %d pixels is over the limit of %d values a page; cut it into parts", p.Width, p.Height, int64(maxPageValues))
	case p.Offset == 0 && p.compression != C.COMPRESSION_NONE && float64(p.BlockHeight)*float64(p.blockRowBytes()) > maxBlockBytes:
		return fmt.Errorf("a compressed strip or tile is over the limit of %d MiB; make smaller ones with tiffcp -t", maxBlockBytes>>20)
	}
	return nil
}

// ReadBlock decodes a strip or tile of a page, to whole rows of BlockWidth pixels in the page's Type.
// A block that was never written, as GDAL leaves those without data, is nil.
func (f *File) ReadBlock(p Page, block int) ([]byte, error) {
	if uint64(C.TIFFCurrentDirOffset(f.handle)) != p.directory {
		if err := f.try(func() bool { return C.TIFFSetSubDirectory(f.handle, C.uint64_t(p.directory)) != 0 }); err != nil {
			return nil, err
		}
	}
	C.ck_describe(f.handle, new(C.ck_page))
	var offset, size C.uint64_t
	if C.ck_block_place(f.handle, C.uint32_t(block), &offset, &size) != 0 && offset == 0 && size == 0 {
		return nil, nil
	}
	rows := p.BlockHeight
	if C.TIFFIsTiled(f.handle) == 0 {
		rows = min(rows, p.Height-block%p.Bands()*p.BlockHeight)
	}
	if float64(rows)*float64(p.blockRowBytes()) > maxBlockBytes {
		return nil, fmt.Errorf("a strip or tile is over the limit of %d MiB; make smaller ones with tiffcp -t", maxBlockBytes>>20)
	}
	packed := make([]byte, rows*p.blockRowBytes())
	err := f.try(func() bool {
		return C.ck_decode(f.handle, C.uint32_t(block), unsafe.Pointer(&packed[0]), C.tmsize_t(len(packed))) != 0
	})
	if err == nil && (p.compression == C.COMPRESSION_ADOBE_DEFLATE || p.compression == C.COMPRESSION_DEFLATE) {
		raw := make([]byte, max(1, min(int(size), 2*len(packed)+1<<16)))
		if C.ck_read_raw(f.handle, C.uint32_t(block), unsafe.Pointer(&raw[0]), C.tmsize_t(len(raw))) == C.tmsize_t(size) {
			err = checkDeflate(raw, packed)
		}
	}
	if err != nil {
		return nil, err
	}
	return p.widen(packed), nil
}

// Palette gives all reds, then all greens, then all blues, for a page of so many bits.
func (f *File) Palette(bits int) []uint16 {
	var red, green, blue *C.uint16_t
	if bits > 16 || C.ck_palette(f.handle, &red, &green, &blue) == 0 {
		return nil
	}
	entries := func(of *C.uint16_t) []uint16 { return unsafe.Slice((*uint16)(of), 1<<bits) }
	palette := slices.Concat(entries(red), entries(green), entries(blue))
	if slices.Max(palette) < 256 { // some writers do not stretch their 8 bits to 16
		for i := range palette {
			palette[i] <<= 8
		}
	}
	return palette
}
