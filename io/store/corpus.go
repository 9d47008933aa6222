package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array/h5"
)

// Marker lies in the folder while its files are being exchanged, which takes
// many renames. It is named as a shard and is none, so no reader of any release
// accepts the folder that a kill at that moment leaves.
const Marker = "shard-UNFINISHED-write-this-folder-again.h5"

const (
	folderLock = ".cksvd-lock"
	workStem   = "cksvd"
)

// A Corpus is a folder of shards that are replaced as a whole. The new ones are written to a hidden
// work folder, and move into place when all are done.
type Corpus struct {
	guard *Guard
	dir   string
}

// Corpus returns the one in dir.
func (g *Guard) Corpus(dir string) Corpus { return Corpus{g, dir} }

// ShardNames returns the names of so many shards.
func ShardNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("shard-%04d.h5", i)
	}
	return names
}

// Paths returns those of some files in the folder, for people to read.
func (c Corpus) Paths(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(c.dir, name))
	}
	return paths
}

// Shards lists the names of the shards that are there.
func (c Corpus) Shards() (names []string) {
	entries, _ := os.ReadDir(c.dir) // there may be no such folder yet
	for _, entry := range entries {
		if isShard, _ := filepath.Match("shard-*.h5", entry.Name()); isShard && entry.Name() != Marker {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Claim makes the folder, for one rank to replace these HDF5 files in. It refuses
// a folder with further shards, which would silently join the corpus.
func (c Corpus) Claim(names ...string) error {
	sorted := slices.Sorted(slices.Values(names))
	if err := cmp.Or(c.guard.claimIn(c.dir, names), c.check(names)); err != nil {
		return err
	}
	for _, name := range c.Shards() {
		if _, replaced := slices.BinarySearch(sorted, name); !replaced {
			return setting.Errorf("%s would join the new shards; remove it, or choose another <out>", join(c.dir, name))
		}
	}
	c.guard.Exclusive(c.dir)
	c.guard.sweepLater(Resolved(join(c.dir, workStem)))
	return nil
}

// check refuses to replace an input, or a file that does not bear our stamp.
func (c Corpus) check(names []string) error {
	for _, name := range names {
		path := join(c.dir, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if err := c.guard.Probe(path); err != nil {
			return err
		}
		if kind, _ := h5.Identify(path); kind == "" {
			return errForeign(path)
		}
	}
	return nil
}

// Work is as a Guard's, for the new files. The rank that commits them clears up.
func (c Corpus) Work(id uint32, commits bool) (Work, error) {
	return c.guard.Work(join(c.dir, workStem), id, commits)
}

// Commit moves the named files from the work folder into place, and removes any other shards.
func (c Corpus) Commit(work Work, names ...string) error {
	old := slices.Concat(names, c.Shards())
	if err := cmp.Or(c.guard.CheckInputs(), c.check(old)); err != nil {
		return err
	}
	return storageFailure(c.exchange(work.Dir, old, names))
}

func (c Corpus) exchange(work string, old, names []string) error {
	marker := join(c.dir, Marker)
	if err := os.WriteFile(marker, nil, 0o666); err != nil {
		return err
	}
	syncFolder(c.dir)
	// The old files go first, so that not even a list of names can mix two runs.
	for _, name := range old {
		if info, err := os.Stat(join(c.dir, name)); err == nil {
			_ = os.Chmod(join(work, name), info.Mode().Perm()) // a private file stays private, where modes exist
		}
		if err := os.Remove(join(c.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range names {
		if err := os.Rename(join(work, name), join(c.dir, name)); err != nil {
			return err
		}
	}
	syncFolder(c.dir)
	return os.Remove(marker)
}
