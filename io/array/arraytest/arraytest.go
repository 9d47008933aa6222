// Package arraytest lets tests write and read whole arrays.
package arraytest

import (
	"cmp"
	"os"
	"strings"

	"example.com/cksvd/io/array/npy"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/internal/stream"
	"example.com/cksvd/io/store/storetest"
)

// Read gives the values in row-major order.
func Read(path, dataset string) (shape []int, values []float64, err error) {
	a, err := input.Open(path, dataset)
	if err != nil {
		return nil, nil, err
	}
	for _, side := range a.Shape {
		shape = append(shape, int(side))
	}
	values, err = a.Load()
	return shape, values, err
}

// Write makes a NumPy file if path ends in .npy, and otherwise an HDF5 file with the contiguous dataset /Y.
func Write(path string, shape []int, values []float64) error {
	sides := make([]int64, len(shape))
	for i, side := range shape {
		sides[i] = int64(side)
	}
	if strings.HasSuffix(path, ".npy") {
		return os.WriteFile(path, append(npy.Header(number.Float64, sides), number.Bytes(values)...), 0o666)
	}
	file, err := stream.Create(storetest.At(path), 1)
	if err != nil {
		return err
	}
	offset, err := file.Root().Allocate("Y", number.Float64, sides)
	return cmp.Or(err, file.WriteAt(number.Bytes(values), max(offset, 0)), file.Commit())
}
