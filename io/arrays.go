package io

import (
	"io"
	"path/filepath"
	"strings"

	"example.com/cksvd/io/array/npy"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/internal/stream"
	"example.com/cksvd/io/store"
)

// maxLoaded is the most values of an array that is read into memory whole.
const maxLoaded = 1 << 30

// ReadArray reads a whole array of an HDF5 or NumPy file, in row-major order. An empty dataset
// means /Y or the only plausible one. Missing values, NaN and Inf are refused.
func ReadArray(path, dataset string) (shape []int, values []float64, err error) {
	a, err := input.Open(path, dataset)
	if err != nil {
		return nil, nil, err
	}
	if values, err = a.Load(maxLoaded); err != nil {
		return nil, nil, err
	}
	for _, side := range a.Shape {
		shape = append(shape, int(side))
	}
	return shape, values, nil
}

// WriteArray writes a NumPy file if path ends in .npy, and otherwise an HDF5 file with the dataset /Y.
func WriteArray(path string, shape []int, values []float64) error {
	sides := make([]int64, len(shape))
	for i, side := range shape {
		sides[i] = int64(side)
	}
	if strings.EqualFold(filepath.Ext(path), ".npy") {
		return new(store.Guard).At(path).Write(func(w io.Writer) error {
			if _, err := w.Write(npy.Header(number.Float64, sides)); err != nil {
				return err
			}
			_, err := w.Write(number.Bytes(values))
			return err
		})
	}
	return writeMappable(path, sides, number.Bytes(values))
}

func writeMappable(path string, shape []int64, data []byte) error {
	file, err := stream.Create(new(store.Guard).At(path), 1)
	if err != nil {
		return err
	}
	defer file.Abort()
	offset, err := file.Root().Allocate("Y", number.Float64, shape)
	if err == nil && len(data) > 0 && len(shape) > 0 {
		err = recordChecksum(file.Root(), checksumRows(data, 0, int64(len(data))/shape[0]))
	}
	if err = file.Note(err); err == nil && len(data) > 0 {
		err = file.WriteAt(data, offset)
	}
	if err != nil {
		return err
	}
	return file.Commit()
}
