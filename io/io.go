// Package io reads and writes cksvd's files: shards of samples, models and codes.
//
// Samples and atoms are rows, and matrices are flat slices in row-major order. Inputs are never
// written to, and every output appears whole or not at all. Errors name the file, the cause and
// where possible the remedy.
package io

import (
	"context"
	"fmt"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
)

// ErrStorage is matched by errors of the storage itself, such as a full disk or a file that shrank
// while it was mapped. All other errors are about the user's paths and files.
var ErrStorage = disk.ErrStorage

// HDF5Version returns the version of the libhdf5 in use, such as "1.10.8".
func HDF5Version() string { return hdf5.Version() }

// Guard keeps a damaged file that crashes libhdf5, or sends it in a circle, from doing the same to a
// program. A crash prints prefix and one line, and exits with code. A call that loops, or that goes
// on for seconds after ctx has ended, leads to end, which must exit. Guard handles the signals of
// crashes, so it is not for libraries. Call it once, before any file is opened.
func Guard(ctx context.Context, prefix string, code int, end func(error)) {
	hdf5.Guard(ctx, prefix, code, end)
}

// The values of the root attribute "kind".
const (
	kindShard    = "shard"
	kindModel    = "model"
	kindCodes    = "codes"
	kindFeatures = "features" // stored as codes, with the attribute "pool"
)

// formatVersion is the newest that is read. A file gets the lowest version whose readers understand it rightly.
const formatVersion = int64(3)

func stamp(file hdf5.Object, kind string, version int64) error {
	return file.SetAttributes(hdf5.Named{Name: "kind", Value: kind}, hdf5.Named{Name: "format_version", Value: version})
}

func checkVersion(path string, version int64) error {
	if version > formatVersion {
		return fmt.Errorf("%s has format version %d, but this cksvd reads only up to %d; use a newer one", path, version, formatVersion)
	}
	return nil
}
