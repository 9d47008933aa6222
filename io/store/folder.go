package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"example.com/cksvd/io/array/zarr"
	"example.com/cksvd/io/internal/disk"
)

// A Team is the ranks that write one output together.
type Team interface {
	Rank() int
	Size() int
	SumIntegers([]int64) error
}

// A Folder is a Zarr that is written under a hidden name, and takes its real one on Commit.
type Folder struct {
	output      Output
	dir, target string
	leads       bool // this rank commits it, or clears it up
}

// IsFolderName reports whether an output of this name is a Folder.
func IsFolderName(path string) bool {
	return strings.EqualFold(filepath.Ext(strings.TrimSuffix(path, "/")), ".zarr")
}

// CreateFolder starts one. With a team it is collective, and rank 0 leads.
func (o Output) CreateFolder(team Team) (*Folder, error) {
	f := &Folder{output: o, target: Resolved(strings.TrimSuffix(o.path, "/")), leads: team == nil || team.Rank() == 0}
	f.dir = hiddenPath(f.target, os.Getpid())
	id := []int64{0}
	if f.leads {
		if id[0] = int64(rand.Uint32()); team != nil {
			f.dir = workPath(f.target, uint32(id[0]))
		}
		if err := cmp.Or(o.guard.admit(o.path), f.checkOurs()); err != nil {
			return nil, err
		}
		if err := os.Mkdir(f.dir, 0o777); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot write %s: the folder %s does not exist", o.path, filepath.Dir(f.target))
		} else if disk.IsFull(err) {
			return nil, o.failed(err)
		} else if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", o.path, disk.Cause(err))
		}
		if old, err := os.Stat(f.target); err == nil {
			_ = os.Chmod(f.dir, old.Mode().Perm()) // a private result stays private, where modes exist
		}
	}
	if team == nil {
		return f, nil
	}
	err := team.SumIntegers(id)
	if err != nil {
		f.Abort()
	}
	f.dir = workPath(f.target, uint32(id[0]))
	return f, err
}

// checkOurs refuses to replace a folder that is not just as we wrote it. Unlike a file, it may have gained work of others.
func (f *Folder) checkOurs() error {
	entries, err := os.ReadDir(f.target)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	g, version := f.output.guard, VersionOf(f.target)
	if _, known := g.sealed.Load(Hash(f.target, version)); !known {
		if sealed, present, err := seal(f.target); err != nil {
			return errForeign(f.output.path)
		} else if !bytes.Equal(sealed, present) {
			return errChanged(f.output.path)
		}
		g.sealed.Store(Hash(f.target, version), true)
	}
	if err := unix.Access(f.target, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.output.path, err)
	}
	return nil
}

var sealDigits = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`("` + zarr.SealAttribute + `": ")[0-9a-f]{8}`) })

// seal gives a Zarr's root attributes as they are, and as they would be with the checksum of all that it holds.
func seal(dir string) (sealed, present []byte, err error) {
	root := zarr.AttributesFile(dir)
	if present, err = os.ReadFile(root); err != nil || !zarr.Is(dir) || !sealDigits().Match(present) {
		return nil, nil, cmp.Or(err, fs.ErrInvalid)
	}
	sum := crc32.Checksum(sealDigits().ReplaceAll(present, []byte("$1")), castagnoli)
	for path, name := range members(dir) {
		if path != root {
			content, err := checksum(nil, path)
			if err != nil {
				return nil, nil, err
			}
			sum = crc32.Update(sum, castagnoli, fmt.Append(nil, name, content))
		}
	}
	return sealDigits().ReplaceAll(present, fmt.Appendf(nil, "${1}%08x", sum)), present, nil
}

// Put writes a file within the folder, through to the disk. It may be called from any goroutine.
func (f *Folder) Put(name string, data []byte) error {
	path := filepath.Join(f.dir, name)
	if _, err := os.Stat(f.dir); err != nil {
		return disk.Failuref("cannot write %s: %s is not there; all ranks must see that folder", f.output.path, f.dir)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return f.output.failed(err)
	}
	file, err := os.Create(path)
	if err == nil {
		_, err = file.Write(data)
		err = cmp.Or(err, file.Sync(), file.Close())
	}
	return f.output.failed(err)
}

// Commit seals the folder and moves it into place, unless an input has changed. It is for the rank that leads, once all have written.
func (f *Folder) Commit() error {
	defer f.Abort()
	sealed, _, err := seal(f.dir)
	if err != nil {
		return f.output.failed(err)
	}
	if err := cmp.Or(f.Put(filepath.Base(zarr.AttributesFile(f.dir)), sealed), f.checkOurs()); err != nil {
		return err
	}
	if f.target, err = f.output.finish(f.dir, f.target); err != nil {
		return err
	}
	if err = unix.Renameat2(unix.AT_FDCWD, f.dir, unix.AT_FDCWD, f.target, unix.RENAME_EXCHANGE); err != nil {
		err = f.replace() // there is nothing to exchange it for, or the file system cannot, as NFS
	}
	syncFolder(filepath.Dir(f.target))
	return f.output.failed(err)
}

// replace leaves, at any moment, the old folder, none or the new one.
func (f *Folder) replace() error {
	old := hiddenPath(f.target, os.Getpid())
	if err := os.Rename(f.target, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(f.dir, f.target); err != nil {
		_ = os.Rename(old, f.target) // if there was one
		return err
	}
	os.RemoveAll(old)
	return nil
}

// Abort removes what lies under the hidden name. After Commit that is at most the folder that was replaced.
func (f *Folder) Abort() {
	if f.leads {
		os.RemoveAll(f.dir)
	}
}
