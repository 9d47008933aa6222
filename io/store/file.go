package store

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"example.com/cksvd/io/internal/disk"
)

// An Output is a path that a job writes. Every writer takes one, and only a Guard gives one.
type Output struct {
	guard   *Guard
	path    string
	inputs  []*Input // what it is made from; if nil, all that the guard watches
	isPiece bool     // the inputs are checked again when the whole is put in place
	// record, if set, is shown the finished file under its hidden name, and says where it goes.
	record func(hidden, target string) (string, error)
}

// Path is as it was given.
func (o Output) Path() string { return o.path }

// From says what the output is made from, where a job has too many of both to check all inputs for each.
func (o Output) From(inputs ...*Input) Output {
	o.inputs = append([]*Input{}, inputs...)
	return o
}

// A File is written under a hidden, unique name and takes its real one on Commit.
type File struct {
	OS     *os.File
	output Output
	target string // its path, with symbolic links followed
	done   bool
}

// Create starts the file. One that is already there stays untouched until Commit.
func (o Output) Create() (*File, error) {
	f := &File{output: o, target: Resolved(o.path)}
	old, err := os.Stat(o.path)
	switch _, name := filepath.Split(o.path); {
	case name == "" || err == nil && old.IsDir():
		return nil, fmt.Errorf("cannot write %q: it names a folder; give a file name", o.path)
	case err == nil && !old.Mode().IsRegular():
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", o.path)
	case err == nil:
		if err := o.guard.admit(o.path); err != nil {
			return nil, err
		}
		err = unix.Access(o.path, unix.W_OK) // a rename would ignore write protection
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	if err == nil {
		f.OS, err = os.OpenFile(hiddenPath(f.target, os.Getpid()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot write %s: the folder %s does not exist", o.path, filepath.Dir(o.path))
	case disk.IsFull(err):
		return nil, f.Failed(err)
	case err != nil:
		return nil, fmt.Errorf("cannot write %s: %w", o.path, disk.Cause(err))
	}
	if old != nil {
		_ = f.OS.Chmod(old.Mode().Perm()) // a private result stays private, where modes exist
	}
	return f, nil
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
	if err := cmp.Or(buffered.Flush(), err); err != nil {
		return err
	}
	return out.Commit()
}

// Failed turns an error of writing into one that names the output and matches ErrStorage.
func (f *File) Failed(err error) error { return f.output.failed(err) }

func (o Output) failed(err error) error {
	switch {
	case err == nil:
		return nil
	case disk.IsFull(err):
		return disk.Failuref("cannot write %s: %w; free some space or write elsewhere", o.path, disk.Cause(err))
	}
	return disk.Failuref("cannot write %s: %w", o.path, disk.Cause(err))
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.OS.Write(p)
	return n, f.Failed(err)
}

// WriteAt stores data at an offset. It may be called from any goroutine.
func (f *File) WriteAt(data []byte, offset int64) error {
	_, err := f.OS.WriteAt(data, offset)
	return f.Failed(err)
}

// Reserve finds a disk too small for size bytes before they are computed, where the file system can.
func (f *File) Reserve(size int64) error {
	if err := disk.Reserve(f.OS, size); disk.IsFull(err) {
		return f.Failed(err)
	}
	return nil
}

// Commit syncs the file and moves it into place, unless an input has changed.
func (f *File) Commit() (err error) {
	defer f.Abort()
	if err := cmp.Or(f.OS.Sync(), f.OS.Close()); err != nil {
		return f.Failed(err)
	}
	if f.target, err = f.output.finish(f.OS.Name(), f.target); err != nil {
		return err
	}
	if err := os.Rename(f.OS.Name(), f.target); err != nil {
		return f.Failed(err)
	}
	f.done = true
	syncFolder(filepath.Dir(f.target))
	return nil
}

// finish checks the inputs of what lies whole under a hidden name, records it, and says where it goes.
func (o Output) finish(hidden, target string) (_ string, err error) {
	inputs := o.inputs
	if inputs == nil {
		inputs = o.guard.watchedNow()
	}
	if err := checkAll(inputs, o.isPiece); err != nil || o.record == nil {
		return target, err
	}
	target, err = o.record(hidden, target)
	return target, o.failed(err)
}

// Abort removes the unfinished file. It does nothing after Commit.
func (f *File) Abort() {
	if !f.done {
		f.done = true
		f.OS.Close()
		os.Remove(f.OS.Name())
	}
}

func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // not every file system can sync a folder
		folder.Close()
	}
}

// Resolved is the one path that all spellings of a file's name have in common. The file need not exist.
func Resolved(path string) string {
	if !filepath.IsAbs(path) {
		here, _ := unix.Getwd()  // without a working folder no relative path opens either
		path = here + "/" + path // filepath.Abs would take ".." before any symbolic link
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	dir, name := filepath.Split(path)
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		return filepath.Join(target, name)
	}
	return path
}
