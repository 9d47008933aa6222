// Package parallel spreads numbered tasks over a rank's threads.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Do runs task(thread, i) for each i below tasks, starting them in order, and
// returns when all have ended. No two tasks with one thread number overlap, so
// the number can index scratch space. Which thread gets a task is left to
// chance: results must not depend on it. A panic in any task is raised in the caller.
func Do(threads, tasks int, task func(thread, i int)) {
	if threads <= 1 || tasks <= 1 {
		for i := range tasks {
			task(0, i)
		}
		return
	}
	var next, ended atomic.Int64
	// Counting tasks, not goroutines, spares the wait for one that wakes too late to help.
	var unfinished sync.WaitGroup
	unfinished.Add(tasks)
	var fault panicked
	try := func(thread, i int) {
		defer fault.keep()
		task(thread, i)
	}
	work := func(thread int) {
		for i := next.Add(1); i <= int64(tasks); i = next.Add(1) {
			try(thread, int(i-1))
			unfinished.Done()
			ended.Add(1)
		}
	}
	awake := patienceOf(min(threads, tasks))
	for thread := 1; thread < min(threads, tasks); thread++ {
		awake.spawn(func() { work(thread) })
	}
	work(0)
	for n := ended.Load(); n < int64(tasks) && awake.briefly(&ended, n); n = ended.Load() {
	}
	unfinished.Wait()
	fault.raise()
}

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
