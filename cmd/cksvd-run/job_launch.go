package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"example.com/cksvd/slurm"
)

// errorLogVariable tells the children of --ranks where to leave their error.
// They all end with the same one, and the parent prints it once.
const errorLogVariable = "CKSVD_ERROR_LOG"

// launch runs the command line again as so many ranks.
func launch(ctx context.Context, ranks int) error {
	fd, err := unix.MemfdCreate("errors", unix.MFD_CLOEXEC)
	if err != nil {
		return exitError{exitFailed, fmt.Errorf("cannot start the ranks: %w", err)}
	}
	errorLog := os.NewFile(uintptr(fd), "errors")
	defer errorLog.Close()
	if err := os.Setenv(errorLogVariable, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)); err != nil {
		return err
	}
	defer os.Unsetenv(errorLogVariable)

	code, err := slurm.Launch(ctx, ranks, os.Args[1:])
	if err != nil || code == 0 {
		return err
	}
	if first, _ := bufio.NewReader(errorLog).ReadString('\n'); first != "" {
		err = errors.New(strings.TrimSuffix(first, "\n"))
	}
	return exitError{code, err}
}

// tellParent reports whether this is a child of --ranks whose parent now has the message.
func tellParent(message string) bool {
	errorLog, err := os.OpenFile(os.Getenv(errorLogVariable), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return false
	}
	defer errorLog.Close()
	_, err = errorLog.WriteString(message + "\n")
	return err == nil
}
