package store

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Why [Lock] did not get its lock.
var (
	ErrHeld    = errors.New("another process holds the lock")
	ErrNoLocks = errors.New("the file system has no locks")
)

// Lock makes the file at path and locks it until it is closed or the process
// ends. Its holder may remove it first.
func Lock(path string) (*os.File, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			file.Close()
			if errors.Is(err, syscall.EWOULDBLOCK) {
				return nil, ErrHeld
			}
			return nil, fmt.Errorf("%w (%w)", ErrNoLocks, err)
		}
		// The last holder may have removed the file between our opening and locking it.
		locked, err := file.Stat()
		if named, _ := os.Stat(path); err == nil && os.SameFile(locked, named) {
			return file, nil
		}
		if file.Close(); err != nil && !errors.Is(err, syscall.ESTALE) {
			return nil, err
		}
	}
}
