package io

import (
	"encoding/json"

	"example.com/cksvd/io/internal/array"
	"example.com/cksvd/io/internal/hdf5"
)

// PatchInfo says how samples were cut from images. Shards record it, and models inherit it.
// The zero value means that samples are not known to be patches.
type PatchInfo struct {
	Shape       []int   `json:"shape"` // rows, columns, channels
	MeanRemoved bool    `json:"mean_removed"`
	Stride      int     `json:"stride,omitempty"`
	MinStd      float64 `json:"min_std,omitempty"` // patches with a smaller standard deviation were left out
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

// patchOf returns what a matrix records, or else what its shape suggests. Other programs may use
// the attribute's name too, so one that does not fit the samples is ignored.
func patchOf(m *array.Matrix) PatchInfo {
	var p PatchInfo
	if json.Unmarshal([]byte(m.Patch), &p) == nil && len(p.Shape) == 3 && min(p.Shape[0], p.Shape[1], p.Shape[2]) > 0 &&
		float64(p.Shape[0])*float64(p.Shape[1])*float64(p.Shape[2]) == float64(m.Dim()) {
		return p
	}
	switch s := m.SampleShape; {
	case len(s) == 2:
		return PatchInfo{Shape: []int{int(s[0]), int(s[1]), 1}}
	case len(s) == 3 && (s[2] == 1 || s[2] == 3):
		return PatchInfo{Shape: []int{int(s[0]), int(s[1]), int(s[2])}}
	}
	return PatchInfo{}
}
