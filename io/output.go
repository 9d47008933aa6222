package io

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/stream"
	"example.com/cksvd/io/store"
)

// writeHDF5 writes a file that fill makes in one go.
func writeHDF5(out store.Output, fill func(file hdf5.Object) error) error {
	file, err := stream.Create(out, 1)
	if err != nil {
		return err
	}
	defer file.Abort()
	if err := file.Note(fill(file.Root())); err != nil {
		return err
	}
	return file.Commit()
}

// formatSuffixes are those that promise a format. HDF5 goes by many more names than these.
var formatSuffixes = []string{
	".h5", ".hdf5", ".npy", ".npz", ".csv", ".tsv", ".json", ".pkl", ".pt", ".safetensors", ".zarr", ".parquet",
	".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pdf", ".svg", ".html",
}

// CheckName refuses a path whose suffix promises another format than the one that will be written
// there: ".h5", ".png" or ".html".
func CheckName(path, format string) error {
	given := filepath.Ext(path)
	suffix := strings.Replace(strings.ToLower(given), ".hdf5", ".h5", 1)
	if suffix == format || !slices.Contains(formatSuffixes, suffix) {
		return nil
	}
	name := strings.ToUpper(strings.Replace(format[1:], "h5", "hdf5", 1))
	return fmt.Errorf("cannot write %s: this output is %s, so name it %s", path, name, strings.TrimSuffix(path, given)+format)
}

// CheckOutput makes sure that path can be written, and that it is neither one of the inputs,
// under any name, nor a file that one of them links to. It also clears the folder of
// unfinished outputs that killed processes of this machine have left.
func CheckOutput(path string, inputs []string) error {
	if existing, err := os.Stat(path); err == nil {
		isOutput := func(other string) bool {
			info, err := os.Stat(other)
			return err == nil && os.SameFile(info, existing)
		}
		mayHoldSamples := !isResult(path)
		for _, input := range inputs {
			if isOutput(input) {
				return fmt.Errorf("the output %s is also an input; write elsewhere", path)
			}
			if mayHoldSamples && h5.DrawsOn(input, isOutput) {
				return fmt.Errorf("the output %s holds data of the input %s; write elsewhere", path, input)
			}
		}
	}
	out, err := new(store.Guard).At(path).Create()
	if err == nil {
		out.Abort()
		store.RemoveAbandoned(filepath.Dir(out.OS.Name()))
	}
	return err
}

// NewScratch returns size zero bytes that live in a file under dir, or under the temporary folder
// if dir is empty. The space is reserved, and is freed by release or when the process ends.
func NewScratch(dir string, size int64) (memory []byte, release func(), err error) {
	scratch, err := disk.NewScratch(dir, size)
	if err != nil {
		return nil, nil, err
	}
	return scratch.Bytes, scratch.Close, nil
}
