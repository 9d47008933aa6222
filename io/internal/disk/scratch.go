package disk

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine/setting"
)

// Scratch is a mapped file without a name, which the system frees when the process ends, however it ends.
type Scratch struct {
	Bytes []byte
	file  *os.File
	dir   string
}

// NewScratch maps size zero bytes under dir, or under the temporary folder if dir is empty.
// The space is reserved, because a mapping can only report a full disk by a signal.
func NewScratch(dir string, size int64) (*Scratch, error) {
	s := &Scratch{dir: cmp.Or(dir, os.TempDir())}
	if size == 0 {
		return s, nil
	}
	var err error
	if s.file, err = os.CreateTemp(s.dir, ".cksvd-scratch-*"); IsFull(err) {
		return nil, s.failed(size, err)
	} else if err != nil {
		return nil, setting.Errorf("cannot make a scratch file in %s: %w; choose another folder with <scratch>", s.dir, Cause(err))
	}
	if err = os.Remove(s.file.Name()); err == nil {
		err = s.allocate(size)
	}
	if err == nil {
		s.Bytes, err = unix.Mmap(int(s.file.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		s.file.Close()
		return nil, s.failed(size, err)
	}
	return s, nil
}

func (s *Scratch) allocate(size int64) error {
	// A reservation that fails holds all the free space for a moment, at other writers' cost.
	var space unix.Statfs_t
	if unix.Fstatfs(int(s.file.Fd()), &space) == nil && space.Blocks > 0 && uint64(size/space.Bsize) > space.Bfree {
		return unix.ENOSPC
	}
	if err := Reserve(s.file, size); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	zeros := make([]byte, 1<<20)
	for left := size; left > 0; left -= int64(len(zeros)) {
		if _, err := s.file.Write(zeros[:min(left, int64(len(zeros)))]); err != nil {
			return err
		}
	}
	return s.file.Sync()
}

func (s *Scratch) failed(size int64, err error) error {
	if errors.Is(err, unix.ENOMEM) { // no folder helps
		return Failuref("cannot map %.1f MB of scratch: %w; raise ulimit -v, or use more ranks", float64(size)/1e6, Cause(err))
	}
	return Failuref("cannot keep %.1f MB of scratch in %s: %w; choose another folder with <scratch>", float64(size)/1e6, s.dir, Cause(err))
}

// Put copies p to offset. For long runs it is faster than writing to Bytes, which faults on every page.
func (s *Scratch) Put(p []byte, offset int64) error {
	if _, err := s.file.WriteAt(p, offset); err != nil {
		return s.failed(int64(len(s.Bytes)), err)
	}
	return nil
}

// Close frees the space. Bytes must not be used afterwards.
func (s *Scratch) Close() {
	if s.Bytes != nil {
		_ = unix.Munmap(s.Bytes)
		s.file.Close()
		s.Bytes = nil
	}
}
