package hdf5

// #include "shim.h"
import "C"

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// loopSeconds of processor time are far more than reading an attribute or a list of names can take.
	loopSeconds = 2
	// stopPatience is how long one call may keep a process that was asked to stop.
	stopPatience = 4 * time.Second
)

// guard is what Guard knows of the calls.
var guard struct {
	prefix  string // of the line that a crash prints; empty without a Guard
	turns   atomic.Int64
	reading atomic.Pointer[input] // the file that the call in progress reads, if it reads one
	short   atomic.Bool           // the call in progress reads only text or an attribute
}

// enter and leave bracket a call, so turns is odd while one is in progress.
func enter(reading *input) {
	if guard.reading.Swap(reading) != reading && guard.prefix != "" {
		var words string
		if reading != nil {
			words = guard.prefix + damage(reading.path, "crashed").Error() + "\n"
		}
		C.ck_set_last_words(cString(words))
	}
	C.ck_enter()
	guard.turns.Add(1)
}

func leave() {
	guard.short.Store(false)
	guard.turns.Add(1)
	C.ck_leave()
}

func damage(path, symptom string) error {
	return fmt.Errorf("%s: libhdf5 %s on it, so the file is damaged; copy or write it again", path, symptom)
}

// Guard is for a program, not a library: it takes over signals. A crash in libhdf5 prints one line
// after prefix, and exits with code. If a call loops, or outlasts ctx by seconds, Guard calls end.
func Guard(ctx context.Context, prefix string, code int, end func(error)) {
	guard.prefix = prefix
	C.ck_catch_crashes(C.int(code))
	go func() {
		var turn int64
		var seen time.Time
		var used C.double
		for now := range time.Tick(time.Second / 2) {
			file := guard.reading.Load()
			switch current := guard.turns.Load(); {
			case current != turn || current%2 == 0 || file == nil:
				turn, seen, used = current, now, C.ck_caller_seconds()
			case ctx.Err() != nil && now.Sub(seen) > stopPatience:
				end(context.Cause(ctx))
			case guard.short.Load() && C.ck_caller_seconds()-used > loopSeconds:
				end(damage(file.path, "runs in a circle"))
			}
		}
	}()
}
