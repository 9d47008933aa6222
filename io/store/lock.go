package store

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// ErrHeld is why [Lock] did not get a lock that the file system does have.
var ErrHeld = errors.New("another process holds the lock")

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
			return nil, err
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

// lockPatience lets the ranks of a job that was just killed finish dying.
const lockPatience = 2 * time.Second

// Hold keeps other jobs from taking the lock at path until Release, or else returns refusal.
// Where it cannot lock, as often on Lustre, the job goes on without.
func (g *Guard) Hold(path string, refusal error) error {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(20 * time.Millisecond) {
		// Any other error comes from a file system without locks, or is met again with the output itself.
		if lock, err := Lock(path); !errors.Is(err, ErrHeld) {
			g.releases = append(g.releases, func() {
				if info, err := os.Stat(path); err == nil && info.Size() == 0 { // or else it is not ours
					os.Remove(path)
				}
				lock.Close()
			})
			return nil
		}
		if time.Now().After(deadline) {
			return refusal
		}
	}
}
