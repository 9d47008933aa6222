package blas

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

var (
	loaded = recognise(cblasObject())
	// callers holds one token for each goroutine inside the library.
	callers = make(chan struct{}, loaded.callers)
)

// loan is our hold on the library's number of threads for the process.
var loan struct {
	sync.Mutex
	taken     atomic.Bool
	borrowers int
	threads   int // as it was before
}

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

// Borrow sets the BLAS to one thread until giveBack is called, for a process in
// which other code uses it too. Loans may overlap: the last one to end restores
// the number of threads that the first one found.
func Borrow() (giveBack func()) {
	loan.Lock()
	loan.borrowers++
	loan.Unlock()
	takeThreads()
	return sync.OnceFunc(func() {
		loan.Lock()
		defer loan.Unlock()
		if loan.borrowers--; loan.borrowers == 0 {
			loan.taken.Store(false)
			loaded.process.restore(loan.threads)
		}
	})
}

func takeThreads() {
	loan.Lock()
	defer loan.Unlock()
	if !loan.taken.Load() {
		reserveBuffers()
		loan.threads = loaded.process.lower()
		loan.taken.Store(true)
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
	if !loan.taken.Load() {
		takeThreads()
	}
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
