// Package startup guards the moments before main, in which the libraries that
// we link and Go's runtime set themselves up, and the moment at which memory runs out.
// Only a program may: a shared library cannot run ahead of its host.
package startup

// #cgo LDFLAGS: -Wl,--wrap=mmap -Wl,--wrap=pthread_create
// #include "startup.h"
import "C"

import (
	"os"
	"runtime/debug"
)

// Go's default for a crash is exit code 2, which here means bad input.
func init() { debug.SetTraceback("crash") }

// StayWithin has garbage collected before it fills a control group's limit, and ends the process
// with one line if its heap outgrows that all the same.
func StayWithin(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes / 10 * 8)
	}
	C.startup_watch_group(C.longlong(bytes))
}
