package disk

// #include "guard.h"
import "C"

import (
	"errors"
	"fmt"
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
}

var guardTurn sync.Mutex

// Map maps size bytes, at least one, from offset.
func Map(path string, offset, size int64) (*Mapping, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m := &Mapping{path: path}
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() < offset+size {
		return nil, fmt.Errorf("%s: truncated file: it has %d bytes of %d; copy it again", path, info.Size(), offset+size)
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
	return m, nil
}

// anyFault is read in place: a call into C after a wait would rouse Go's monitor thread.
var anyFault = (*int32)(C.guard_any_fault())

// AnyFault reports whether a read of any mapping has ever failed.
func AnyFault() bool { return atomic.LoadInt32(anyFault) != 0 }

// Err reports whether a read of Bytes has failed. A cut within the last page gives no fault: a store.Guard finds that.
func (m *Mapping) Err() error {
	if C.guard_faulted(m.slot) != 0 {
		return Failuref("%s was truncated or became unreadable while in use; restore it and run again", m.path)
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
