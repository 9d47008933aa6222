// Package disk holds what reading and writing need of the file system: mappings that survive a
// truncated file, and scratch space.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"example.com/cksvd/engine/setting"
)

// ErrStorage marks a failure of the storage, as opposed to a wrong path or a bad file.
var ErrStorage = errors.New("storage failed")

type storageError struct{ error }

func (storageError) Is(target error) bool { return target == ErrStorage }
func (e storageError) Unwrap() error      { return e.error }

// Failuref formats an error that matches ErrStorage.
func Failuref(format string, args ...any) error {
	return storageError{setting.Errorf(format, args...)}
}

// Cause strips the operation and path from a system error, for messages that name the file themselves.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}

// IsFull reports whether err says that there is no room to write.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// Reserve makes sure that the disk holds size bytes for f, where the file system can promise that.
func Reserve(f *os.File, size int64) error {
	for {
		if err := syscall.Fallocate(int(f.Fd()), 0, 0, size); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
