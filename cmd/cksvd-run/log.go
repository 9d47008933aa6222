package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"github.com/schollz/progressbar/v3"
)

// console is standard error, which log lines and a progress bar share.
var console sharedConsole

type sharedConsole struct {
	sync.Mutex
	bar *progressbar.ProgressBar // on the screen now, if any

	// follower is this process's rank when rank 0 writes to the same log, and else 0.
	// A follower adds only its warnings, so that many ranks read as one run.
	follower atomic.Int64
}

func (c *sharedConsole) println(line string) {
	c.Lock()
	defer c.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear() // its next update draws it again
	}
	fmt.Fprintln(os.Stderr, line)
}

// show puts a bar, or none, in the place of the last.
func (c *sharedConsole) show(bar *progressbar.ProgressBar) {
	c.Lock()
	defer c.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear() // a bar that cannot be drawn is no reason to stop
	}
	c.bar = bar
}

// lineHandler prints each record as one plain line. Ours have no attributes.
type lineHandler struct{}

func (lineHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || level >= slog.LevelInfo && console.follower.Load() == 0
}

func (lineHandler) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	if rank := console.follower.Load(); rank != 0 {
		line = fmt.Sprintf("rank %d: %s", rank, line)
	}
	if record.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	console.println(line)
	return nil
}

func (h lineHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h lineHandler) WithGroup(string) slog.Handler      { return h }
