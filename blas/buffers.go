package blas

import (
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// bufferBytes is a little over the address space of one work buffer of OpenBLAS on x86-64.
const bufferBytes = 132 << 20

// reserveBuffers returns how many callers the library can have. OpenBLAS maps a
// buffer when one more thread is inside than ever before, and retries for ever if
// that fails. So under a limit on the address space (ulimit -v or -d) all its buffers
// are made now, in at most a quarter of the room, and further callers must wait.
var reserveBuffers = sync.OnceValue(func() int {
	if !limited(unix.RLIMIT_AS) && !limited(unix.RLIMIT_DATA) || !loaded.allocate.exists() {
		return loaded.callers
	}
	count := min(loaded.callers, runtime.NumCPU())
	for count > 1 && !hasRoom(4*count*bufferBytes) {
		count--
	}
	if !hasRoom(bufferBytes) {
		panic("blas: the limit on the address space (ulimit -v or -d) leaves no room for a work buffer")
	}
	for range count {
		defer loaded.free.call(loaded.allocate.word(0)) // it stays mapped, for the next caller
	}
	for range loaded.callers - count {
		callers <- struct{}{}
	}
	return count
})

func limited(resource int) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(resource, &limit) == nil && limit.Cur != unix.RLIM_INFINITY
}

func hasRoom(bytes int) bool {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	return err == nil && unix.Munmap(memory) == nil
}
