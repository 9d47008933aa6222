package h5

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// stored is an array with what only libhdf5 needs to know of it.
type stored struct {
	*array.Array
	element hdf5.Element
	storage hdf5.Storage
	home    string // the file that holds the dataset, whatever links led to it
}

// Describe gives the named array of a file, or the only plausible matrix if dataset is empty.
func Describe(path, dataset string) ([]*array.Array, error) {
	file, err := OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if (dataset == "" || strings.HasSuffix(dataset, "/Data")) && isImaris(file) {
		a, err := describeImaris(file, path, dataset)
		if err != nil {
			return nil, err
		}
		return []*array.Array{a}, nil
	}
	var rivals []rival
	if dataset == "" {
		if dataset, rivals, err = search(file); err != nil {
			return nil, err
		}
	}
	a, err := describe(file, path, dataset, 0)
	if err != nil {
		return nil, err
	}
	_, a.Version = identify(file)
	notePassedOver(a, rivals)
	return []*array.Array{a}, nil
}

// describe refuses whatever libhdf5 would silently read as zeros or fill values.
func describe(file hdf5.Object, path, name string, depth int) (*array.Array, error) {
	name = "/" + strings.TrimLeft(name, "/")
	dataset, err := openDataset(file, name)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	a := &stored{Array: &array.Array{Path: path, Dataset: name, Patch: text(dataset, "patch")}}
	if sum, _ := dataset.Attribute(ChecksumAttribute); len(sum.Numbers) == 1 {
		a.Checksum = new(uint32(sum.Numbers[0]))
	}
	if a.Shape, a.element, err = describeElements(dataset); err != nil {
		return nil, fmt.Errorf("%s is %w", name, damaged(err))
	}
	if !a.element.Numeric {
		return nil, fmt.Errorf("%s has %w", name, array.WrongType(a.element.Name))
	}
	if a.storage, err = dataset.Storage(); err == nil {
		a.home, _, err = dataset.Home()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is %w", name, damaged(err))
	}
	if a.Type, a.TypeName = cmp.Or(a.element.Type, number.Float64), a.element.Name; isScaledMINC(file, a.Array) {
		return nil, minc.Refuse(path)
	}
	a.describeStorage()
	if err = a.readMeaning(file, dataset); err == nil && a.Cells() > 0 {
		err = a.checkStorage(dataset, depth)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if depth == 0 {
		a.readLook(file, dataset)
	}
	return a.Array, nil
}

func (a *stored) describeStorage() {
	s := &a.storage
	a.Storage = array.Storage{Open: a.open, Layout: string(s.Layout), Chunk: s.Chunk, Files: []string{a.home}}
	for _, stage := range s.Pipeline {
		a.Filters = append(a.Filters, stage.ID.String())
	}
	switch {
	case a.Filters != nil:
		a.Obstacle = "its chunks are filtered (" + strings.Join(a.Filters, ", ") + ")"
	case s.Layout == hdf5.Chunked:
		a.Obstacle = "it is stored in chunks"
	case s.Layout == hdf5.Compact:
		a.Obstacle = "it is stored in the dataset's header"
	case s.Layout == hdf5.Virtual:
		a.Obstacle = "it must be put together from its sources"
	case !a.element.Type.Valid():
		a.Obstacle = "only libhdf5 can convert its type"
	default:
		a.Run = &array.Run{File: a.home, Offset: s.Offset}
	}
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
		return object, fmt.Errorf("%w; the file has %s", err, array.Enumerate(names))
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
	return shape, element, array.CheckShape(shape)
}

func (a *stored) checkStorage(dataset hdf5.Object, depth int) error {
	switch s := &a.storage; {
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

func (a *stored) checkChunks() error {
	s := &a.storage
	if len(s.Chunk) != len(a.Shape) || array.CheckShape(s.Chunk) != nil || array.Product(s.Chunk) == 0 {
		return errors.New("an impossible chunk shape; the file is damaged")
	}
	if size := array.Product(s.Chunk) * int64(a.Type.Size); size > filter.MaxChunkBytes {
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
func (a *stored) locateRawFile(depth int) error {
	name := a.storage.RawFiles[0]
	if len(a.storage.RawFiles) > 1 || a.Run == nil || depth > 0 {
		return fmt.Errorf("this use of external raw files (%s) cannot be checked; copy the data into an ordinary dataset", strings.Join(a.storage.RawFiles, ", "))
	}
	found, ok := resolve(name, a.home, "HDF5_EXTFILE_PREFIX")
	if !ok {
		return fmt.Errorf("its data is in a raw file, but %s is missing; copy it along with this one", name)
	}
	a.Run.File, a.Files = found, append(a.Files, found)
	if err := a.CheckLength(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// canonical gives one spelling for all paths to a file.
func canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	absolute, _ := filepath.Abs(path)
	return absolute
}
