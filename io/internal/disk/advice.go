package disk

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These take bytes of a shared mapping of a file, and change none of them.

// Prefetch starts reading mapped bytes from the disk and does not wait for them.
func Prefetch(mapped []byte) {
	// Linux cuts each request to the device's read-ahead window, which is 128 KiB by default.
	advise(mapped, 128<<10, unix.MADV_WILLNEED)
}

// Populate takes the page faults that reading the bytes would cause, on Linux 5.14 or later.
func Populate(mapped []byte) { advise(mapped, 1<<30, unix.MADV_POPULATE_READ) }

// Release unmaps the bytes' pages until they are next read. They stay in the page cache.
func Release(mapped []byte) { advise(mapped, 1<<30, unix.MADV_DONTNEED) }

func advise(mapped []byte, window, advice uintptr) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(mapped)))
	end := start + uintptr(len(mapped))
	for at := start &^ uintptr(os.Getpagesize()-1); at < end; at += window {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, at, min(window, end-at), advice) // only advice
	}
}
