package io

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array"
)

// SampleKind is what a shard says of its samples. Those that are used together must agree in it.
type SampleKind struct {
	File       string
	Dataset    string   // empty for a NumPy file
	Bystanders []string // the other matrices in the file, which were passed over
	Dim        int
	Patch      PatchInfo
	Recorded   bool // Patch is the shard's own record, and no guess from its shape
}

func kindOf(m *array.Matrix) SampleKind {
	k := SampleKind{File: m.Path, Dataset: m.Dataset, Bystanders: m.Bystanders, Dim: int(m.Dim()), Patch: patchOf(m)}
	var record PatchInfo
	k.Recorded = json.Unmarshal([]byte(m.Patch), &record) == nil && record.Shape != nil && slices.Equal(record.Shape, k.Patch.Shape)
	return k
}

// Agrees refuses samples that were prepared in another way, and warns where only one of the two
// says how. If the caller centers all samples, it does not matter whose means were removed before.
func (k SampleKind) Agrees(other SampleKind, centered bool) (warning, err error) {
	recorded := k.Recorded && other.Recorded
	switch {
	case k.Dim != other.Dim:
		return nil, fmt.Errorf("shards differ in dim: %s has %d but %s has %d; all shards need the same", k.File, k.Dim, other.File, other.Dim)
	case recorded && !slices.Equal(k.Patch.Shape, other.Patch.Shape):
		return nil, setting.Errorf("the patches of %s are %s, but those of %s are %s; cut them with one <size> and the same channels",
			k.File, array.FormatShape(k.Patch.Shape), other.File, array.FormatShape(other.Patch.Shape))
	case centered || k.Patch.MeanRemoved == other.Patch.MeanRemoved:
		return nil, nil
	case other.Patch.MeanRemoved:
		k, other = other, k
	}
	if recorded {
		return nil, setting.Errorf("the patches of %s had their means removed, but those of %s keep theirs; add <center> to remove all, or cut both with <keep-mean>", k.File, other.File)
	}
	return setting.Errorf("the patches of %s had their means removed, but %s does not say so; add <center> to make sure", k.File, other.File), nil
}
