package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"example.com/cksvd/io/internal/disk"
)

// A File is written under a hidden, unique name and takes its real one on Commit.
type File struct {
	OS     *os.File
	path   string // as the user gave it
	target string // path, with symbolic links followed
	done   bool
}

// Create starts the file. One that is already there stays untouched until Commit.
func (o Output) Create() (*File, error) {
	path := o.path
	f := &File{path: path, target: path}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		f.target = target
	}
	dir, name := filepath.Split(f.target)
	old, err := os.Stat(f.target)
	switch {
	case name == "" || err == nil && old.IsDir():
		return nil, fmt.Errorf("cannot write %q: it names a folder; give a file name", path)
	case err == nil && !old.Mode().IsRegular():
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", path)
	case err == nil:
		err = unix.Access(f.target, unix.W_OK) // a rename would ignore write protection
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	if err == nil {
		f.OS, err = os.OpenFile(dir+hiddenName(name, os.Getpid()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot write %s: the folder %s does not exist", path, filepath.Dir(f.target))
	case disk.IsFull(err):
		return nil, f.Failed(err)
	case err != nil:
		return nil, fmt.Errorf("cannot write %s: %w", path, disk.Cause(err))
	}
	if old != nil {
		_ = f.OS.Chmod(old.Mode().Perm()) // a private result stays private, where modes exist
	}
	return f, nil
}

// Failed turns an error of writing into one that names the output and matches ErrStorage.
func (f *File) Failed(err error) error {
	switch {
	case err == nil:
		return nil
	case disk.IsFull(err):
		return disk.Failuref("cannot write %s: %w; free some space or write elsewhere", f.path, disk.Cause(err))
	}
	return disk.Failuref("cannot write %s: %w", f.path, disk.Cause(err))
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.OS.Write(p)
	return n, f.Failed(err)
}

// Reserve finds a disk too small for size bytes before they are computed, where the file system can.
func (f *File) Reserve(size int64) error {
	if err := disk.Reserve(f.OS, size); disk.IsFull(err) {
		return f.Failed(err)
	}
	return nil
}

// Commit syncs the file and moves it into place.
func (f *File) Commit() error {
	defer f.Abort()
	if err := f.OS.Sync(); err != nil {
		return f.Failed(err)
	}
	if err := f.OS.Close(); err != nil {
		return f.Failed(err)
	}
	if err := os.Rename(f.OS.Name(), f.target); err != nil {
		return f.Failed(err)
	}
	f.done = true
	if dir, err := os.Open(filepath.Dir(f.target)); err == nil {
		_ = dir.Sync() // not every file system can sync a folder
		dir.Close()
	}
	return nil
}

// Abort removes the unfinished file. It does nothing after Commit.
func (f *File) Abort() {
	if !f.done {
		f.done = true
		f.OS.Close()
		os.Remove(f.OS.Name())
	}
}

// Write makes a file of what write produces. Until that has succeeded and reached the disk,
// whatever is at its path stays as it was.
func (o Output) Write(write func(io.Writer) error) error {
	out, err := o.Create()
	if err != nil {
		return err
	}
	defer out.Abort()
	buffered := bufio.NewWriterSize(out, 64<<10)
	err = write(buffered)
	// The writer keeps its first error, even one that write has reworded or dropped.
	if flushErr := buffered.Flush(); flushErr != nil {
		return flushErr
	}
	if err != nil {
		return err
	}
	return out.Commit()
}
