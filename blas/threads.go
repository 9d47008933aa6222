package blas

import (
	"fmt"
	"runtime"
	"sync"
)

var (
	loaded = recognise(cblasObject())
	// callers holds one token for each goroutine inside the library.
	callers = make(chan struct{}, loaded.callers)
)

// takeThreads sets the library to one thread for the process, before the first product.
var takeThreads = sync.OnceFunc(func() {
	reserveBuffers()
	loaded.process.lower()
})

// Library names the CBLAS in use and the kernels that it chose for this CPU, as
// in "OpenBLAS 0.3.21 (Zen)".
func Library() string { return loaded.name }

// Advice is empty unless so many threads would have to take turns at products. It then says why, with the remedy.
func Advice(threads int) string {
	switch most := reserveBuffers(); {
	case threads <= most || most >= runtime.NumCPU():
		return ""
	case most < loaded.callers:
		return fmt.Sprintf("ulimit -v or -d leaves room for only %d of %d threads to multiply at once: raise that limit", most, threads)
	default:
		return fmt.Sprintf("only %d of %d threads can safely multiply at once in %s, which costs time: load a threaded OpenBLAS, or start more ranks with fewer threads",
			most, threads, loaded.name)
	}
}

// lower sets the count to one, and returns what it was.
func (c threadCount) lower() int {
	threads := c.get.call(0)
	if threads > 1 {
		c.set.call(1)
	}
	return threads
}

func (c threadCount) restore(threads int) {
	if threads > 1 {
		c.set.call(threads)
	}
}

// enter and leave stand around every call into the library.
func enter() (threads int) {
	takeThreads()
	callers <- struct{}{}
	if !loaded.thread.get.exists() {
		return 0
	}
	runtime.LockOSThread()
	return loaded.thread.lower()
}

func leave(threads int) {
	if loaded.thread.get.exists() {
		loaded.thread.restore(threads)
		runtime.UnlockOSThread()
	}
	<-callers
}
