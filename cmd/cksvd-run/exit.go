package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/slurm"
)

const exitInput, exitPaused, exitFailed, exitSignal = slurm.ExitInput, slurm.ExitPaused, slurm.ExitFailed, slurm.ExitSignal

var errNoCommand = errors.New("no command given; cksvd-run --help lists them")

// exitError ends the program with a code of its own. Without a cause it prints nothing.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Unwrap() error { return e.cause }

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// untilSignal returns a context that the first request to stop cancels. Later
// ones change nothing, because Slurm sends SIGTERM twice at a time limit.
func untilSignal() context.Context {
	signals := slurm.StopSignals()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the run outlives the reader of its log
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() { cancel(job.Signal((<-signals).(syscall.Signal))) }()
	return ctx
}

func exitCode(err error) int {
	if chosen, ok := errors.AsType[exitError](err); ok {
		return chosen.code
	}
	sig, signalled := errors.AsType[job.Signal](err)
	switch {
	case errors.Is(err, job.ErrPaused):
		return exitPaused
	case job.Failed(err):
		return exitFailed
	case signalled:
		return exitSignal + int(sig)
	}
	return exitInput
}

// printText is the one way to standard output.
func printText(text string) error {
	if text == "" {
		return nil
	}
	switch _, err := os.Stdout.WriteString(text); { //nolint:forbidigo // the one place
	case errors.Is(err, syscall.EPIPE): // the reader has had enough, as head does
		return exitError{code: exitSignal + int(syscall.SIGPIPE)}
	case err != nil:
		return exitError{exitFailed, fmt.Errorf("cannot write to standard output: %w", errors.Unwrap(err))}
	}
	return nil
}

// exiting is never unlocked: of two goroutines that would end the process, one does.
var exiting sync.Mutex

// exit ends the process with a command's outcome: its code, and its error on one line.
func exit(ctx context.Context, err error) {
	exiting.Lock()
	if err == nil {
		os.Exit(0)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if message := strings.ReplaceAll(err.Error(), "\n", "; "); message != "" && !tellParent(message) {
		console.println("cksvd-run: " + message)
	}
	os.Exit(exitCode(err))
}
