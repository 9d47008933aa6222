package h5

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/hdf5"
)

// checkSources opens every source of a virtual dataset, because libhdf5 reads an absent one as zeros.
func (a *stored) checkSources(dataset hdf5.Object, depth int) error {
	if depth == maxNesting {
		return errCircle
	}
	sources, gaps, err := dataset.Sources()
	switch {
	case errors.Is(err, hdf5.ErrUnlimited):
		return fmt.Errorf("%w cannot be checked for gaps; give its source files as the shards", err)
	case err != nil:
		return damaged(err)
	case gaps > 0:
		return fmt.Errorf("no data written: %d of its %d cells have no virtual source; map them all, or give the source files as the shards", gaps, a.Cells())
	}
	const openSources = 64 // in one read; each takes half a megabyte
	a.MostCells = (a.Cells()/int64(len(sources)) + 1) * openSources
	var blocks []array.Block
	checked := map[[2]string]*array.Array{}
	for _, source := range sources {
		key := [2]string{source.File, source.Dataset}
		if checked[key] == nil {
			if checked[key], err = a.describeSource(source, depth); errors.Is(err, errCircle) {
				return errCircle
			} else if err != nil {
				return fmt.Errorf("its virtual source %w", err)
			}
		}
		if found := checked[key]; !supplies(found, source) {
			return fmt.Errorf("its virtual source %s is now %s, which does not fit its place; build the virtual dataset again", found.Name(), array.FormatShape(found.Shape))
		} else if found.Meaning.Alters() && !found.Meaning.Equal(a.Meaning) {
			return fmt.Errorf("its virtual source %s is packed or has missing values, which the virtual dataset does not say; give the source files as the shards", found.Name())
		}
		if b, ok := a.blockFrom(checked[key], source); ok {
			blocks = append(blocks, b)
		}
	}
	if len(blocks) == len(sources) {
		a.stack(blocks)
	}
	return nil
}

func (a *stored) describeSource(source hdf5.Source, depth int) (*array.Array, error) {
	path, found := a.home, true
	if source.File != "." {
		path, found = resolve(unescape(source.File), a.home, "HDF5_VDS_PREFIX")
	}
	if !found {
		return nil, fmt.Errorf("%s is missing; copy it along with this file", unescape(source.File))
	}
	file, err := OpenFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer file.Close()
	described, err := describe(file, path, unescape(source.Dataset), depth+1)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	a.Files = append(append(a.Files, path), described.Files...)
	return described, nil
}

// unescape undoes the printf-like quoting of the names of sources.
func unescape(name string) string { return strings.ReplaceAll(name, "%%", "%") }

func supplies(a *array.Array, source hdf5.Source) bool {
	if source.From.High == nil {
		return a.Cells() == source.Cells
	}
	for axis, last := range source.From.High {
		if len(source.From.High) != len(a.Shape) || last >= a.Shape[axis] {
			return false
		}
	}
	return true
}

// blockFrom recognises a source that only gives whole rows, as most do.
func (a *stored) blockFrom(found *array.Array, source hdf5.Source) (array.Block, bool) {
	if len(a.Shape) == 0 || len(found.Shape) == 0 || !slices.Equal(a.Shape[1:], found.Shape[1:]) || found.TypeName != a.TypeName {
		return array.Block{}, false
	}
	b := array.Block{Array: found}
	var taken int64
	b.First, taken = rowsWithin(source.From, found)
	b.At, b.N = rowsWithin(source.To, a.Array)
	return b, taken == b.N && source.Cells == b.N*array.Product(a.Shape[1:])
}

func rowsWithin(bounds hdf5.Bounds, a *array.Array) (first, n int64) {
	if bounds.Low == nil {
		return 0, a.Shape[0]
	}
	return bounds.Low[0], bounds.High[0] - bounds.Low[0] + 1
}

// stack keeps blocks that follow one another without overlap.
func (a *stored) stack(blocks []array.Block) {
	slices.SortFunc(blocks, func(x, y array.Block) int { return cmp.Compare(x.At, y.At) })
	var rows int64
	for _, b := range blocks {
		if b.At != rows {
			return
		}
		rows += b.N
	}
	a.Blocks = blocks
}
