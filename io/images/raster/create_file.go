package raster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/array/npy"
	"example.com/cksvd/io/array/tiff"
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
	if w.dropAlpha(); !w.like.IsArray() || w.like.NoData != nil && w.to.Format == "npy" {
		w.to.Type, w.to.NoData = typeOf(number.Float64), nil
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

// annotate records the pixel size and the mark of missing cells.
func (w *Writer) annotate(root hdf5.Object) error {
	var attributes []hdf5.Named
	if w.to.NoData != nil {
		attributes = append(attributes, hdf5.Named{Name: "_FillValue", Value: []float64{*w.to.NoData}})
	}
	if unit, sizes := array.Metres(w.like.Unit)/array.Metres("µm"), w.like.Spacing; unit == 0 || !w.like.isCalibrated() {
		w.losePixelSize()
	} else {
		microns := []float64{sizes[0] * unit, sizes[1] * unit, sizes[2] * unit}
		if sizes[0] == 0 {
			microns = microns[1:]
		}
		attributes = append(attributes, hdf5.Named{Name: h5.SpacingAttribute, Value: microns})
	}
	dataset, err := root.Open("Y")
	if err != nil {
		return err
	}
	return cmp.Or(dataset.SetAttributes(attributes...), dataset.Close())
}

func (w *Writer) startTIFF() error {
	stack, err := w.to.stack(filepath.Base(w.path))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", w.path, err)
	}
	w.stored = stack.Type
	return w.startFile(stack.Header())
}

// stack lays out a TIFF file of this name.
func (i Info) stack(name string) (tiff.Stack, error) {
	layout := i.TIFF
	if layout == nil {
		layout = i.newTIFFLayout()
	}
	s := tiff.Stack{Height: layout.Page[0], Width: layout.Page[1], Samples: layout.Page[2], Planar: layout.Planar, Photometric: layout.Photometric, Type: i.Type.number()}
	page := int64(s.Height) * int64(s.Width) * int64(s.Samples)
	if slices.Min(layout.Page[:]) < 1 || page < 1 || i.cells()%page != 0 || max(s.Height, s.Width) >= 1<<32 || s.Samples >= 1<<16 {
		return s, errors.New("a TIFF page cannot have this shape; write .npy or .h5")
	}
	s.Pages, s.Type.BigEndian = int(i.cells()/page), layout.BigEndian
	for _, tag := range layout.Tags {
		if tag.ID == tiff.TagDescription {
			attribute := func(file string) string { return `FileName="` + html.EscapeString(file) + `"` }
			tag = tiff.Text(tag.ID, strings.ReplaceAll(tag.Text(), attribute(layout.Name), attribute(name)))
		}
		s.Tags = append(s.Tags, tag)
	}
	if i.Palette != nil {
		s.Photometric, s.Tags = tiff.Palette, append(s.Tags, tiff.Shorts(tiff.TagPalette, i.Palette...))
	}
	return s, nil
}

// newTIFFLayout describes what came from another format as tifffile would.
func (i Info) newTIFFLayout() *tiff.Layout {
	layout := &tiff.Layout{Page: [3]int{i.Size[1], i.Size[2], i.samples()}, Planar: strings.HasPrefix(i.Axes, "C"), Photometric: tiff.BlackIsZero}
	extra := make([]uint16, i.samples()-1)
	if i.RGB {
		layout.Photometric, extra = tiff.RGB, extra[2:]
	}
	if i.Alpha {
		extra[len(extra)-1] = tiff.UnassociatedAlpha
	}
	if len(extra) > 0 {
		layout.Tags = append(layout.Tags, tiff.Shorts(tiff.TagExtraSamples, extra...))
	}
	if i.NoData != nil {
		layout.Tags = append(layout.Tags, tiff.Text(tiff.TagNoData, fmt.Sprint(*i.NoData)))
	}
	description := map[string]any{"shape": i.Shape}
	if density := i.perMetre(); density[0] > 0 {
		layout.Tags = append(layout.Tags, tiff.Resolution(density[1]/100, density[0]/100, tiff.Centimetre)...)
		if i.Spacing[0] > 0 {
			description["spacing"], description["unit"] = i.Spacing[0]*array.Metres(i.Unit)*100, "cm"
		}
	}
	text, _ := json.Marshal(description) // of numbers that are finite
	// tifffile knows its description by the space after the colon.
	layout.Tags = append(layout.Tags, tiff.Text(tiff.TagDescription, strings.ReplaceAll(string(text), ":", ": ")))
	return layout
}
