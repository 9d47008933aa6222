// Package array finds the numeric array in a user's HDF5 or NumPy file, makes sure that all of it
// is really there, and hands out its rows, mapped in place or unpacked.
package array

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// Array describes a stored array. It holds nothing open.
type Array struct {
	Path    string
	Dataset string // empty for a NumPy file
	Shape   []int64
	Element hdf5.Element
	Storage hdf5.Storage
	Meaning Meaning
	Patch   string // the dataset's attribute of that name
	Version int64  // the format version, if cksvd wrote the file
	// PassedOver are the other datasets that a search might have taken.
	PassedOver []Rival

	fortran bool     // the first axis varies fastest
	home    string   // the file that Storage.Offset refers to
	sources []string // the files of virtual sources
	blocks  []block  // if the array is virtual and only stacks rows of others
}

// Find describes the named array of a file, or the only plausible matrix if dataset is empty.
func Find(path, dataset string) (*Array, error) {
	a, err := find(path, dataset)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

func find(path, dataset string) (*Array, error) {
	// The name only says what to try first, which saves opening each shard twice.
	if strings.HasSuffix(path, ".npy") && isNPY(path) {
		return describeNPY(path)
	}
	file, err := OpenFile(path)
	if errors.Is(err, hdf5.ErrNotHDF5) && isNPY(path) {
		return describeNPY(path)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var rivals []Rival
	if dataset == "" {
		if dataset, rivals, err = search(file); err != nil {
			return nil, err
		}
	}
	a, err := describe(file, path, "/"+strings.TrimLeft(dataset, "/"))
	if err == nil {
		a.PassedOver = rivals
	}
	return a, err
}

// Name says which array this is, for messages.
func (a *Array) Name() string {
	if a.Dataset == "" {
		return a.Path
	}
	return a.Path + ": " + a.Dataset
}

// Doubts says where the array, or the meaning of its values, rests on a guess.
func (a *Array) Doubts() []string {
	doubts := slices.Clone(a.Meaning.Doubts)
	var larger []string
	for _, rival := range a.PassedOver {
		if product(rival.Shape) > a.Cells() {
			larger = append(larger, "the larger "+rival.Name)
		} else if product(rival.Shape) == a.Cells() && rival.merit == plausible {
			larger = append(larger, "the equally large "+rival.Name)
		}
	}
	if larger != nil {
		doubts = append(doubts, "this dataset was taken, and "+enumerate(larger)+" passed over; choose with --dataset")
	}
	return doubts
}

// Bystanders names the other matrices in the file.
func (a *Array) Bystanders() (names []string) {
	for _, rival := range a.PassedOver {
		if rival.merit == plausible {
			names = append(names, rival.Name)
		}
	}
	return names
}

// Cells is the number of values.
func (a *Array) Cells() int64 { return product(a.Shape) }

// held is the type of the bytes that rows are taken from, whether mapped or unpacked.
func (a *Array) held() number.Type {
	t := a.Element.Type
	switch {
	case !t.Valid():
		return number.Float64
	case a.Meaning.wrap != 0:
		t.Kind = number.Unsigned
	}
	return t
}

// checkShape keeps every later product of the shape, in bytes, within an int64.
func checkShape(shape []int64) error {
	cells := 1.0
	for _, n := range shape {
		if cells *= max(1, math.Abs(float64(n))); n < 0 || cells > 1<<56 {
			return errors.New("an impossible shape; the file is damaged")
		}
	}
	return nil
}

func product(shape []int64) int64 {
	cells := int64(1)
	for _, n := range shape {
		cells *= n
	}
	return cells
}

// FormatShape gives a shape as "300 x 16".
func FormatShape(shape []int64) string {
	if len(shape) == 0 {
		return "a single value"
	}
	sides := make([]string, len(shape))
	for i, n := range shape {
		sides[i] = strconv.FormatInt(n, 10)
	}
	return strings.Join(sides, " x ")
}
