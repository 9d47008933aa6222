package io

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/cksvd/io/internal/array"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
)

// WriteFile makes a file of what write produces. Until that has succeeded and reached the disk,
// whatever is at path stays as it was.
//
// Deprecated: it is exported only for cksvd-run.
func WriteFile(path string, write func(io.Writer) error) error {
	out, err := disk.Create(path)
	if err != nil {
		return err
	}
	defer out.Abort()
	buffered := bufio.NewWriterSize(out, 64<<10)
	err = write(buffered)
	// The writer keeps its first error, even one that write has reworded or dropped.
	if flushErr := buffered.Flush(); flushErr != nil {
		return flushErr
	}
	if err != nil {
		return err
	}
	return out.Commit()
}

// writeHDF5 writes a small file. It is built in memory, where libhdf5 cannot meet a full disk.
func writeHDF5(path string, fill func(file hdf5.Object) error) error {
	image, err := hdf5.Build(fill)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return WriteFile(path, func(w io.Writer) error {
		_, err := w.Write(image)
		return err
	})
}

// CheckOutput makes sure that path can be written, and that it is neither one of the inputs,
// under any name, nor a file that one of them links to. It also clears the folder of
// unfinished outputs that killed processes of this machine have left.
//
// Deprecated: it is exported only for cksvd-run.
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
			if mayHoldSamples && array.DrawsOn(input, isOutput) {
				return fmt.Errorf("the output %s holds data of the input %s; write elsewhere", path, input)
			}
		}
	}
	out, err := disk.Create(path)
	if err == nil {
		out.Abort()
		disk.RemoveAbandoned(filepath.Dir(out.File.Name()))
	}
	return err
}

// NewScratch returns size zero bytes that live in a file under dir, or under the temporary folder
// if dir is empty. The space is reserved, and is freed by release or when the process ends.
//
// Deprecated: it is exported only for cksvd-run.
func NewScratch(dir string, size int64) (memory []byte, release func(), err error) {
	scratch, err := disk.NewScratch(dir, size)
	if err != nil {
		return nil, nil, err
	}
	return scratch.Bytes, scratch.Close, nil
}
