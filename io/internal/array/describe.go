package array

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/hdf5"
)

// describe refuses whatever libhdf5 would silently read as zeros or fill values.
func describe(file hdf5.Object, path, name string) (*Array, error) {
	a, err := describeNested(file, path, name, 0)
	if err == nil {
		_, a.Version = identify(file)
	}
	return a, err
}

func describeNested(file hdf5.Object, path, name string, depth int) (*Array, error) {
	dataset, err := openDataset(file, name)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	a := &Array{Path: path, Dataset: name, Patch: text(dataset, "patch")}
	if a.Shape, a.Element, err = describeElements(dataset); err != nil {
		return nil, fmt.Errorf("%s is %w", name, damaged(err))
	}
	if !a.Element.Numeric {
		return nil, fmt.Errorf("%s has %w", name, wrongType(a.Element.Name))
	}
	if a.Storage, err = dataset.Storage(); err == nil {
		a.home, _, err = dataset.Home()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is %w", name, damaged(err))
	}
	if isScaledMINC(file, a) {
		return nil, foreign(minc, path)
	}
	if a.Meaning, err = readMeaning(file, dataset, a); err == nil && a.Cells() > 0 {
		err = a.checkStorage(dataset, depth)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return a, nil
}

func openDataset(file hdf5.Object, name string) (hdf5.Object, error) {
	object, err := openObject(file, name, 0)
	if err == nil {
		if object.IsDataset() {
			return object, nil
		}
		defer object.Close()
		if isSparse(object) {
			return object, sparseError(object, name)
		}
		err = fmt.Errorf("%s is a group, not a dataset", name)
	} else if !isDangling(err) || file.Has(name) {
		return object, err
	}
	if names, best := survey(file); best >= thin {
		return object, fmt.Errorf("%w; the file has %s", err, enumerate(names))
	}
	return object, err
}

// describeElements sees through MATLAB, which stores text and objects as integers, and an empty
// matrix as a vector of its sides.
func describeElements(dataset hdf5.Object) ([]int64, hdf5.Element, error) {
	shape, element, err := dataset.Describe()
	if err != nil {
		return nil, element, err
	}
	if class := text(dataset, "MATLAB_class"); class != "" {
		object, _ := dataset.Attribute("MATLAB_object_decode")
		empty, _ := dataset.Attribute("MATLAB_empty")
		switch {
		case class == "char":
			element = hdf5.Element{Name: "string"}
		case object.Exists:
			element = hdf5.Element{Name: "MATLAB " + class}
		case empty.Exists:
			shape = []int64{0}
		}
	}
	return shape, element, checkShape(shape)
}

func wrongType(name string) error {
	if name == "complex" {
		return errors.New("complex type; save the modulus, or the real and imaginary parts side by side")
	}
	return fmt.Errorf("%s type; save the samples as a plain array of floats or integers", name)
}

func (a *Array) checkStorage(dataset hdf5.Object, depth int) error {
	switch s := &a.Storage; {
	case s.Layout == hdf5.Virtual:
		return a.checkSources(dataset, depth)
	case s.Layout == hdf5.External:
		return a.locateRawFile(depth)
	case s.Layout != hdf5.Compact && s.Blocks == 0:
		return errors.New("no data written: the dataset was created but never filled; write it again")
	case s.Layout == hdf5.Chunked:
		return a.checkChunks()
	}
	return nil
}

func (a *Array) checkChunks() error {
	s := &a.Storage
	if len(s.Chunk) != len(a.Shape) || checkShape(s.Chunk) != nil || product(s.Chunk) == 0 {
		return errors.New("an impossible chunk shape; the file is damaged")
	}
	if size := product(s.Chunk) * int64(a.held().Size); size > filter.MaxChunkBytes {
		return fmt.Errorf("chunks of %d MiB exceed the limit of %d MiB; make smaller ones with h5repack", size>>20, filter.MaxChunkBytes>>20)
	}
	for _, stage := range s.Pipeline {
		if !filter.Decodable([]filter.Stage{stage}) && !hdf5.HasFilter(stage.ID) {
			return fmt.Errorf("the plugin for the HDF5 filter %s (%d) is missing; install %s, or set HDF5_PLUGIN_PATH to its folder", stage.ID, int(stage.ID), stage.ID.Package())
		}
	}
	chunks := int64(1)
	for axis, side := range s.Chunk {
		chunks *= (a.Shape[axis] + side - 1) / side
	}
	if s.Blocks < chunks {
		return fmt.Errorf("no data written to %d of its %d chunks; finish writing it, zeros included, or resize it to the part that is written", chunks-s.Blocks, chunks)
	}
	return nil
}

// locateRawFile finds data that lies outside the HDF5 file, so that it can be mapped. libhdf5
// would look only in the working directory, and pad a short file with zeros.
func (a *Array) locateRawFile(depth int) error {
	name := a.Storage.RawFiles[0]
	if len(a.Storage.RawFiles) > 1 || !a.Element.Type.Valid() || depth > 0 {
		return fmt.Errorf("this use of external raw files (%s) cannot be checked; copy the data into an ordinary dataset", strings.Join(a.Storage.RawFiles, ", "))
	}
	found, ok := resolve(name, a.home, "HDF5_EXTFILE_PREFIX")
	if !ok {
		return fmt.Errorf("its data is in a raw file, but %s is missing; copy it along with this one", name)
	}
	a.home = found
	if err := a.checkLength(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// checkLength makes sure that a raw file holds the whole array.
func (a *Array) checkLength() error {
	info, err := os.Stat(a.home)
	if need := a.Storage.Offset + a.Cells()*int64(a.held().Size); err == nil && info.Size() < need {
		return fmt.Errorf("%w: it has %d bytes of %d; copy or write it again", hdf5.ErrTruncated, info.Size(), need)
	}
	return err
}

// canonical gives one spelling for all paths to a file.
func canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	absolute, _ := filepath.Abs(path)
	return absolute
}
