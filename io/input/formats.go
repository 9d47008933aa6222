// Package input finds the files that a user names, and opens them as arrays, whatever their format.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/array/nifti"
	"example.com/cksvd/io/array/npy"
	"example.com/cksvd/io/array/picture"
	"example.com/cksvd/io/array/safetensors"
	"example.com/cksvd/io/array/tiff"
	"example.com/cksvd/io/array/zarr"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
)

type format struct {
	name     string
	describe func(path, dataset string) ([]*array.Array, error)
	magics   []string // how its files begin, with ? for any byte
	image    bool     // it cannot be a shard
	// Files in a folder are taken by these extensions. An output has one of the first, or else gets instead added.
	written, readOnly []string
	instead           string
}

// formats are all that are read. HDF5 has no magic, since a user block may come first: it is what no other claims.
var formats = []format{
	{
		name: "hdf5", describe: h5.Describe, written: []string{".h5", ".hdf5"},
		readOnly: []string{".hdf", ".hd5", ".he5", ".h5ad", ".nxs", ".mat", ".nc", ".nc4", ".ims"}, instead: ".h5",
	},
	{name: "npy", describe: npy.Describe, magics: []string{npy.Magic}, written: []string{".npy"}},
	{name: "npz", describe: npy.DescribeArchive, readOnly: []string{".npz"}, instead: ".npy"},
	{name: "zarr", describe: zarr.Describe, written: []string{".zarr"}},
	{name: "nifti", describe: nifti.Describe, magics: nifti.Magics, written: []string{".nii", ".nii.gz"}},
	{name: "safetensors", describe: safetensors.Describe, magics: []string{safetensors.Magic}, readOnly: []string{".safetensors"}, instead: ".npy"},
	{name: "tiff", describe: tiff.Describe, magics: []string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, image: true, written: []string{".tif", ".tiff", ".btf", ".tf8"}, readOnly: []string{".stk", ".lsm"}},
	{name: "png", describe: picture.Describe, magics: []string{"\x89PNG\r\n\x1a\n"}, image: true, written: []string{".png"}},
	{name: "jpeg", describe: picture.Describe, magics: []string{"\xff\xd8"}, image: true, written: []string{".jpg", ".jpeg", ".jpe", ".jfif"}},
	{name: "bmp", describe: picture.Describe, magics: []string{"BM????\x00\x00\x00\x00"}, image: true, written: []string{".bmp"}},
	{name: "webp", describe: picture.Describe, magics: []string{"RIFF????WEBPVP8"}, image: true, readOnly: []string{".webp"}, instead: ".png"},
}

// Extension is filepath.Ext, but takes .nii.gz for one.
func Extension(path string) string {
	const double = ".nii.gz"
	if path = strings.TrimSuffix(path, "/"); strings.HasSuffix(strings.ToLower(path), double) {
		return path[len(path)-len(double):]
	}
	return filepath.Ext(path)
}

func extension(path string) string { return strings.ToLower(Extension(path)) }

func named(name string) format {
	return formats[slices.IndexFunc(formats, func(f format) bool { return f.name == name })]
}

// byName gives the format that a path's extension stands for, or one without a name.
func byName(path string) (f format, written bool) {
	ext := extension(path)
	for _, f := range formats {
		if written = slices.Contains(f.written, ext); written || slices.Contains(f.readOnly, ext) {
			return f, written
		}
	}
	return f, false
}

func byContent(head string) format {
	for _, f := range formats {
		for _, magic := range f.magics {
			same := len(head) >= len(magic)
			for i := 0; same && i < len(magic); i++ {
				same = magic[i] == '?' || magic[i] == head[i]
			}
			if same {
				return f
			}
		}
	}
	return formats[0]
}

// IsPicture reports whether a file's content is of a format that cannot be a shard.
func IsPicture(path string) bool {
	head, _ := array.Head(path)
	return byContent(head).image
}

// OutputFormat names the format that is written at path. It is empty if the extension tells none.
func OutputFormat(path string) string {
	if f, written := byName(path); written {
		return f.name
	}
	return ""
}

// OutputName is an input's own name if its format can be written, and otherwise that name with an extension added.
func OutputName(name string) string {
	if f, written := byName(name); !written {
		return name + cmp.Or(f.instead, ".tif") // which holds anything
	}
	return name
}

// Open describes the named array of a file that is no image, or the only plausible matrix if dataset is empty.
func Open(path, dataset string) (*array.Array, error) {
	all, err := open(path, dataset, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return all[0], nil
}

// OpenImages is Open for any format. A file may hold several images.
func OpenImages(path, dataset string) ([]*array.Array, error) {
	all, err := open(path, dataset, true)
	if errors.Is(err, hdf5.ErrNotHDF5) {
		err = fmt.Errorf("not a PNG, JPEG, TIFF, BMP or WebP image, not .npy, Zarr or NIfTI, and %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return all, nil
}

// open goes by the content. The name only says what to try first, which saves opening each shard twice.
func open(path, dataset string, images bool) ([]*array.Array, error) {
	if zarr.Is(path) {
		return named("zarr").open(path, dataset)
	}
	if f, _ := byName(path); f.name == formats[0].name {
		if all, err := f.open(path, dataset); !errors.Is(err, hdf5.ErrNotHDF5) {
			return all, err
		}
	}
	head, err := array.Head(path)
	f := byContent(head)
	switch {
	case err != nil:
		return nil, err
	case isGzip(head) && byContent(unzippedHead(path)).name == "nifti":
		f = named("nifti")
	case isZip(head) && strings.Contains(head, ".npy") && !isSparse(head):
		f = named("npz")
	case f.image && !images:
		return nil, fmt.Errorf("%w: it is an image; add --size to train or --stride to encode and score, or cut it into shards with cksvd-run patches", hdf5.ErrNotHDF5)
	}
	all, err := f.open(path, dataset)
	if err == hdf5.ErrNotHDF5 { //nolint:errorlint // a file that it links to has been explained already
		err = fmt.Errorf("%w: %w", err, recognise(head).Refuse(path))
	}
	return all, err
}

func (f format) open(path, dataset string) ([]*array.Array, error) {
	all, err := f.describe(path, dataset)
	for _, a := range all {
		a.Format = f.name
	}
	return all, disk.Cause(err)
}
