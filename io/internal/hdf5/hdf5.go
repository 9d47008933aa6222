// Package hdf5 binds the calls of libhdf5 that cksvd uses. It never parses the format itself.
// One lock serialises all calls, so the library need not be built thread-safe.
package hdf5

// #cgo pkg-config: hdf5
// #include "shim.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unsafe"
)

// Causes that callers explain in their own words.
var (
	ErrNotHDF5   = errors.New("not an HDF5 file")
	ErrTruncated = errors.New("truncated file")
	ErrLocked    = errors.New("locked by a program that has it open for writing")
	ErrNoLocks   = errors.New("its file system has no locks")
	ErrChecksum  = errors.New("damaged: a checksum is wrong; copy or write the file again")
)

var (
	library sync.Mutex
	started bool
)

// call is one turn at the library. It keeps the first error; later functions then fail harmlessly
// on the invalid identifiers that they are given.
type call struct {
	err       error
	temporary []C.hid_t
	reading   *input
}

// do runs body under the lock, on one thread, because a thread-safe libhdf5 keeps errors per thread.
func do(body func(*call)) error { return Object{}.do(body) }

// do is for a call about o.
func (o Object) do(body func(*call)) error {
	library.Lock()
	defer library.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if o.reading != nil && o.reading.damaged {
		return ErrChecksum
	}
	c := call{reading: o.reading}
	if !started {
		started = true
		C.H5dont_atexit() // the exit handler crashes on a file whose closing failed
		c.ok(C.H5open())
		c.ok(C.ck_register_filters())
	}
	C.H5Eset_auto2(C.H5E_DEFAULT, nil, nil)
	enter(o.reading)
	defer leave()
	body(&c)
	for _, id := range slices.Backward(c.temporary) {
		c.ok(C.H5Idec_ref(id))
	}
	if o.reading != nil && errors.Is(c.err, ErrChecksum) {
		o.reading.damaged = true
	}
	return c.err
}

// ok notes the library's error if status is negative, and reports whether all is well so far.
func (c *call) ok(status C.int) bool {
	if status < 0 && c.err == nil {
		var text [4096]C.char
		C.ck_error(&text[0], C.size_t(len(text)))
		c.err = explain(C.GoString(&text[0]))
	}
	return c.err == nil
}

// count checks a result that is negative on failure.
func (c *call) count(n int64) int64 {
	if n < 0 {
		c.ok(-1)
	}
	return max(n, 0)
}

// keep checks an identifier that outlives the call.
func (c *call) keep(id C.hid_t) Object {
	c.count(int64(id))
	return Object{id, c.reading}
}

// use checks an identifier, and closes it when the call ends.
func (c *call) use(id C.hid_t) C.hid_t {
	if c.count(int64(id)) > 0 {
		c.temporary = append(c.temporary, id)
	}
	return id
}

// text calls a function that gives a string's length when asked with no buffer.
func (c *call) text(get func(*C.char, C.size_t) C.ssize_t) string {
	buffer := make([]C.char, c.count(int64(get(nil, 0)))+1)
	c.count(int64(get(&buffer[0], C.size_t(len(buffer)))))
	return C.GoString(&buffer[0])
}

// explain reduces an error stack to its cause. The library gives causes only as text.
func explain(stack string) error {
	switch {
	case strings.Contains(stack, "file signature not found"):
		return ErrNotHDF5
	case strings.Contains(stack, "truncated file"):
		return ErrTruncated
	case strings.Contains(stack, "lock file, errno = 11,"), strings.Contains(stack, "already open for write"):
		return ErrLocked
	case strings.Contains(stack, "lock file, errno"), strings.Contains(stack, "unable to lock the file"):
		return ErrNoLocks
	case strings.Contains(stack, "incorrect metadata checksum"):
		return ErrChecksum
	}
	if _, rest, found := strings.Cut(stack, "errno = "); found {
		var errno syscall.Errno
		if _, err := fmt.Sscanf(rest, "%d", &errno); err == nil && errno != 0 {
			return errno
		}
	}
	innermost, _, _ := strings.Cut(stack, "\n")
	return fmt.Errorf("libhdf5: %s", innermost)
}

// Version returns the version of the library in use, such as "1.10.8".
func Version() string {
	var major, minor, release C.uint
	_ = do(func(*call) { C.H5get_libversion(&major, &minor, &release) })
	return fmt.Sprintf("%d.%d.%d", major, minor, release)
}

// cString returns s with a final zero, in Go's memory.
func cString(s string) *C.char { return (*C.char)(pointer(append([]byte(s), 0))) }

func pointer[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

func sizes(s []int64) *C.hsize_t { return (*C.hsize_t)(pointer(s)) }
