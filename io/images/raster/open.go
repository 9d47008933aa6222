package raster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/internal/picture"
	"example.com/cksvd/io/internal/disk"
)

// Options says how to take a file.
type Options struct {
	Dataset string        // within an HDF5 file; empty for /Y or the only plausible one
	Patch   geometry.Size // settles which axis of an array is channels; by default 8 × 8
	Scratch string        // the folder where a large compressed input is unpacked; empty for the temporary one
}

// Raster is an input. It holds nothing open before the first Read or after Close.
type Raster struct {
	Info
	Path string
	// Pages gives the number, from 1, of each page in a TIFF file of several.
	Pages []int

	open   func() (source, error)
	turn   sync.Mutex
	source source
	err    error
}

// source gives the cells of the stored array, to any number of goroutines.
type source interface {
	read(dst []float64, cell int64) error
	// settle ends the reading of a box. It lets go of mapped pages, and reports a failure that read could not see.
	settle() error
	close()
}

// Open reads the headers of a file that holds one raster. The format is told from the content.
func Open(path string, o Options) (*Raster, error) {
	all, err := OpenAll(path, o)
	if err != nil {
		return nil, err
	}
	if len(all) > 1 {
		return nil, fmt.Errorf("%s has unlike pages, %s and %s; split it with tiffsplit", path, all[0].Info, all[1].Info)
	}
	return all[0], nil
}

// OpenAll is like Open, but gives a TIFF file's pages of each size and type as a raster of their own.
func OpenAll(path string, o Options) ([]*Raster, error) {
	o.Patch = cmp.Or(o.Patch, geometry.Size{1, 8, 8})
	all, err := openImage(path, o)
	switch {
	case errors.Is(err, picture.ErrFormat) && (o.Dataset != "" || isArrayFile(path)):
		r, err := openArray(path, o)
		return []*Raster{r}, err
	case errors.Is(err, picture.ErrFormat):
		return nil, fmt.Errorf("%s: not a PNG, JPEG, TIFF, BMP or WebP image, nor an HDF5 or .npy array", path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, disk.Cause(err))
	}
	return all, nil
}

func openImage(path string, o Options) ([]*Raster, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // opening a pipe would block
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if hasMagic(file, "II*\x00", "MM\x00*", "II+\x00", "MM\x00+") {
		return openTIFF(path, o)
	}
	r, err := openPicture(file)
	return []*Raster{r}, err
}

func hasMagic(file io.ReaderAt, magics ...string) bool {
	var head [8]byte
	n, _ := file.ReadAt(head[:], 0)
	return slices.ContainsFunc(magics, func(magic string) bool { return strings.HasPrefix(string(head[:n]), magic) })
}

// Read fills dst with the box's stored levels, by depth, row, column and channel. A cell without data is NaN.
// It may be called from any goroutine.
func (r *Raster) Read(b geometry.Box, dst []float64) error {
	dst = dst[:b.Size.Cells()*r.Channels]
	if err := r.read(b, dst, 0, r.Channels); err != nil || r.NoData == nil {
		return err
	}
	for i, v := range dst {
		if v == *r.NoData {
			dst[i] = math.NaN()
		}
	}
	return nil
}

// ReadAlpha fills dst with each pixel's opacity, from 0 to 1.
func (r *Raster) ReadAlpha(b geometry.Box, dst []float64) (err error) {
	dst, opaque := dst[:b.Size.Cells()], r.opaque()
	if r.Alpha {
		err = r.read(b, dst, r.Channels, 1)
	}
	for i := range dst {
		if dst[i] /= opaque; !r.Alpha {
			dst[i] = 1
		}
	}
	return err
}

// read takes count samples of each pixel, from first.
func (r *Raster) read(b geometry.Box, dst []float64, first, count int) error {
	r.turn.Lock()
	if r.source == nil && r.err == nil {
		r.source, r.err = r.open()
	}
	from, err := r.source, r.err
	r.turn.Unlock()
	if err != nil {
		return r.failed(err)
	}
	var buffer []float64
	err = r.runs(b, func(n run) error {
		if n.sample == first && n.stride == count {
			return from.read(dst[n.pixel*count:][:n.pixels*count], n.cell)
		}
		low, high := max(n.sample, first), min(n.sample+n.stride, first+count)
		if low >= high {
			return nil
		}
		buffer = slices.Grow(buffer[:0], n.pixels*n.stride)[:n.pixels*n.stride]
		err := from.read(buffer, n.cell)
		for sample := low; sample < high; sample++ {
			for i := range n.pixels {
				dst[(n.pixel+i)*count+sample-first] = buffer[i*n.stride+sample-n.sample]
			}
		}
		return err
	})
	if err == nil {
		err = from.settle()
	}
	return r.failed(err)
}

func (r *Raster) failed(err error) error {
	if err == nil || strings.HasPrefix(err.Error(), r.Path) {
		return err
	}
	return fmt.Errorf("%s: %w", r.Path, disk.Cause(err))
}

// Close frees what Read has opened and decoded. No Read may be under way; a later one starts again.
func (r *Raster) Close() {
	r.turn.Lock()
	defer r.turn.Unlock()
	if r.source != nil && r.err == nil {
		r.source.close()
	}
	r.source, r.err = nil, nil
}
