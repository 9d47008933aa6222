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

// readHead returns a file's first bytes.
func readHead(name string) (string, error) {
	// Opening a pipe would block.
	switch info, err := os.Stat(name); {
	case err != nil:
		return "", disk.Cause(err)
	case info.IsDir():
		return "", errors.New("it is a folder, not a file")
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file; save the data to one first")
	}
	f, err := os.Open(name)
	if err != nil {
		return "", disk.Cause(err)
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, 32))
	return string(head), disk.Cause(err)
}

// lookalikes are files that people take for HDF5, by how they begin.
var lookalikes = []struct{ magic, advice string }{
	{"MATLAB 5", "it is an older MAT-file; save it again with -v7.3"},
	{"MATLAB 7.3", "it is a MAT-file cut short; copy it again"},
	{"CDF", "it is classic netCDF; convert it with nccopy -k nc4"},
	{"PK\x03\x04", "it is a zip archive; unzip an .npz to get its .npy files"},
	{"\x1f\x8b", "it is compressed as a whole; gunzip it"},
	{"\x0e\x03\x13\x01", "it is HDF4; convert it with h4toh5"},
	{"version https://git-lfs", "it is a Git LFS pointer; run git lfs pull"},
	{npyMagic, "it is a NumPy file"},
	{"", "save the matrix with h5py, numpy.save or MATLAB's -v7.3"},
}

// OpenFile opens an HDF5 file. Its errors give cause and remedy, but not the file's name.
func OpenFile(name string) (hdf5.Object, error) {
	head, err := readHead(name)
	if err != nil {
		return hdf5.Object{}, err
	}
	file, err := hdf5.Open(name)
	switch {
	case err == nil:
		return file, nil
	case head == "":
		return file, fmt.Errorf("%w: it is empty; copy or write it again", hdf5.ErrNotHDF5)
	case errors.Is(err, hdf5.ErrTruncated):
		return file, fmt.Errorf("%w: it is shorter than its header says; copy or write it again", err)
	case errors.Is(err, hdf5.ErrLocked):
		return file, fmt.Errorf("%w; close it there first, or run h5clear -s on it if that program died", err)
	case errors.Is(err, hdf5.ErrNotHDF5):
		for _, other := range lookalikes {
			if strings.HasPrefix(head, other.magic) {
				return file, fmt.Errorf("%w: %s", err, other.advice)
			}
		}
	}
	return file, damaged(err)
}

func damaged(err error) error {
	return fmt.Errorf("unreadable (%w); the file is damaged or too new for HDF5 %s, so copy it again, or write it again without libver='latest'", err, hdf5.Version())
}
