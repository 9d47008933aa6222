package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 3, "how many ranks TestRandomKills kills")

const soakRanks = 3

// TestRandomKills kills a rank, or now and then pauses the job, at a random moment
// of a run that saves all the time, from its start-up to its last write. Then it
// runs the command again. No attempt may hang, and no model may differ from the unbroken run's.
func TestRandomKills(t *testing.T) {
	f := newFolder(t)
	s := soak{folder: f}
	presets := []string{"fast --iters 100", "ksvd --iters 5", "paper --iters 8 --power-iters 2 --consensus-iters 2"}
	for i, preset := range presets {
		train := fmt.Sprint(smallTrain, noTimeout, "--checkpoint ckpt --checkpoint-every 2ms --ranks ", soakRanks, " --preset ", preset)
		s.forget()
		began := time.Now()
		f.mustRun(train + " --out unbroken-{rank}.h5")
		span := time.Since(began)

		for goal := *kills * (i + 1) / len(presets); s.kills < goal; s.runs++ {
			s.forget()
			for finished := false; !finished; s.checkModels(finished) {
				p := f.start(train + " --out model-{rank}.h5")
				if s.kills < goal {
					time.Sleep(rand.N(span))
					s.disturb(p)
				} else {
					p.wait().expect(t, 0)
				}
				finished = p.wait().code == 0
			}
		}
		t.Logf("after %s: %d kills and %d pauses in %d runs; the slowest job ended %v after its kill",
			strings.Fields(preset)[0], s.kills, s.pauses, s.runs, s.slowest.Round(time.Millisecond))
	}
}

type soak struct {
	folder
	kills, pauses, runs int
	slowest             time.Duration
}

func (s *soak) forget() {
	for _, path := range append(s.glob("model-*"), s.path("ckpt")) {
		s.check(os.RemoveAll(path))
	}
}

// disturb waits for p's end. A signal may come too early or too late to have any effect.
func (s *soak) disturb(p *process) {
	pid, running := p.children()[rand.N(soakRanks)]
	switch {
	case !running:
		p.wait().expect(s.t, 0)
	case rand.N(4) == 0:
		_ = p.cmd.Process.Signal(syscall.SIGUSR1)
		if r := p.wait(); r.code != 0 && !strings.Contains(r.stderr, "before this resumed run finished any iteration") {
			r.expectError(s.t, exitPaused)
			s.pauses++
		}
	default:
		_ = syscall.Kill(pid, syscall.SIGKILL)
		killed := time.Now()
		if r := p.wait(); r.code != 0 {
			r.expectError(s.t, exitFailed, "rank ")
			s.kills, s.slowest = s.kills+1, max(s.slowest, time.Since(killed))
		}
	}
}

// checkModels also looks at those of a broken attempt: they must be right or absent.
func (s *soak) checkModels(finished bool) {
	for rank := range soakRanks {
		if model := fmt.Sprintf("model-%d.h5", rank); finished || s.glob(model) != nil {
			s.expectSameBits(model, fmt.Sprintf("unbroken-%d.h5", rank))
		}
	}
}
