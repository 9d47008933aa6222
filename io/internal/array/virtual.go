package array

import (
	"errors"
	"fmt"
	"strings"

	"example.com/cksvd/io/internal/hdf5"
)

// checkSources opens every source of a virtual dataset, because libhdf5 reads an absent one as zeros.
func (a *Array) checkSources(dataset hdf5.Object, depth int) error {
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
	a.Storage.Blocks = int64(len(sources))
	var blocks []block
	checked := map[[2]string]*Array{}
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
			return fmt.Errorf("its virtual source %s is now %s, which does not fit its place; build the virtual dataset again", found.Name(), FormatShape(found.Shape))
		} else if found.Meaning.alters() && !found.Meaning.equal(a.Meaning) {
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

func (a *Array) describeSource(source hdf5.Source, depth int) (*Array, error) {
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
	described, err := describeNested(file, path, "/"+strings.TrimLeft(unescape(source.Dataset), "/"), depth+1)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	a.sources = append(append(a.sources, path), described.needs()...)
	return described, nil
}

// unescape undoes the printf-like quoting of the names of sources.
func unescape(name string) string { return strings.ReplaceAll(name, "%%", "%") }

func supplies(a *Array, source hdf5.Source) bool {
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

// needs lists the files that the array's bytes lie in, or are reached through.
func (a *Array) needs() []string { return append([]string{a.home}, a.sources...) }
