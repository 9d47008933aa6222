package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"example.com/cksvd/io/array/zarr"
	"example.com/cksvd/io/internal/disk"
)

// A Mark tells some files from their later selves. Every node finds the same.
type Mark struct {
	// Version stands for their inodes, sizes and times. Any write changes it, but so do touch and cp.
	Version uint32
	// Content stands for all their bytes, which tell those apart. It is 0 until they have been read.
	Content uint32
}

// An Input is some files or Zarrs that must stay as they were when they got their mark.
type Input struct {
	Files []string
	Mark
	seen    status // at the last look
	turn    sync.Mutex
	changed error
	due     time.Time // of the next check that may be put off
}

func newInput(files ...string) *Input {
	s := statusOf(files...)
	return &Input{Files: files, Mark: Mark{Version: s.version}, seen: s}
}

// Identify reads the files, for a whole mark.
func Identify(ctx context.Context, files ...string) (*Input, error) {
	in := newInput(files...)
	if err := in.read(ctx.Err); err != nil {
		return nil, err
	}
	return in, in.Check()
}

// VersionOf gives a Mark's Version, or 0 if a file is gone.
func VersionOf(files ...string) uint32 { return statusOf(files...).version }

// A status is what stat says of some files.
type status struct {
	version uint32
	written uint32 // the same without the times of last change, which chmod, chown and ln also set
	access  uint32 // what those three change
	size    int64
}

func statusOf(files ...string) (all status) {
	version, written, access := fnv.New32a(), fnv.New32a(), fnv.New32a()
	for path, name := range members(files...) {
		var s syscall.Stat_t
		// NFS answers from its cache, unless a file is opened.
		file, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err == nil {
			err = cmp.Or(syscall.Fstat(file, &s), syscall.Close(file))
		}
		if err != nil && name == "" {
			return status{}
		}
		fmt.Fprint(version, name, s.Ino, s.Size, s.Mtim, s.Ctim)
		fmt.Fprint(written, name, s.Ino, s.Size, s.Mtim)
		fmt.Fprint(access, s.Mode, s.Uid, s.Gid, s.Nlink)
		all.size += s.Size
	}
	return status{max(version.Sum32(), 1), written.Sum32(), access.Sum32(), all.size}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum is the CRC-32C of the files. Between blocks it calls rest, if that is set.
func checksum(rest func() error, files ...string) (sum uint32, err error) {
	block := blocks.Get().(*[256 << 10]byte)
	defer blocks.Put(block)
	for path, name := range members(files...) {
		sum = crc32.Update(sum, castagnoli, []byte(name))
		file, err := os.Open(path)
		for err == nil {
			var n int
			n, err = file.Read(block[:])
			if sum = crc32.Update(sum, castagnoli, block[:n]); err == nil && rest != nil {
				err = rest()
			}
		}
		if file.Close(); !errors.Is(err, io.EOF) {
			return 0, err
		}
	}
	return sum, nil
}

var blocks = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// read fills in the Content, provided that the files are still of their Version afterwards.
func (in *Input) read(rest func() error) error {
	sum, err := checksum(rest, in.Files...)
	in.turn.Lock()
	defer in.turn.Unlock()
	if err == nil && VersionOf(in.Files...) == in.Version {
		in.Content = max(sum, 1)
	}
	return err
}

// Check fails, as storage does, if the files may have changed. One that is gone has not: it cannot be read again.
// A nil Input has no files.
func (in *Input) Check() error { return in.check(false) }

// check may put off a slow check, as that of a Zarr's chunks is, so that it takes at most 1% of the time.
func (in *Input) check(mayPutOff bool) error {
	if in == nil {
		return nil
	}
	in.turn.Lock()
	defer in.turn.Unlock()
	began := time.Now()
	if mayPutOff && began.Before(in.due) {
		return in.changed
	}
	now := statusOf(in.Files...)
	if took := time.Since(began); took > time.Millisecond && zarr.Is(in.Files[0]) {
		in.due = began.Add(100 * took)
	}
	if now.version == in.Version || now.version == 0 || in.changed != nil {
		return in.changed
	}
	names := strings.Join(in.Files, " or ")
	if in.Content != 0 {
		if sum, err := checksum(nil, in.Files...); err != nil || max(sum, 1) != in.Content {
			in.changed = disk.Failuref("%s was written again or truncated while in use; run again once it is finished", names)
		}
	} else if now.written != in.seen.written || now.access == in.seen.access { // else chmod, chown or ln explains it
		in.changed = disk.Failuref("%s was written again, truncated or touched while in use; run again once it is left alone", names)
	}
	in.Version, in.seen = now.version, now
	return in.changed
}

// Watch is for files that the rank is about to read. It refuses one that an output would replace,
// and from now on fails the job if one of them changes. A nil Guard watches nothing.
func (g *Guard) Watch(files ...string) error {
	if g == nil {
		return nil
	}
	const bytesAtOnce = 4 << 20 // are read without a wait that anyone would notice
	g.turn.Lock()
	defer g.turn.Unlock()
	for _, path := range files {
		info, err := os.Stat(path)
		if err != nil || g.byPath[path] != nil || !info.Mode().IsRegular() && !zarr.Is(path) {
			continue
		}
		if output := g.replaced[idIn(info)]; output != "" {
			return fmt.Errorf("the output %s is also an input; write elsewhere", output)
		}
		in := newInput(path)
		if g.watchedBytes += in.seen.size; g.watchedBytes <= bytesAtOnce {
			_ = in.read(nil) // whoever opens the file will say what is wrong with it
		}
		g.inputs = append(g.inputs, path)
		put(&g.byPath, path, in)
		g.watched = append(g.watched, in)
	}
	return nil
}

func (g *Guard) watchedNow() []*Input {
	g.turn.Lock()
	defer g.turn.Unlock()
	return g.watched
}

// CheckInputs checks all that is watched.
func (g *Guard) CheckInputs() error { return checkAll(g.watchedNow(), false) }

// Version sums up the Versions of all that is watched.
func (g *Guard) Version() (sum uint32) {
	for _, in := range g.watchedNow() {
		sum += VersionOf(in.Files...)
	}
	return sum
}

// Times sums up their sizes and modification times alone, which mv, cp -p and rsync -a keep.
func (g *Guard) Times() (sum uint32) {
	seen := map[fileID]bool{}
	for _, in := range g.watchedNow() {
		for path := range members(in.Files...) {
			if info, err := os.Stat(path); err == nil && !seen[idIn(info)] {
				seen[idIn(info)] = true
				sum += crc32.Checksum(fmt.Append(nil, info.Size(), info.ModTime().Unix()), castagnoli)
			}
		}
	}
	return sum
}

// Places sums up where they lie, with their modes, owners and numbers of links. While that stays
// the same, a new Version is not the work of mv, chmod, chown or ln.
func (g *Guard) Places() (sum uint32) {
	for _, in := range g.watchedNow() {
		sum += crc32.Checksum(fmt.Append(nil, Resolved(in.Files[0]), statusOf(in.Files...).access), castagnoli)
	}
	return sum
}

// Watched returns the Input of a file that was given to Watch.
func (g *Guard) Watched(path string) *Input {
	g.turn.Lock()
	defer g.turn.Unlock()
	return g.byPath[path]
}

func checkAll(inputs []*Input, mayPutOff bool) error {
	for _, in := range inputs {
		if err := in.check(mayPutOff); err != nil {
			return err
		}
	}
	return nil
}

// Patrol checks the watched files until ctx ends, or returns the error of one that has changed. Meanwhile it reads
// them, so that a long job outlives the touch by which people keep files from a purge. It works 1% of the time.
func (g *Guard) Patrol(ctx context.Context) error {
	const idleRatio, leastWork = 99, 5 * time.Millisecond
	began, checking := time.Now(), time.Duration(0)
	rest := func() error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(idleRatio * max(checking+time.Since(began), leastWork)):
		}
		began = time.Now()
		err := g.CheckInputs()
		began, checking = time.Now(), time.Since(began)
		return err
	}
	restIfDue := func() error {
		if time.Since(began) < max(checking, leastWork) {
			return nil
		}
		return rest()
	}
	for read := 0; ; {
		if err := rest(); err != nil {
			return err
		}
		for _, in := range g.watchedNow()[read:] {
			if read++; in.Content == 0 {
				_ = in.read(restIfDue) // the next rest meets that error again
			}
		}
	}
}
