package disk

import "golang.org/x/sys/unix"

// leastMapped is the size from which memory is worth a system call.
const leastMapped = 32 << 10

// Allocate returns zero bytes outside Go's heap, whose garbage may grow as large as all that is in use.
func Allocate(size int64) ([]byte, error) {
	if size < leastMapped {
		return make([]byte, size), nil
	}
	bytes, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, Failuref("too little memory for %.1f MB of chunks: %w", float64(size)/1e6, err)
	}
	return bytes, nil
}

// Free takes what Allocate gave, which must not be used afterwards.
func Free(bytes []byte) {
	if len(bytes) >= leastMapped {
		_ = unix.Munmap(bytes)
	}
}
