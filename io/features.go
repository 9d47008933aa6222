package io

import (
	"cmp"

	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/stream"
	"example.com/cksvd/io/store"
)

// Features are stamped as codes of this version. Earlier readers ignore the version of a kind that they
// do not know, and would take /F for one more shard of its folder.
const featuresVersion = 3

// FeaturesWriter writes a row of pooled codes for each image. It holds only the names.
type FeaturesWriter struct {
	Outcome

	options CodesOptions
	pool    string
	grid    [3]int
	file    *stream.File
	rows    *stream.Column
	names   []string
}

// CreateFeatures starts a file of codes that are pooled in some way over each cell of a grid. It appears on Commit.
func CreateFeatures(out store.Output, options CodesOptions, pool string, grid [3]int) (w *FeaturesWriter, err error) {
	w = &FeaturesWriter{options: options, pool: pool, grid: grid}
	if w.file, err = stream.Create(out, options.Threads); err != nil {
		return nil, err
	}
	if w.rows, err = w.file.Column("F", floatType(options.Float64), options.Compression, int64(grid[0]*grid[1]*grid[2]*options.Atoms)); err != nil {
		w.Abort()
		return nil, err
	}
	return w, nil
}

// Append adds an image.
func (w *FeaturesWriter) Append(name string, row []float64) error {
	w.names = append(w.names, name)
	stream.AppendReals(w.rows, row)
	return w.file.Note(nil)
}

// Contents gives the number of rows so far, and what stands for them.
func (w *FeaturesWriter) Contents() (rows int64, checksum uint32) {
	return int64(len(w.names)), w.rows.Checksum()
}

// Commit finishes the file and puts it in place.
func (w *FeaturesWriter) Commit() error {
	defer w.Abort()
	root := w.file.Root()
	if err := w.file.Note(cmp.Or(
		w.record(root, featuresVersion, w.options, int64(len(w.names))), root.WriteStrings("names", w.names), root.WriteStrings("inputs", w.options.Inputs),
		root.SetAttributes(hdf5.Named{Name: "pool", Value: w.pool}, hdf5.Named{Name: "grid", Value: []int64{int64(w.grid[0]), int64(w.grid[1]), int64(w.grid[2])}}),
	)); err != nil {
		return err
	}
	return w.file.Commit()
}

// Abort discards the file. It does nothing after Commit.
func (w *FeaturesWriter) Abort() { w.file.Abort() }
