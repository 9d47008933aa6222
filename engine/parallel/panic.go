package parallel

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

// A panicked keeps the first panic of any thread for the caller, who may recover it.
// On a goroutine of ours it would end the process, which need not be ours.
type panicked struct{ first atomic.Pointer[string] }

// keep must be deferred.
func (p *panicked) keep() {
	if cause := recover(); cause != nil {
		text := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
		p.first.CompareAndSwap(nil, &text)
	}
}

func (p *panicked) happened() bool { return p.first.Load() != nil }

func (p *panicked) raise() {
	if p.happened() {
		panic(*p.first.Load())
	}
}
