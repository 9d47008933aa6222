package raster

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/tiff"
)

func (w *Writer) startTIFF() error {
	name := filepath.Base(w.path)
	if w.to.TIFF == nil {
		if tiff.IsOMEName(name) && !w.to.endsInPlane() {
			w.order = w.to.planesLast()
		}
		w.to.TIFF = w.to.transposed(w.order).newTIFFLayout()
	}
	if len(w.to.Palette) != 3<<(8*w.to.Type.number().Size) || w.to.Type.IsFloat() {
		if w.to.Palette = nil; w.like.Palette != nil && w.to.Type != w.like.Type {
			w.lose("cannot show float32 through the palette, and is gray")
		}
	}
	w.to.TIFF = w.to.TIFF.Renamed(name)
	if w.to.Type != w.like.Type {
		w.to.TIFF = w.to.TIFF.OfFloats()
	}
	stack, err := w.to.transposed(w.order).stack(name)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", w.path, err)
	}
	if w.stored = stack.Type; w.to.Masked {
		w.mask = make([]byte, stack.MaskBytes())
	}
	if w.to.Bits > 0 && w.to.White() > 0 {
		w.lose("has the levels of %d bits in 16, so viewers will not take %g for white", w.to.Bits, w.to.White())
	}
	return w.startFile(stack.Header())
}

// planesLast orders the axes as OME must have them: each page is a picture.
func (i Info) planesLast() (order []int) {
	roles := "FZCYX"
	if i.RGB {
		roles = "FZYXC"
	}
	for _, role := range roles {
		for axis, own := range i.Axes {
			if own == role {
				order = append(order, axis)
			}
		}
	}
	return order
}

// transposed describes the raster with its axes in some order, or as they are for nil.
func (i Info) transposed(order []int) Info {
	i.Shape, i.Axes, i.Named = inOrder(i.Shape, order), string(inOrder([]byte(i.Axes), order)), string(inOrder([]byte(i.letters()), order))
	return i
}

// stack lays out a TIFF file of this name.
func (i Info) stack(name string) (tiff.Stack, error) {
	layout := i.TIFF
	s := tiff.Stack{
		Height: layout.Page[0], Width: layout.Page[1], Samples: layout.Page[2], Planar: layout.Planar, Photometric: layout.Photometric,
		Type: i.Type.number(), Tags: slices.Clone(layout.Tags), Later: layout.Later, Masked: i.Masked,
	}
	page := int64(s.Height) * int64(s.Width) * int64(s.Samples)
	if slices.Min(layout.Page[:]) < 1 || page < 1 || i.cells()%page != 0 || max(s.Height, s.Width) >= 1<<32 || s.Samples >= 1<<16 {
		return s, errors.New("a TIFF page cannot have this shape; write .npy or .h5")
	}
	s.Pages, s.Type.BigEndian = int(i.cells()/page), layout.BigEndian
	if look := i.Look; layout.Undescribed {
		look.Axes = i.letters()
		s.Describe(name, i.Shape, look, i.Guessed)
	}
	if i.NoData != nil && !slices.ContainsFunc(s.Tags, func(t tiff.Tag) bool { return t.ID == tiff.TagNoData }) {
		s.Tags = append(s.Tags, tiff.Text(tiff.TagNoData, fmt.Sprint(*i.NoData)))
	}
	if i.Palette != nil {
		s.Photometric, s.Tags = tiff.Palette, append(s.Tags, tiff.Shorts(tiff.TagPalette, i.Palette...))
	}
	if profile := i.profile(); profile != nil {
		s.Tags = append(s.Tags, tiff.Bytes(tiff.TagProfile, profile))
	}
	return s, nil
}

// newTIFFLayout makes pages of the last axes of what came from another format, so that its cells keep their order.
func (i Info) newTIFFLayout() *tiff.Layout {
	sides, axes := []int{1, 1}, "FF"
	for axis, n := range i.Shape {
		if n > 1 || i.Axes[axis] == 'Y' || i.Axes[axis] == 'X' {
			sides, axes = append(sides, int(n)), axes+i.Axes[axis:axis+1]
		}
	}
	n, layout := len(sides), &tiff.Layout{Photometric: tiff.BlackIsZero, Undescribed: true}
	switch {
	case strings.HasSuffix(axes, "C") && n > 4:
		layout.Page = [3]int(sides[n-3:])
	case n > 4 && axes[n-3] == 'C' && (i.RGB || i.Alpha):
		layout.Page, layout.Planar = [3]int{sides[n-2], sides[n-1], sides[n-3]}, true
	default:
		layout.Page = [3]int{sides[n-2], sides[n-1], 1}
	}
	extra := make([]uint16, layout.Page[2]-1)
	if i.RGB && len(extra) >= 2 {
		layout.Photometric, extra = tiff.RGB, extra[2:]
	}
	if len(extra) > 0 {
		if i.Alpha {
			extra[len(extra)-1] = tiff.UnassociatedAlpha
		}
		layout.Tags = append(layout.Tags, tiff.Shorts(tiff.TagExtraSamples, extra...))
	}
	return layout
}

// plainTIFF lays out what has changed its channels as a new file, with those tags of its input that say where it is.
func (i Info) plainTIFF() *tiff.Layout {
	if i.TIFF == nil {
		return nil
	}
	layout := i.newTIFFLayout()
	layout.Tags = append(layout.Tags, i.TIFF.Place()...)
	return layout
}

// markValid sets the bits of the mask pages for the pixels of a box that have data.
func (w *Writer) markValid(b geometry.Box, opacity []float64) {
	plane, shape := Info{}, slices.Clone(w.to.Shape)
	if at := strings.IndexByte(w.to.Axes, 'C'); at >= 0 {
		shape[at] = 1
	}
	plane.setAxes(shape, w.to.Axes)
	region, strides := plane.region(b)
	valid, ordered, width := make([]byte, len(opacity)), make([]byte, len(opacity)), int64(w.to.TIFF.Page[1])
	for i, alpha := range opacity {
		if alpha != 0 {
			valid[i] = 0x80
		}
	}
	array.Copy(ordered, valid, 1, region.Extent, array.Strides(region.Extent), strides)
	w.turn.Lock()
	defer w.turn.Unlock()
	for first, n := range region.Runs(plane.Shape) {
		for cell := first; cell < first+n; cell, ordered = cell+1, ordered[1:] {
			w.mask[cell/width*((width+7)/8)+cell%width/8] |= ordered[0] >> (cell % width % 8)
		}
	}
}
