package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"example.com/cksvd/io/internal/disk"
)

// Marker lies in the folder while its files are being exchanged, which takes
// many renames. It is named as a shard and is none, so no reader of any release
// accepts the folder that a kill at that moment leaves.
const Marker = "shard-UNFINISHED-write-this-folder-again.h5"

const (
	workPrefix = ".cksvd-work-"
	lockName   = ".cksvd-lock"
)

// Folder is an output folder that this process alone writes to.
type Folder struct {
	ID   uint32 // with [Work], tells other ranks where to write
	dir  string
	lock *os.File // nil where the file system has no locks
}

// Work returns the work folder of the [Folder] with this id.
func Work(dir string, id uint32) string { return filepath.Join(dir, fmt.Sprint(workPrefix, id)) }

// OpenFolder makes dir if need be and holds it until Close. It refuses a folder that
// another process holds, and clears away the work of one that was killed.
func OpenFolder(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock, err := Lock(filepath.Join(dir, lockName))
	switch {
	case errors.Is(err, ErrHeld):
		return nil, fmt.Errorf("another running job writes to %s; wait for it, or choose another --out", dir)
	case errors.Is(err, ErrNoLocks): // work found here may be a running job's, so it stays
	case err != nil:
		return nil, err
	default:
		entries, _ := os.ReadDir(dir) // Mkdir reports a bad folder
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), workPrefix) {
				os.RemoveAll(filepath.Join(dir, entry.Name()))
			}
		}
	}
	f := &Folder{ID: rand.Uint32(), dir: dir, lock: lock}
	if err := os.Mkdir(f.Work(), 0o777); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Work returns the folder in which to write the new files.
func (f *Folder) Work() string { return Work(f.dir, f.ID) }

// Commit moves the named files from the work folder into place.
func (f *Folder) Commit(names []string) error {
	if err := f.exchange(names); err != nil {
		return fmt.Errorf("%w: %w", disk.ErrStorage, err)
	}
	return nil
}

func (f *Folder) exchange(names []string) error {
	marker := filepath.Join(f.dir, Marker)
	if err := os.WriteFile(marker, nil, 0o666); err != nil {
		return err
	}
	f.sync()
	// The old files go first, so that not even a list of names can mix two runs.
	for _, name := range names {
		path := filepath.Join(f.dir, name)
		if old, err := os.Stat(path); err == nil {
			_ = os.Chmod(filepath.Join(f.Work(), name), old.Mode().Perm()) // a private file stays private, where modes exist
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(f.Work(), name), filepath.Join(f.dir, name)); err != nil {
			return err
		}
	}
	f.sync()
	return os.Remove(marker)
}

func (f *Folder) sync() {
	if dir, err := os.Open(f.dir); err == nil {
		_ = dir.Sync() // not every file system can sync a folder
		dir.Close()
	}
}

// Close drops whatever was not committed, and releases the folder.
func (f *Folder) Close() {
	os.RemoveAll(f.Work())
	os.Remove(filepath.Join(f.dir, lockName))
	if f.lock != nil {
		f.lock.Close()
	}
}
