// Package h5 finds the numeric array in an HDF5 file, and makes sure that all of it is really there.
package h5

import (
	"errors"
	"fmt"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/hdf5"
)

// OpenFile opens an HDF5 file. Its errors give cause and remedy, but not the file's name.
func OpenFile(name string) (hdf5.Object, error) {
	if err := array.CheckRegular(name); err != nil {
		return hdf5.Object{}, err
	}
	file, err := hdf5.Open(name)
	if err == nil {
		return file, nil
	}
	switch head, unreadable := array.Head(name); {
	case unreadable != nil:
		return file, unreadable
	case head == "":
		return file, fmt.Errorf("%w: it is empty; copy or write it again", hdf5.ErrNotHDF5)
	case errors.Is(err, hdf5.ErrTruncated):
		return file, fmt.Errorf("%w: it is shorter than its header says; copy or write it again", err)
	case errors.Is(err, hdf5.ErrLocked):
		return file, fmt.Errorf("%w; close it there first, or run h5clear -s on it if that program died; to read past the lock, set HDF5_USE_FILE_LOCKING=FALSE", err)
	case errors.Is(err, hdf5.ErrNoLocks):
		return file, fmt.Errorf("%w, which HDF5_USE_FILE_LOCKING asks for; unset it, or set it to FALSE", err)
	case errors.Is(err, hdf5.ErrNotHDF5):
		return file, err
	}
	return file, damaged(err)
}

func damaged(err error) error {
	if errors.Is(err, hdf5.ErrChecksum) {
		return err
	}
	return fmt.Errorf("unreadable (%w); the file is damaged or too new for HDF5 %s, so copy it again, or write it again without libver='latest'", err, hdf5.Version())
}
