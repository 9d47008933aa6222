package io

import (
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
	defer part.file.Close()
	if part.atoms != int64(w.options.Atoms) || part.hasMean != w.options.Mean {
		return fmt.Errorf("%s holds the codes of another dictionary or other settings", path)
	}
	err = w.copyPlaces(ctx, path, new(knownRuns), 0, part.samples, w.samples, nil)
	copyAll := func(name string, t number.Type, first, n int64, add func([]byte)) {
		if err == nil {
			err = part.scan(ctx, name, t, first, n, func(block []byte) error {
				add(block)
				return w.file.Note(nil)
			})
		}
	}
	copyAll("/X/data", floatType(w.options.Float64), 0, part.nonZeros, w.data.Append)
	copyAll("/X/indices", number.Int32, 0, part.nonZeros, w.indices.Append)
	copyAll("/X/indptr", number.Int64, 1, part.samples, func(block []byte) { w.appendEnds(number.View[int64](block), w.nonZeros) })
	if part.hasMean {
		copyAll("/mean", number.Float64, 0, part.samples, func(block []byte) { w.appendMeans(number.View[float64](block)) })
	}
	w.nonZeros += part.nonZeros
	return err
}

// codesFile is an open codes file whose datasets agree in length.
type codesFile struct {
	path                     string
	file                     hdf5.Object
	values                   *array.Array
	samples, atoms, nonZeros int64
	hasMean                  bool
}

func openCodes(path string) (*codesFile, error) {
	values, err := input.Open(path, "X/data")
	if err == nil {
		err = checkVersion(path, values.Version)
	}
	if err != nil {
		return nil, err
	}
	c := &codesFile{path: path, values: values, nonZeros: values.Cells()}
	if c.file, err = h5.OpenFile(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := c.readShape(); err != nil {
		c.file.Close()
		return nil, err
	}
	return c, nil
}

func (c *codesFile) readShape() error {
	group, err := c.file.Open("X")
	if err != nil {
		return c.damaged(err)
	}
	defer group.Close()
	shape, _ := group.Attribute("shape")
	if len(shape.Numbers) != 2 {
		return c.damaged(errors.New("/X has no shape"))
	}
	c.samples, c.atoms, c.hasMean = int64(shape.Numbers[0]), int64(shape.Numbers[1]), c.file.Has("mean")
	lengths := map[string]int64{"/X/data": c.nonZeros, "/X/indices": c.nonZeros, "/X/indptr": c.samples + 1}
	if c.hasMean {
		lengths["/mean"] = c.samples
	}
	for name, length := range lengths {
		a, err := input.Open(c.path, name)
		if err != nil {
			return err
		}
		if !slices.Equal(a.Shape, []int64{length}) {
			return c.damaged(fmt.Errorf("%s has the shape %s in place of %d", name, array.FormatShape(a.Shape), length))
		}
	}
	return nil
}

func (c *codesFile) damaged(err error) error {
	return fmt.Errorf("%s: the codes are damaged (%w); encode again", c.path, err)
}

// scan hands use n values of a vector from first, block by block.
func (c *codesFile) scan(ctx context.Context, name string, t number.Type, first, n int64, use func([]byte) error) error {
	const blockValues = 1 << 17 // whole chunks of ours
	dataset, err := c.file.Open(name)
	if err != nil {
		return c.damaged(err)
	}
	defer dataset.Close()
	buffer := make([]byte, min(n, blockValues)*int64(t.Size))
	for end := first + n; first < end; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		count := min(end-first, blockValues-first%blockValues)
		block := buffer[:count*int64(t.Size)]
		if err := dataset.Read([]int64{first}, []int64{count}, t, block); err != nil {
			return c.damaged(err)
		}
		if err := use(block); err != nil {
			return err
		}
		first += count
	}
	return nil
}
