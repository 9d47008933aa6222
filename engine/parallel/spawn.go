package parallel

import (
	"runtime"
	"sync/atomic"
)

// An iteration on a small dictionary has a dozen parallel steps in a few milliseconds, and waking a
// core that has gone to sleep takes tens of microseconds. So a thread waits awake for a moment first.

// It looks so often, with a pause of so many cycles, which takes about 100 µs in all.
const looks, pause = 400, 1000

// A patience is how often a thread looks before it sleeps.
type patience int

// patienceOf is none where so many threads share cores, for one that waits would hold up one that works.
func patienceOf(threads int) patience {
	if threads <= 1 || threads > min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) {
		return 0
	}
	return looks
}

// briefly reports whether the counter soon has another value than that.
func (p patience) briefly(counter *atomic.Int64, value int64) bool {
	for range p {
		if counter.Load() != value {
			return true
		}
		for range pause { //nolint:revive // the pause
		}
	}
	return false
}

// A helper is a goroutine that is awake, and has no work.
type helper struct {
	work  func()
	state atomic.Int64
}

const (
	idle = iota
	hired
	gone
)

var helpers = make(chan *helper, 1<<10)

// spawn is the go statement, but for a helper that takes the work if one is still awake.
func (p patience) spawn(work func()) {
	if p == 0 {
		go work()
		return
	}
	for {
		select {
		case h := <-helpers:
			if h.work = work; h.state.CompareAndSwap(idle, hired) {
				return
			}
		default:
			go p.serve(work)
			return
		}
	}
}

func (p patience) serve(work func()) {
	for {
		work()
		h := new(helper)
		select {
		case helpers <- h:
		default:
			return
		}
		if p.briefly(&h.state, idle); h.state.CompareAndSwap(idle, gone) {
			return
		}
		work = h.work
	}
}
