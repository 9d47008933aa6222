package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOnlyThreadsWithCoresOfTheirOwnWaitAwake(t *testing.T) {
	cores := runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range []struct {
		processors, threads int
		awake               bool
	}{{1, 2, false}, {cores + 1, cores + 1, false}, {cores, cores, cores > 1}, {cores + 2, cores, cores > 1}} {
		runtime.GOMAXPROCS(c.processors)
		if got := patienceOf(c.threads); (got > 0) != c.awake {
			t.Errorf("%+v on %d cores: %d looks", c, cores, got)
		}
	}
}

// With little patience, helpers give up just as they are hired.
func TestSpawnedWorkRunsOnceWhoeverTakesIt(t *testing.T) {
	const each = 300
	var callers sync.WaitGroup
	var ran atomic.Int64
	patiences := []patience{0, 1, 2, 5, 20, looks}
	for _, p := range patiences {
		callers.Go(func() {
			for range each {
				done := make(chan struct{})
				p.spawn(func() {
					ran.Add(1)
					close(done)
				})
				<-done
			}
		})
	}
	if callers.Wait(); ran.Load() != int64(each*len(patiences)) {
		t.Errorf("%d ran", ran.Load())
	}
}
