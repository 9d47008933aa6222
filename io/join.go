package io

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// AppendFile adds all the samples of another codes file for the same dictionary, in bounded memory.
// That is how one rank joins the others' parts to its own.
func (w *CodesWriter) AppendFile(ctx context.Context, path string) error {
	part, err := openCodes(path)
	if err != nil {
		return err
	}
	defer part.Close()
	if part.atoms != int64(w.options.Atoms) || part.hasMean != w.options.Mean {
		return fmt.Errorf("%s holds the codes of another dictionary or other settings", path)
	}
	err = w.copyPlaces(ctx, path, new(knownRuns), 0, part.Samples, w.samples, nil)
	copyAll := func(name string, t number.Type, first, n int64, add func([]byte)) {
		if err == nil {
			err = part.scan(ctx, name, t, first, n, func(block []byte) error {
				add(block)
				return w.file.Note(nil)
			})
		}
	}
	copyAll("/X/data", floatType(w.options.Float64), 0, part.nonZeros, w.data.Append)
	copyAll("/X/indices", number.Int32, 0, part.nonZeros, func(block []byte) { w.appendIndices(number.View[int32](block)) })
	copyAll("/X/indptr", number.Int64, 1, part.Samples, func(block []byte) { w.appendEnds(number.View[int64](block), w.nonZeros) })
	if _, known := part.vectors["/error"]; known {
		copyAll("/error", floatType(w.options.Float64), 0, part.Samples, w.errors.Append)
	} else {
		w.appendErrors(nil, part.Samples)
	}
	if part.hasMean {
		copyAll("/mean", number.Float64, 0, part.Samples, func(block []byte) { w.appendMeans(number.View[float64](block)) })
	}
	w.nonZeros += part.nonZeros
	return err
}

// codesFile is an open codes file whose datasets agree in length.
type codesFile struct {
	Path    string
	Samples int64

	file            hdf5.Object
	vectors         map[string]hdf5.Object // stay open, since each has the cache of its chunks
	values          *array.Array
	atoms, nonZeros int64
	hasMean         bool
}

func openCodes(path string) (*codesFile, error) {
	values, err := input.Open(path, "X/data")
	if err == nil {
		err = checkVersion(path, values.Version)
	}
	if err != nil {
		return nil, err
	}
	c := &codesFile{Path: path, vectors: map[string]hdf5.Object{}, values: values, nonZeros: values.Cells()}
	if c.file, err = h5.OpenFile(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := c.openVectors(); err != nil {
		c.Close()
		return nil, c.damaged(err)
	}
	return c, nil
}

func (c *codesFile) openVectors() error {
	group, err := c.file.Open("X")
	if err != nil {
		return err
	}
	defer group.Close()
	shape, _ := group.Attribute("shape")
	if len(shape.Numbers) != 2 {
		return errors.New("/X has no shape")
	}
	if c.Samples, c.atoms, c.hasMean = int64(shape.Numbers[0]), int64(shape.Numbers[1]), c.file.Has("mean"); c.hasMean {
		err = c.open("/mean", c.Samples)
	}
	if c.file.Has("error") { // files of earlier releases lack it
		err = cmp.Or(err, c.open("/error", c.Samples))
	}
	return cmp.Or(err, c.open("/X/data", c.nonZeros), c.open("/X/indices", c.nonZeros), c.open("/X/indptr", c.Samples+1))
}

func (c *codesFile) open(name string, length int64) error {
	a, err := input.Open(c.Path, name)
	if err != nil {
		return err
	}
	if !slices.Equal(a.Shape, []int64{length}) {
		return fmt.Errorf("%s has the shape %s in place of %d", name, array.FormatShape(a.Shape), length)
	}
	vector, err := c.file.Open(name)
	if err == nil {
		c.vectors[name] = vector
	}
	return err
}

// Close frees the file.
func (c *codesFile) Close() {
	for _, vector := range c.vectors {
		vector.Close()
	}
	c.file.Close()
}

func (c *codesFile) damaged(err error) error {
	return fmt.Errorf("%s: the codes are damaged (%w); encode again", c.Path, err)
}

func readValues[T int32 | int64 | float64](c *codesFile, name string, t number.Type, first, n int64) ([]T, error) {
	values := make([]T, n)
	if n == 0 {
		return values, nil
	}
	return values, c.vectors[name].Read([]int64{first}, []int64{n}, t, number.Bytes(values))
}

// scan hands use n values of a vector from first, block by block.
func (c *codesFile) scan(ctx context.Context, name string, t number.Type, first, n int64, use func([]byte) error) error {
	const blockValues = 1 << 17 // whole chunks of ours
	buffer := make([]byte, min(n, blockValues)*int64(t.Size))
	for end := first + n; first < end; {
		count := min(end-first, blockValues-first%blockValues)
		block := buffer[:count*int64(t.Size)]
		if err := c.vectors[name].Read([]int64{first}, []int64{count}, t, block); err != nil {
			return c.damaged(err)
		}
		if err := cmp.Or(use(block), context.Cause(ctx)); err != nil {
			return err
		}
		first += count
	}
	return nil
}
