package slurm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/slurm/mesh"
)

// The exit codes of a rank, and of its job.
const (
	ExitInput  = 2
	ExitPaused = 75
	ExitFailed = 80
	ExitSignal = 128 // plus the signal's number
)

const (
	// maxLocalRanks is far above any machine's cores, and stops a slip of the finger from filling it with processes.
	maxLocalRanks = 1024
	// failureGrace lets the other ranks end by themselves, and say why, after one has failed.
	failureGrace = 3 * time.Second
)

// StopSignals returns a channel for the signals that ask for a pause.
func StopSignals() chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1)
	if !signal.Ignored(syscall.SIGHUP) { // nohup must keep its meaning
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals
}

// Launch runs this program again, with args, as ranks 0 to ranks-1, which talk
// over loopback. It passes on the signals that ask for a pause, and returns the
// job's exit code. No rank outlives this process, or another's failure for long.
//
// The ranks report their own errors. Launch returns one only for what they
// cannot report, such as a rank that was killed.
func Launch(ctx context.Context, ranks int, args []string) (int, error) {
	if ranks < 1 || ranks > maxLocalRanks {
		return ExitInput, setting.Errorf("<ranks> must be from 1 to %d on one machine, not %d", maxLocalRanks, ranks)
	}
	signals := StopSignals()
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return ExitFailed, context.Cause(ctx)
	}
	// The kernel kills a child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	children, err := startChildren(ranks, args)
	if err != nil {
		for _, c := range children {
			_ = c.Process.Kill()
		}
		supervise(children, nil)
		return ExitFailed, &mesh.Failure{Message: fmt.Sprintf("cannot start rank %d: %v", len(children), err)}
	}
	return verdict(supervise(children, signals))
}

// startChildren returns those that it could start.
func startChildren(ranks int, args []string) ([]*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	job, listeners := card{Secret: rand.Text()}, make([]*net.TCPListener, ranks)
	for rank := range listeners {
		listener, address, err := listen([]netip.Addr{loopback})
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		listeners[rank], job.Addresses = listener, append(job.Addresses, address...)
	}
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	var children []*child
	for rank, listener := range listeners {
		c, err := startChild(program, args, rank, ranks, encoded, listener)
		if err != nil {
			return children, err
		}
		children = append(children, c)
	}
	return children, nil
}

type ending struct {
	rank   int
	status syscall.WaitStatus
}

// orderly is true of a rank that is done or paused, which it is only with all the others.
func (e ending) orderly() bool {
	code := e.status.ExitStatus()
	return code == 0 || code == ExitPaused || code > ExitSignal
}

// supervise waits for all children, and returns how those ended that it did not have to kill.
func supervise(children []*child, signals <-chan os.Signal) []ending {
	ended := make(chan ending)
	for rank, c := range children {
		go func() {
			_ = c.Wait() // the status says more
			c.ready.Close()
			ended <- ending{rank, c.ProcessState.Sys().(syscall.WaitStatus)}
		}()
	}
	var endings []ending
	var graceOver <-chan time.Time
	for len(endings) < len(children) {
		select {
		case sig := <-signals:
			for _, c := range children {
				go func() {
					_, _ = io.Copy(io.Discard, c.ready) // any earlier, the signal would kill it or be lost
					_ = c.Process.Signal(sig)
				}()
			}
		case e := <-ended:
			endings = append(endings, e)
			if !e.orderly() && graceOver == nil {
				graceOver = time.After(failureGrace)
			}
			if graceOver != nil && len(endings)+countFrozen(children) == len(children) {
				graceOver = time.After(0)
			}
		case <-graceOver:
			for _, c := range children {
				_ = c.Process.Kill() // an error says that it has ended
			}
			for range len(children) - len(endings) {
				<-ended
			}
			return endings
		}
	}
	return endings
}

func countFrozen(children []*child) (frozen int) {
	for _, c := range children {
		if strings.Contains(readProcess(c.Process.Pid, "status"), "\nState:\tT") {
			frozen++
		}
	}
	return frozen
}

func verdict(endings []ending) (int, error) {
	// Wrong input explains a failure of the others, and a failure spoils a pause.
	code, failed := 0, false
	var killed error
	for _, e := range endings {
		switch {
		case e.status.ExitStatus() == ExitInput:
			return ExitInput, nil
		case e.status.Signaled() && killed == nil:
			killed = &mesh.Failure{Message: fmt.Sprintf("rank %d on %s was killed by %s", e.rank, Task{}.Host(), unix.SignalName(e.status.Signal()))}
		}
		code, failed = max(code, e.status.ExitStatus()), failed || !e.orderly()
	}
	if failed {
		return ExitFailed, killed
	}
	return code, nil
}
