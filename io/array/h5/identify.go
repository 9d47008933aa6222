package h5

import (
	"slices"

	"example.com/cksvd/io/internal/hdf5"
)

// ChecksumAttribute is ours, on a contiguous /Y: HDF5 has checksums only for chunks, which cannot be mapped.
const ChecksumAttribute = "row_checksum"

// Identify returns the root attributes that mark cksvd's own files. Any other file has neither.
func Identify(path string) (kind string, version int64) {
	file, err := OpenFile(path)
	if err != nil {
		return "", 0
	}
	defer file.Close()
	return identify(file)
}

func identify(file hdf5.Object) (kind string, version int64) {
	kind = text(file, "kind")
	stamp, _ := file.Attribute("format_version")
	if len(stamp.Numbers) != 1 || !slices.Contains([]string{"shard", "model", "codes"}, kind) {
		return "", 0
	}
	if text(file, "pool") != "" && kind == "codes" {
		kind = "features"
	}
	return kind, int64(stamp.Numbers[0])
}

// DrawsOn reports whether any matrix of the file at path lies in a file that matches.
func DrawsOn(path string, matches func(file string) bool) bool {
	file, err := OpenFile(path)
	if err != nil {
		return false
	}
	defer file.Close()
	names, _ := survey(file)
	return slices.ContainsFunc(names, func(name string) bool {
		a, err := describe(file, path, name, 0)
		return err == nil && slices.ContainsFunc(a.Files, matches)
	})
}
