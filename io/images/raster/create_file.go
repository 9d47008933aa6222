package raster

import (
	"cmp"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/array/npy"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/internal/stream"
)

// startFile starts a TIFF or NumPy file: a header, and then all cells in order.
func (w *Writer) startFile(header []byte) error {
	out, err := w.place.Create()
	if err != nil {
		return err
	}
	w.canvas, w.offset = out, int64(len(header))
	return cmp.Or(out.WriteAt(header, 0), out.Reserve(w.offset+w.to.cells()*int64(w.stored.Size)))
}

func (w *Writer) startArray() error {
	if w.dropAlpha(); !w.like.IsArray() && w.Type == "" || w.like.NoData != nil && w.to.Format == "npy" {
		if w.to.NoData = nil; w.Type != "float32" {
			w.to.Type = typeOf(number.Float64)
		}
	} else if w.to.Type == "float16" && w.to.Format == "hdf5" { // which libhdf5 has no name for
		w.to.Type = typeOf(number.Float32)
	}
	w.stored = w.to.Type.number()
	if w.to.Format == "npy" {
		w.losePixelSize()
		return w.startFile(npy.Header(w.stored, w.to.Shape))
	}
	file, err := stream.Create(w.place, 1)
	if err != nil {
		return err
	}
	w.canvas = file
	if w.offset, err = file.Root().Allocate("Y", w.stored, w.to.Shape); err == nil {
		err = w.annotate(file.Root())
	}
	return cmp.Or(file.Note(err), file.Reserve(w.offset+w.to.cells()*int64(w.stored.Size)))
}

// annotate records what HDF5 has attributes for.
func (w *Writer) annotate(root hdf5.Object) error {
	look := w.to.Look
	if look.Axes = ""; !w.to.Guessed && w.to.Named != "" {
		look.Axes = w.to.letters()
	}
	for axis, size := range look.Spacing {
		look.Spacing[axis] = array.Convert(size, look.Unit, "µm")
	}
	if look.Spacing[2] == 0 || !w.like.isCalibrated() {
		look.Spacing = [3]float64{}
		w.losePixelSize()
	}
	dataset, err := root.Open("Y")
	if err != nil {
		return err
	}
	return cmp.Or(h5.Annotate(dataset, w.stored, look), dataset.Close())
}
