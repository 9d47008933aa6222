// Package arraytest lets tests write and read whole arrays.
package arraytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"example.com/cksvd/io/array/npy"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/internal/stream"
	"example.com/cksvd/io/store/storetest"
)

// Read gives the values in row-major order.
func Read(path, dataset string) (shape []int, values []float64, err error) {
	a, err := input.Open(path, dataset)
	if err != nil {
		return nil, nil, err
	}
	for _, side := range a.Shape {
		shape = append(shape, int(side))
	}
	values, err = a.Load()
	return shape, values, err
}

// Write makes a NumPy file if path ends in .npy, and otherwise an HDF5 file with the contiguous dataset /Y.
func Write(path string, shape []int, values []float64) error {
	sides := make([]int64, len(shape))
	for i, side := range shape {
		sides[i] = int64(side)
	}
	if strings.HasSuffix(path, ".npy") {
		return os.WriteFile(path, append(npy.Header(number.Float64, sides), number.Bytes(values)...), 0o666)
	}
	file, err := stream.Create(storetest.At(path), 1)
	if err != nil {
		return err
	}
	offset, err := file.Root().Allocate("Y", number.Float64, sides)
	return cmp.Or(err, file.WriteAt(number.Bytes(values), max(offset, 0)), file.Commit())
}

// A Drawn file was written by its format's own library.
type Drawn struct {
	Path    string
	Within  string // a path in it that may be named in its place
	Shape   []int64
	Axes    string
	Spacing [3]float64
	Values  []float64 // as that library reads them
	Python  string    // which has that library
}

// Draw has io/testdata/stores.py write so many files with the system's Python, which has zarr 2, and with that of .ci/python-env.
func Draw(t *testing.T, script string, count int) (all []Drawn) {
	for _, python := range []string{cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3"), cmp.Or(os.Getenv("CHECK_PYTHON"), os.ExpandEnv("$HOME/.cache/cksvd-python/bin/python"))} {
		if os.Getenv("CI") == "" && exec.Command(python, "-c", "import h5py, nibabel, zarr").Run() != nil {
			t.Log(python, "lacks h5py, nibabel or zarr")
			continue
		}
		var problems strings.Builder
		command := exec.Command(python, "-B", script, t.TempDir(), strconv.Itoa(count))
		command.Stderr = &problems
		lines, err := command.Output()
		if err != nil {
			t.Fatal(err, problems.String())
		}
		for line := range bytes.Lines(lines) {
			d := Drawn{Python: python}
			err := json.Unmarshal(line, &d)
			raw, unread := os.ReadFile(d.Path + ".f8")
			if d.Values = number.View[float64](raw); err != nil || unread != nil {
				t.Fatal(err, unread)
			}
			all = append(all, d)
		}
	}
	if all == nil {
		t.Skip("needs Python with h5py, nibabel and zarr")
	}
	return all
}
