package h5

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"example.com/cksvd/io/internal/hdf5"
)

// maxNesting is far more than anyone builds on purpose, so deeper links and sources lead in a circle.
const maxNesting = 8

// danglingError says that something is not there, as opposed to damaged or locked.
type danglingError string

func (e danglingError) Error() string { return string(e) }

func isDangling(err error) bool {
	_, dangling := errors.AsType[danglingError](err)
	return dangling
}

const errCircle = danglingError("links or virtual sources lead in a circle; build the file again")

// openObject opens an absolute path in a file, or says which link on the way is at fault.
func openObject(file hdf5.Object, name string, depth int) (hdf5.Object, error) {
	object, err := file.Open(name)
	if err == nil {
		return object, nil
	}
	if parentName := path.Dir(name); parentName != name {
		parent, parentErr := openObject(file, parentName, depth)
		if parentErr != nil {
			return object, parentErr
		}
		defer parent.Close()
		if !parent.Has(path.Base(name)) {
			return object, danglingError("there is no " + name)
		}
		if linkErr := explainLink(parent, name, depth); linkErr != nil {
			return object, linkErr
		}
		// Following the link by hand may have shown that its file system has no locks.
		if object, err = file.Open(name); err == nil {
			return object, nil
		}
	}
	return object, fmt.Errorf("%s is %w", name, damaged(err))
}

// explainLink says why a link in a group cannot be followed. It returns nil for a hard link.
func explainLink(group hdf5.Object, name string, depth int) error {
	targetFile, target, err := group.LinkTarget(path.Base(name))
	switch {
	case err != nil:
		return fmt.Errorf("%s is %w", name, damaged(err))
	case target == "":
		return nil
	case depth == maxNesting:
		return errCircle
	}
	file, place := group, target
	if targetFile != "" {
		home, _, _ := group.Home()
		found, ok := resolve(targetFile, home, "HDF5_EXT_PREFIX")
		if !ok {
			return danglingError(fmt.Sprintf("%s links to another file, but %s is missing; copy it along with this one", name, targetFile))
		}
		if file, err = OpenFile(found); err != nil {
			return fmt.Errorf("%s links to %s: %w", name, targetFile, err)
		}
		defer file.Close()
		place = targetFile
	} else if !path.IsAbs(target) {
		target = path.Join(path.Dir(name), target)
	}
	object, err := openObject(file, path.Join("/", target), depth+1)
	switch {
	case err == nil:
		object.Close()
		return nil
	case errors.Is(err, errCircle):
		return err
	}
	return fmt.Errorf("%s links to %s: %w", name, place, err)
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
