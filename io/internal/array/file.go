package array

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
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
	return fmt.Errorf("unreadable (%w); the file is damaged or from a later HDF5, so copy or write it again", err)
}

// openObject opens a path in a file, or says which link on the way is at fault.
func openObject(file hdf5.Object, name string) (hdf5.Object, error) {
	object, err := file.Open(name)
	if err == nil {
		return object, nil
	}
	if parentName := path.Dir(name); parentName != name {
		parent, parentErr := openObject(file, parentName)
		if parentErr != nil {
			return object, parentErr
		}
		defer parent.Close()
		if !parent.Has(path.Base(name)) {
			return object, absentError(name)
		}
		if linkErr := explainLink(parent, path.Base(name)); linkErr != nil {
			return object, fmt.Errorf("%s %w", name, linkErr)
		}
	}
	return object, fmt.Errorf("%s is %w", name, damaged(err))
}

type absentError string

func (e absentError) Error() string { return "there is no " + string(e) }

var errDangling = errors.New("missing")

// explainLink says why a link cannot be followed. It returns nil for a hard link.
func explainLink(group hdf5.Object, link string) error {
	targetFile, target, err := group.LinkTarget(link)
	switch {
	case err != nil:
		return fmt.Errorf("is %w", damaged(err))
	case target == "":
		return nil
	case targetFile == "":
		return fmt.Errorf("links to %s, which is %w or leads in a circle; mend the link", target, errDangling)
	}
	home, _, _ := group.Home()
	found, ok := resolve(targetFile, home, "HDF5_EXT_PREFIX")
	if !ok {
		return fmt.Errorf("links to another file, but %s is %w; copy it along with this one", targetFile, errDangling)
	}
	other, err := OpenFile(found)
	if err != nil {
		return fmt.Errorf("links to %s: %w", targetFile, err)
	}
	other.Close()
	return fmt.Errorf("links to %s in %s, which is %w or leads in a circle; mend the link", target, targetFile, errDangling)
}

// resolve looks for a file that home refers to, in the places and the order of libhdf5.
func resolve(name, home, prefixVariable string) (string, bool) {
	var places []string
	if filepath.IsAbs(name) {
		places, name = append(places, name), filepath.Base(name)
	}
	// Joining by hand keeps ".." for the system to resolve, after any symbolic link.
	beside := func(file string) string {
		dir, _ := filepath.Split(file)
		return dir + name
	}
	for _, prefix := range filepath.SplitList(os.Getenv(prefixVariable)) {
		places = append(places, strings.Replace(prefix, "${ORIGIN}", filepath.Dir(home), 1)+"/"+name)
	}
	places = append(places, beside(home), name)
	if target, err := filepath.EvalSymlinks(home); err == nil {
		places = append(places, beside(target))
	}
	for _, place := range places {
		if _, err := os.Stat(place); err == nil {
			return place, true
		}
	}
	return "", false
}
