package raster

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/zarr"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/store"
)

// CheckName refuses the name of an output whose format cannot be told from it.
func CheckName(path string) error {
	if input.OutputFormat(path) == "" {
		return fmt.Errorf("%s: an image's name must end in .png, .tif, .bmp or .jpg, and an array's in .npy, .h5, .zarr, .nii or .nii.gz", path)
	}
	return nil
}

// HoldsFloats tells the formats that do from those of photographs.
func HoldsFloats(path string) bool {
	format := input.OutputFormat(path)
	return format == "tiff" || Info{Format: format}.IsArray()
}

// Output says how to write a raster.
type Output struct {
	// White is the level that becomes white in an image of 8 or 16 bits, if the input has no white of its own or is an array.
	// Without it, a TIFF file keeps the levels, and other images take 1, 255 or 65535, whichever holds them.
	White float64
	// Type, if it is given, is float32 or the input's. Without it the format chooses.
	Type   Type
	Source *Raster     // whose transparency and mask to copy; without it, pixels that are NaN get those of no data
	Filled bool        // the pixels that have no data in Source have now
	Warn   func(error) // is told on Commit what the output could not hold
	// Team, for an output that IsShared, are ranks that all Create it, Write what it Wants of them, and Finish.
	Team store.Team
}

// Rounds reports whether an output without a Type would round to the whole levels of its input.
func (o Output) Rounds(like Info, path string) bool {
	switch format := input.OutputFormat(path); {
	case like.Type.IsFloat():
		return false
	case format == "npy" || format == "hdf5":
		return like.IsArray() && (like.NoData == nil || format == "hdf5")
	case Info{Format: format}.IsArray():
		return true
	}
	return o.White == 0 || !like.IsArray() // or else the levels are scaled
}

// canvas is a file in the making, in which the cells follow one another from some offset.
type canvas interface {
	WriteAt(raw []byte, offset int64) error
	Commit() error
	Abort()
}

// Writer writes an output box by box.
type Writer struct {
	Output
	place    store.Output
	path     string
	like, to Info        // to is what the canvas holds
	stored   number.Type // with its byte order
	canvas   canvas
	offset   int64         // of the cells in it
	scaled   *scaledCanvas // the canvas, if levels are scaled on Commit
	mask     []byte        // the bits of a TIFF file's mask pages
	chunks   *zarr.Writer  // of a Zarr, in place of the canvas's WriteAt
	order    []int         // the axes in the file from the slowest on, unless they are as in to
	finished bool
	losses   []error

	turn  sync.Mutex
	tally tally
}

// Create starts an output with the shape, type, sense and pixel size of like, as far as the format of its extension
// has them. An image that becomes a NumPy or HDF5 file is written as float64, unrounded.
func Create(out store.Output, like Info, o Output) (*Writer, error) {
	path := out.Path()
	if err := cmp.Or(CheckName(path), like.Check()); err != nil {
		return nil, err
	}
	w := &Writer{Output: o, place: out, path: path, like: like, to: like}
	if w.to.Format = input.OutputFormat(path); w.to.Format != "tiff" {
		w.to.Masked, w.to.Premultiplied = false, false
	}
	if o.Type != "" && o.Type != like.Type {
		w.to.Type, w.to.Bits = o.Type, 0
	}
	var err error
	switch {
	case o.Type == "float32" && !HoldsFloats(path):
		err = fmt.Errorf("%s cannot hold float32; write .tif, .npy or .h5", path)
	case w.to.Format == "zarr":
		err = w.startZarr()
	case w.to.Format == "nifti":
		err = w.startNIfTI()
	case w.to.IsArray():
		err = w.startArray()
	case w.to.Format == "tiff" && (o.Type != "" || o.White == 0 || !like.IsArray() || w.fitsPicture() != nil):
		err = w.startTIFF()
	default:
		err = w.startPicture()
	}
	if err != nil {
		w.Abort()
		return nil, err
	}
	return w, nil
}

// lose notes what the output cannot hold. The format may name settings.
func (w *Writer) lose(format string, args ...any) {
	w.losses = append(w.losses, fmt.Errorf("%s %w", w.path, setting.Errorf(format, args...)))
}

func (w *Writer) losePixelSize() {
	if w.like.isCalibrated() {
		w.lose("cannot hold the pixel size of %.6g %s; a .tif keeps it", w.like.Spacing[2], w.like.Unit)
	}
}

// dropAlpha makes the canvas one without it.
func (w *Writer) dropAlpha() {
	if !w.to.Alpha {
		return
	}
	shape, at := slices.Clone(w.to.Shape), strings.IndexByte(w.to.Axes, 'C')
	shape[at], w.to.Alpha = shape[at]-1, false
	if w.to.setAxes(shape, w.to.Axes); shape[at] == 1 {
		w.to.dropAxis(at)
	}
}

// Write stores a box of levels, by depth, row, column and channel, with NaN where there is no data.
// Each pixel must be written once, in any order and from any goroutine.
func (w *Writer) Write(b geometry.Box, values []float64) error {
	var seen tally
	opacity, values, err := w.settle(b, values, &seen)
	if err != nil {
		return err
	}
	if w.mask != nil {
		w.markValid(b, opacity)
	}
	var cells []float64
	var raw, ordered []byte
	channels, size, opaque, whole := w.to.Channels, w.stored.Size, w.to.opaque(), !w.to.Type.IsFloat()
	for part := range runsOf(b, w.to.samples()) {
		pixels := part.Size.Cells()
		if cells = cells[:0]; w.to.Alpha {
			for i := range pixels {
				alpha := opacity[i] * opaque
				if whole {
					alpha = math.Round(alpha)
				}
				cells = append(append(cells, values[i*channels:][:channels]...), alpha)
			}
			opacity = opacity[pixels:]
		} else {
			cells = append(cells, values[:pixels*channels]...)
		}
		values = values[pixels*channels:]
		w.fit(cells, &seen)
		raw, ordered = dense.Sized(raw, len(cells)*size), dense.Sized(ordered, len(cells)*size)
		number.Store(raw, cells, w.stored)
		region, strides := w.region(part)
		if w.chunks != nil {
			if err := w.chunks.Write(region, raw, strides); err != nil {
				return err
			}
			continue
		}
		array.Copy(ordered, raw, size, region.Extent, array.Strides(region.Extent), strides)
		rest := ordered
		for cell, n := range region.Runs(inOrder(w.to.Shape, w.order)) {
			if err := w.put(rest[:int(n)*size], cell); err != nil {
				return err
			}
			rest = rest[int(n)*size:]
		}
	}
	seen.pixels = int64(b.Size.Cells())
	w.turn.Lock()
	defer w.turn.Unlock()
	w.tally.add(seen)
	return nil
}

// region is that of a box in the file.
func (w *Writer) region(b geometry.Box) (array.Region, []int64) {
	r, strides := w.to.region(b)
	return array.Region{Origin: inOrder(r.Origin, w.order), Extent: inOrder(r.Extent, w.order)}, inOrder(strides, w.order)
}

func inOrder[T any](byAxis []T, order []int) (ordered []T) {
	if order == nil {
		return byAxis
	}
	for _, axis := range order {
		ordered = append(ordered, byAxis[axis])
	}
	return ordered
}

// put sends the pages of a stack to the places that they had in the input.
func (w *Writer) put(raw []byte, cell int64) error {
	if w.to.Format == "tiff" && w.to.TIFF != nil && w.to.TIFF.Order != nil {
		page := w.to.cells() / int64(len(w.to.TIFF.Order))
		cell = int64(w.to.TIFF.Order[cell/page])*page + cell%page
	}
	return w.canvas.WriteAt(raw, w.offset+cell*int64(w.stored.Size))
}

// Commit puts the file in place, and tells Warn what it lacks.
func (w *Writer) Commit() error {
	defer w.Abort()
	if err := w.Finish(); err != nil || w.Team != nil && w.Team.Rank() > 0 {
		return err
	}
	if w.mask != nil {
		if err := w.canvas.WriteAt(w.mask, w.offset+w.to.cells()*int64(w.stored.Size)); err != nil {
			return err
		}
	}
	if err := w.canvas.Commit(); err != nil {
		return err
	}
	w.loseExtras()
	w.noteTally()
	for _, loss := range w.losses {
		if w.Warn != nil {
			w.Warn(loss)
		}
	}
	return nil
}

// Abort discards the file. It does nothing after Commit, so it can be deferred.
func (w *Writer) Abort() {
	if w.canvas != nil {
		w.canvas.Abort()
	}
}

// White is, after Commit, the given level that the output's white stands for. It is 0 if the levels were kept.
func (w *Writer) White() float64 {
	if w.scaled == nil || w.scaled.white == w.scaled.top {
		return 0
	}
	return w.scaled.white
}
