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
	"example.com/cksvd/io/store"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksumRows adds up each row's CRC-32C, started from its number, so rows may come in any order.
func checksumRows(rows []byte, first, rowBytes int64) (sum uint32) {
	for row := range slices.Chunk(rows, int(rowBytes)) {
		sum += crc32.Update(uint32(first), castagnoli, row)
		first++
	}
	return sum
}

func checksumOf(rows *array.Rows, first, n int64) (sum uint32) {
	for row, raw := range rows.Stored(first, n) {
		sum += checksumRows(raw, rows.First+row, rows.Matrix.RowBytes())
	}
	return sum
}

func recordChecksum(file hdf5.Object, sum uint32) error {
	dataset, err := file.Open("Y")
	if err != nil {
		return err
	}
	return cmp.Or(dataset.SetAttributes(hdf5.Named{Name: h5.ChecksumAttribute, Value: int64(sum)}), dataset.Close())
}

// Verify refuses an array with a checksum of ours that its values no longer match.
func Verify(ctx context.Context, a *array.Array) error {
	if a.Checksum == nil || a.Cells() == 0 || len(a.Shape) == 0 {
		return nil
	}
	m := a.Matrix(false)
	if m.Obstacle() != "" {
		return nil
	}
	var sum uint32
	for first, run := int64(0), 1+(64<<20)/m.RowBytes(); first < m.Rows && ctx.Err() == nil; first += run {
		for _, piece := range m.Pieces(first, min(run, m.Rows-first)) {
			rows, err := piece.Open(ctx, array.Target{}, 1)
			if err != nil {
				return err
			}
			sum += checksumOf(rows, 0, rows.Len)
			rows.Close()
		}
	}
	if ctx.Err() != nil || sum == *a.Checksum {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s: its values no longer match their checksum, so copy or write the file again; or, to accept an edit of yours, "+
		"delete that attribute, in h5py by del f[%q].attrs[%q]", a.Name(), a.Dataset, h5.ChecksumAttribute)
}

// Residue is the checksum of n rows from first, less that recorded by each shard which begins among them. So a reader
// of all rows verifies them on its way: if the sum over all ranks is 0, modulo 2³², it can leave out Verify.
func (c *Corpus) Residue(first, n int64) (sum uint32) {
	for s := range c.spans(first, n) {
		m, row := s.part.Matrix, s.part.First+s.first
		if m.Checksum == nil {
			continue
		}
		if sum += checksumOf(s.part, s.first, s.n); row == 0 {
			sum -= *m.Checksum
		}
	}
	return sum
}

// Digest is store.DigestBytes of n rows from first. This rank's rows begin at offset in the corpus.
func (c *Corpus) Digest(offset, first, n int64) (sum uint32) {
	for s := range c.spans(first, n) {
		for row, raw := range s.part.Stored(s.first, s.n) {
			sum += store.DigestBytes(raw, offset+first+row-s.first, s.part.Matrix.RowBytes())
		}
		first += s.n
	}
	return sum
}

// Verify reads the shards that begin among this rank's rows, and refuses one that does not match its checksum.
func (c *Corpus) Verify(ctx context.Context) error {
	for _, part := range c.parts {
		if part.First == 0 {
			if err := Verify(ctx, part.Matrix.Array); err != nil {
				return err
			}
		}
	}
	return nil
}
