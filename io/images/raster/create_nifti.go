package raster

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/nifti"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/store"
)

func (w *Writer) startNIfTI() error {
	w.keepLevels()
	header, shape := nifti.Inherited(w.to.Look), w.to.Shape
	for axis := range slices.Backward(shape) {
		w.order = append(w.order, axis)
	}
	if header == nil {
		look := w.to.Look
		if !w.like.isCalibrated() || array.Metres(look.Unit) == 0 {
			look.Spacing = [3]float64{}
			w.losePixelSize()
		}
		w.order, shape = w.to.niftiAxes()
		header = nifti.NewHeader(shape, look)
	}
	if err := header.Hold(shape, w.to.Type.number()); err != nil {
		return fmt.Errorf("cannot write %s: %w", w.path, err)
	}
	w.stored = w.to.Type.number()
	if w.stored.BigEndian = header.BigEndian(); !strings.EqualFold(filepath.Ext(w.path), ".gz") {
		return w.startFile(header)
	}
	file, err := w.place.Create()
	if err != nil {
		return err
	}
	c := &gzipCanvas{file: file}
	w.canvas, w.offset = c, int64(len(header))
	if c.plain, err = disk.NewScratch(filepath.Dir(file.OS.Name()), w.offset+w.to.cells()*int64(w.stored.Size)); err != nil {
		return file.Failed(disk.Cause(err))
	}
	return c.WriteAt(header, 0)
}

// niftiAxes gives each axis its place among those of NIfTI. It returns the axes from the slowest on, and the shape from the fastest.
func (i Info) niftiAxes() (order []int, shape []int64) {
	placed := slices.Repeat([]int{-1}, len(nifti.Axes)+len(i.Shape))
	for axis, letter := range strings.NewReplacer("S", "C", "F", "T").Replace(i.letters()) {
		at := strings.IndexRune(nifti.Axes, letter)
		for at < 0 || placed[at] >= 0 {
			at = max(at+1, strings.IndexByte(nifti.Axes, 'F'))
		}
		placed[at] = axis
	}
	for _, axis := range slices.Backward(placed) {
		if axis >= 0 {
			order, shape = append(order, axis), slices.Insert(shape, 0, i.Shape[axis])
		} else if shape != nil {
			shape = slices.Insert(shape, 0, 1)
		}
	}
	return order, shape
}

// gzipCanvas gathers a file in scratch space beside it, since a stream can only be written in order.
type gzipCanvas struct {
	file  *store.File
	plain *disk.Scratch
}

func (c *gzipCanvas) WriteAt(raw []byte, offset int64) error { return c.plain.Put(raw, offset) }

func (c *gzipCanvas) Commit() (err error) {
	stream := gzip.NewWriter(c.file)
	for part := range slices.Chunk(c.plain.Bytes, 4<<20) {
		if _, err = stream.Write(part); err != nil {
			break
		}
		disk.Release(part)
	}
	if err = cmp.Or(err, stream.Close()); err != nil {
		return err
	}
	return c.file.Commit()
}

func (c *gzipCanvas) Abort() {
	if c.file.Abort(); c.plain != nil {
		c.plain.Close()
	}
}
