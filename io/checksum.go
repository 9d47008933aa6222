package io

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/internal/hdf5"
)

// HDF5 has checksums only for chunks, which cannot be mapped. So a contiguous /Y carries one of ours.
const checksumAttribute = "row_checksum"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksumRows adds up each row's CRC-32C, started from its number, so rows may come in any order.
func checksumRows(rows []byte, first, rowBytes int64) (sum uint32) {
	for row := range slices.Chunk(rows, int(rowBytes)) {
		sum += crc32.Update(uint32(first), castagnoli, row)
		first++
	}
	return sum
}

func recordChecksum(file hdf5.Object, sum uint32) error {
	dataset, err := file.Open("Y")
	if err != nil {
		return err
	}
	return cmp.Or(dataset.SetAttributes(hdf5.Named{Name: checksumAttribute, Value: int64(sum)}), dataset.Close())
}

// isAltered reports whether an array has a checksum of ours that its values no longer match.
func isAltered(ctx context.Context, a *array.Array) (bool, error) {
	file, err := h5.OpenFile(a.Path)
	if err != nil {
		return false, nil //nolint:nilerr // a NumPy file
	}
	defer file.Close()
	dataset, err := file.Open(a.Dataset)
	if err != nil {
		return false, fmt.Errorf("%s: %w", a.Name(), err)
	}
	defer dataset.Close()
	recorded, err := dataset.Attribute(checksumAttribute)
	m := a.Matrix(false)
	if err != nil {
		return false, fmt.Errorf("%s: %w", a.Name(), err)
	} else if len(recorded.Numbers) != 1 || m.Obstacle() != "" || a.Cells() == 0 {
		return false, nil
	}
	var sum uint32
	for first, run := int64(0), 1+(64<<20)/m.RowBytes(); first < m.Rows && ctx.Err() == nil; first += run {
		for _, piece := range m.Pieces(first, min(run, m.Rows-first)) {
			rows, err := piece.Open(ctx, array.Target{}, 1)
			if err != nil {
				return false, err
			}
			sum += checksumRows(rows.Bytes(0, rows.Len), rows.First, m.RowBytes())
			rows.Close()
		}
	}
	return float64(sum) != recorded.Numbers[0], context.Cause(ctx)
}
