package raster

import (
	"cmp"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/zarr"
	"example.com/cksvd/io/store"
)

// zarrCanvas takes regions, and not runs of cells.
type zarrCanvas struct {
	*zarr.Writer
	folder *store.Folder
}

func (w *Writer) startZarr() error {
	w.keepLevels()
	w.stored = w.to.Type.number()
	plan := zarr.Plan{Shape: w.to.Shape, Type: w.stored, Look: w.to.Look, Roles: w.to.Axes}
	if plan.Axes = ""; !w.to.Guessed {
		plan.Axes = w.to.Named
	}
	if !w.like.isCalibrated() || array.Metres(plan.Unit) == 0 {
		plan.Spacing = [3]float64{}
	}
	if !plan.Inherits() {
		if plan.Spacing[2] == 0 {
			w.losePixelSize()
		}
		if plan.Spacing[2] > 0 || strings.HasSuffix(strings.ToLower(w.path), ".ome.zarr") {
			w.orderAsImage(&plan)
		}
	}
	folder, err := w.place.CreateFolder(w.Team)
	if err != nil {
		return err
	}
	rank, ranks := 0, 1
	if w.Team != nil {
		rank, ranks = w.Team.Rank(), w.Team.Size()
	}
	w.chunks = plan.Start(rank, ranks, folder.Put)
	w.canvas = zarrCanvas{w.chunks, folder}
	return nil
}

// keepLevels readies a canvas of the input's own type, unless that has no way to mark the pixels without data.
func (w *Writer) keepLevels() {
	marks := w.like.Alpha || w.like.Masked || w.to.NoData != nil && w.to.Format == "nifti"
	if w.dropAlpha(); marks || w.to.Type == "float16" && w.to.Format == "nifti" {
		if w.to.NoData = nil; w.to.Type.number().Size <= 2 || w.to.Type == "float32" {
			w.to.Type = "float32"
		} else {
			w.to.Type = "float64"
		}
	}
}

// orderAsImage puts the axes in OME-Zarr's order, if it has a place for each.
func (w *Writer) orderAsImage(plan *zarr.Plan) {
	letters, order := strings.NewReplacer("S", "C", "F", "T").Replace(w.to.letters()), []int(nil)
	for _, letter := range "TCZYX" {
		if axis := strings.IndexRune(letters, letter); axis >= 0 {
			order = append(order, axis)
		}
	}
	if len(order) == len(letters) && len(order) > 1 {
		w.order, plan.AsImage = order, true
		plan.Shape, plan.Axes, plan.Roles = inOrder(plan.Shape, order), string(inOrder([]byte(letters), order)), string(inOrder([]byte(plan.Roles), order))
	}
}

func (zarrCanvas) WriteAt([]byte, int64) error { panic("raster: a Zarr is written by regions") }

func (c zarrCanvas) Commit() error {
	var err error
	for name, content := range c.Files {
		err = cmp.Or(err, c.folder.Put(name, content))
	}
	if err != nil {
		return err
	}
	return c.folder.Commit()
}

func (c zarrCanvas) Abort() {
	_ = c.Close() // of course it is unfinished
	c.folder.Abort()
}
