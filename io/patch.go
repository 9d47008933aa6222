package io

import (
	"encoding/json"
	"slices"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/hdf5"
)

// PatchInfo says how samples were cut from images. Shards record it, and models inherit it.
// The zero value means that samples are not known to be patches.
type PatchInfo struct {
	// Shape is rows, columns and channels. A window along a signal has one row, and a block has its depth first.
	Shape       []int   `json:"shape"`
	MeanRemoved bool    `json:"mean_removed"`
	Stride      int     `json:"stride,omitempty"`  // along a row
	MinStd      float64 `json:"min_std,omitempty"` // patches with a smaller standard deviation were left out
}

// PatchShape is the Shape of patches with this depth, rows and columns.
func PatchShape(size [3]int, channels int) []int {
	if size[0] == 1 {
		return []int{size[1], size[2], channels}
	}
	return append(size[:], channels)
}

// Sides gives a patch's depth, rows and columns, if its Shape is known.
func (p PatchInfo) Sides() (size [3]int, channels int, ok bool) {
	switch s := p.Shape; len(s) {
	case 2:
		return [3]int{1, s[0], s[1]}, 1, true
	case 3:
		return [3]int{1, s[0], s[1]}, s[2], true
	case 4:
		return [3]int(s), s[3], true
	}
	return size, 0, false
}

// version is the least format version of a file with these patches. Readers of version 1 would take a block for a square.
func (p PatchInfo) version() int64 {
	if len(p.Shape) > 3 {
		return 2
	}
	return 1
}

func (p PatchInfo) write(dataset hdf5.Object) error {
	if p.Shape == nil {
		return nil
	}
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return dataset.SetAttributes(hdf5.Named{Name: "patch", Value: string(text)})
}

func (p PatchInfo) fits(dim int64) bool {
	values := 1.0
	for _, side := range p.Shape {
		values *= float64(side)
	}
	return (len(p.Shape) == 3 || len(p.Shape) == 4) && slices.Min(p.Shape) > 0 && values == float64(dim)
}

// patchOf returns what a matrix records, or else what its shape suggests. Other programs may use
// the attribute's name too, so one that does not fit the samples is ignored.
func patchOf(m *array.Matrix) PatchInfo {
	var p PatchInfo
	if json.Unmarshal([]byte(m.Patch), &p) == nil && p.fits(m.Dim()) {
		return p
	}
	var s []int
	for _, side := range m.SampleShape {
		s = append(s, int(side))
	}
	switch {
	case len(s) == 2:
		return PatchInfo{Shape: append(s, 1)}
	case len(s) == 3 && (s[2] == 1 || s[2] == 3):
		return PatchInfo{Shape: s}
	case len(s) == 3:
		return PatchInfo{Shape: PatchShape([3]int(s), 1)}
	case len(s) == 4:
		return PatchInfo{Shape: PatchShape([3]int(s), s[3])}
	}
	return PatchInfo{}
}
