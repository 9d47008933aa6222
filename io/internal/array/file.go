package array

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
)

// headBytes reach the furthest signature that we know, which is NIfTI's.
const headBytes = 348

// checkRegular comes before any opening, which a pipe would block.
func checkRegular(name string) error {
	switch info, err := os.Stat(name); {
	case err != nil:
		return disk.Cause(err)
	case info.IsDir() && IsZarr(name):
		return foreign(zarr, name)
	case info.IsDir():
		return errors.New("it is a folder, not a file")
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file; save the data to one first")
	}
	return nil
}

// isNPY reports whether a file begins as NumPy's do.
func isNPY(name string) bool {
	head, _ := readHead(name)
	return strings.HasPrefix(head, npyMagic)
}

// readHead returns a file's first bytes.
func readHead(name string) (string, error) {
	if err := checkRegular(name); err != nil {
		return "", err
	}
	f, err := os.Open(name)
	if err != nil {
		return "", disk.Cause(err)
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, headBytes))
	return string(head), disk.Cause(err)
}

// OpenFile opens an HDF5 file. Its errors give cause and remedy, but not the file's name.
func OpenFile(name string) (hdf5.Object, error) {
	if err := checkRegular(name); err != nil {
		return hdf5.Object{}, err
	}
	file, err := hdf5.Open(name)
	if err == nil {
		return file, nil
	}
	switch head, unreadable := readHead(name); {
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
		return file, fmt.Errorf("%w: %w", err, foreign(recognise(name, head), name))
	}
	return file, damaged(err)
}

func damaged(err error) error {
	if errors.Is(err, hdf5.ErrChecksum) {
		return err
	}
	return fmt.Errorf("unreadable (%w); the file is damaged or too new for HDF5 %s, so copy it again, or write it again without libver='latest'", err, hdf5.Version())
}
