package disk

// #include "guard.h"
import "C"

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Mapping is a read-only view of part of a file. If the file shrinks or cannot be read,
// Bytes turns to zeros and Err says so. It holds no file descriptor.
type Mapping struct {
	Bytes []byte
	pages []byte
	slot  C.int
	path  string
	file  os.FileInfo
	end   int64
	mark  uint32 // of the first and last bytes
}

var guardTurn sync.Mutex

// Map maps size bytes, at least one, from offset.
func Map(path string, offset, size int64) (*Mapping, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m := &Mapping{path: path, end: offset + size}
	if m.file, err = f.Stat(); err != nil {
		return nil, err
	}
	if m.file.Size() < m.end {
		return nil, fmt.Errorf("%s: truncated file: it has %d bytes of %d; copy it again", path, m.file.Size(), m.end)
	}
	lead := offset % int64(os.Getpagesize())
	if m.pages, err = unix.Mmap(int(f.Fd()), offset-lead, int(lead+size), unix.PROT_READ, unix.MAP_SHARED); err == nil {
		guardTurn.Lock()
		defer guardTurn.Unlock()
		if m.slot = C.guard_add(unsafe.Pointer(&m.pages[0]), C.size_t(len(m.pages))); m.slot < 0 {
			_ = unix.Munmap(m.pages)
			err = errors.New("too many files are mapped")
		}
	}
	if err != nil {
		return nil, Failuref("cannot map %s: %w", path, err)
	}
	m.Bytes = m.pages[lead:]
	m.mark = m.hashEnds()
	return m, nil
}

func (m *Mapping) hashEnds() uint32 {
	n := min(len(m.Bytes), 4096)
	return crc32.Update(crc32.ChecksumIEEE(m.Bytes[:n]), crc32.IEEETable, m.Bytes[len(m.Bytes)-n:])
}

// anyFault is read in place: a call into C after a wait would rouse Go's monitor thread.
var anyFault = (*int32)(C.guard_any_fault())

// AnyFault reports whether a read of any mapping has ever failed.
func AnyFault() bool { return atomic.LoadInt32(anyFault) != 0 }

// Err reports whether Bytes may have given anything but the file's first content. A fault is not
// the only sign: a cut within the last page gives none, nor does a file that is quickly written again.
func (m *Mapping) Err() error {
	now, err := os.Stat(m.path)
	same := err == nil && os.SameFile(now, m.file)
	if same && now.Size() < m.end {
		return Failuref("%s was truncated while in use, from %d to %d bytes; restore it and run again", m.path, m.file.Size(), now.Size())
	}
	if C.guard_faulted(m.slot) != 0 {
		return Failuref("%s was truncated or became unreadable while in use; restore it and run again", m.path)
	}
	if same && !now.ModTime().Equal(m.file.ModTime()) && m.hashEnds() != m.mark {
		return Failuref("%s was written again while in use; run again once it is finished", m.path)
	}
	return nil
}

// Close unmaps. Bytes must not be used afterwards.
func (m *Mapping) Close() {
	guardTurn.Lock()
	defer guardTurn.Unlock()
	if m.pages != nil {
		C.guard_remove(m.slot)
		_ = unix.Munmap(m.pages)
		m.pages, m.Bytes = nil, nil
	}
}
