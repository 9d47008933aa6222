package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Output is a file that is written under a hidden, unique name and takes its real one on Commit.
type Output struct {
	File   *os.File
	path   string // as the user gave it
	target string // path, with symbolic links followed
	done   bool
}

// Create starts an output. A file that is already at path stays untouched until Commit.
func Create(path string) (*Output, error) {
	o := &Output{path: path, target: path}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		o.target = target
	}
	dir, name := filepath.Split(o.target)
	old, err := os.Stat(o.target)
	switch {
	case name == "" || err == nil && old.IsDir():
		return nil, fmt.Errorf("cannot write %q: it names a folder; give a file name", path)
	case err == nil && !old.Mode().IsRegular():
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", path)
	case err == nil:
		err = unix.Access(o.target, unix.W_OK) // a rename would ignore write protection
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	if err == nil {
		o.File, err = os.OpenFile(dir+hiddenName(name, os.Getpid()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot write %s: the folder %s does not exist", path, filepath.Dir(o.target))
	case isFull(err):
		return nil, o.Failed(err)
	case err != nil:
		return nil, fmt.Errorf("cannot write %s: %w", path, Cause(err))
	}
	if old != nil {
		_ = o.File.Chmod(old.Mode().Perm()) // a private result stays private, where modes exist
	}
	return o, nil
}

// Failed turns an error of writing into one that names the output and matches ErrStorage.
func (o *Output) Failed(err error) error {
	switch {
	case err == nil:
		return nil
	case isFull(err):
		return Failuref("cannot write %s: %w; free some space or write elsewhere", o.path, Cause(err))
	}
	return Failuref("cannot write %s: %w", o.path, Cause(err))
}

func (o *Output) Write(p []byte) (int, error) {
	n, err := o.File.Write(p)
	return n, o.Failed(err)
}

// Reserve finds a disk too small for size bytes before they are computed, where the file system can.
func (o *Output) Reserve(size int64) error {
	if err := reserve(o.File, size); isFull(err) {
		return o.Failed(err)
	}
	return nil
}

// Commit syncs the file and moves it into place.
func (o *Output) Commit() error {
	defer o.Abort()
	if err := o.File.Sync(); err != nil {
		return o.Failed(err)
	}
	if err := o.File.Close(); err != nil {
		return o.Failed(err)
	}
	if err := os.Rename(o.File.Name(), o.target); err != nil {
		return o.Failed(err)
	}
	o.done = true
	if dir, err := os.Open(filepath.Dir(o.target)); err == nil {
		_ = dir.Sync() // not every file system can sync a folder
		dir.Close()
	}
	return nil
}

// Abort removes the unfinished file. It does nothing after Commit.
func (o *Output) Abort() {
	if !o.done {
		o.done = true
		o.File.Close()
		os.Remove(o.File.Name())
	}
}
