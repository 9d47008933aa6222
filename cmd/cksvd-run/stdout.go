package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
)

// stdout is standard output. It keeps its first error for the exit code, so that no caller need look.
var stdout checkedOutput

type checkedOutput struct {
	sync.Mutex
	err error
}

func printf(format string, args ...any) { fmt.Fprintf(&stdout, format, args...) }

func (o *checkedOutput) Write(data []byte) (int, error) {
	o.Lock()
	defer o.Unlock()
	n, err := os.Stdout.Write(data) //nolint:forbidigo // the one place
	o.err = cmp.Or(o.err, err)
	return n, err
}

// outcome is nil if all has been written.
func (o *checkedOutput) outcome() error {
	o.Lock()
	defer o.Unlock()
	switch {
	case o.err == nil:
		return nil
	case errors.Is(o.err, syscall.EPIPE): // the reader has had enough, as head does
		return exitError{code: exitSignal + int(syscall.SIGPIPE)}
	}
	return exitError{exitFailed, fmt.Errorf("cannot write to standard output: %w", errors.Unwrap(o.err))}
}
