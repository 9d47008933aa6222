package job

import (
	"errors"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm/mesh"
)

// A Signal is the request that cut a job short.
type Signal syscall.Signal

func (s Signal) Error() string { return "stopped by " + unix.SignalName(syscall.Signal(s)) }

// ErrPaused matches the error of a job that left a checkpoint: the same job goes on from there.
var ErrPaused = errors.New("paused")

// A Shortfall ends a job that has a result, but could not do all that it was asked.
type Shortfall struct{ error }

func (s Shortfall) Unwrap() error { return s.error }

// Failed reports whether the machine or the network caused err, and not the user's input.
func Failed(err error) bool {
	causes := []error{mesh.ErrFailed, ckio.ErrStorage, syscall.ENOSPC, syscall.EDQUOT, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// failure makes any error one that has Failed.
type failure struct{ error }

func (f failure) Unwrap() []error { return []error{f.error, mesh.ErrFailed} }

// Failure marks an error, unless it is nil, as one that has Failed.
func Failure(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}
