package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 3, "how many ranks TestRandomKills kills")

// TestRandomKills kills a rank at a random moment of a run that saves all the
// time, from its start-up to its last write, and runs the command again until it
// ends. No attempt may hang, and no model may differ from the unbroken run's.
func TestRandomKills(t *testing.T) {
	f := newFolder(t)
	const ranks = 3
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	presets := []string{"fast --iters 100", "ksvd --iters 5", "paper --iters 8 --power-iters 2 --consensus-iters 2"}
	var slowest time.Duration
	for i, preset := range presets {
		train := fmt.Sprint(smallTrain, noTimeout, "--checkpoint ckpt --checkpoint-every 2ms --ranks ", ranks, " --preset ", preset)
		f.check(os.RemoveAll(f.path("ckpt")))
		began := time.Now()
		f.mustRun(train + " --out unbroken-{rank}.h5")
		span := time.Since(began)

		for left := (*kills + i) / len(presets); left > 0; {
			for _, path := range append(f.glob("model-*"), f.path("ckpt")) {
				f.check(os.RemoveAll(path))
			}
			for finished := false; !finished; {
				p := f.start(train + " --out model-{rank}.h5")
				var killedAt time.Time
				select {
				case <-p.ended:
				case <-time.After(time.Duration(random.Int64N(int64(span)))):
					if pid, ok := p.children()[random.IntN(ranks)]; ok && left > 0 && syscall.Kill(pid, syscall.SIGKILL) == nil {
						killedAt = time.Now()
					}
				}
				r := p.wait()
				if finished = r.code == 0; !finished {
					if killedAt.IsZero() {
						r.expect(t, 0)
					}
					r.expectError(t, exitFailed, "rank ")
					left, slowest = left-1, max(slowest, time.Since(killedAt))
				}
				for rank := range ranks {
					if model := fmt.Sprintf("model-%d.h5", rank); finished || f.glob(model) != nil {
						f.expectSameBits(model, fmt.Sprintf("unbroken-%d.h5", rank))
					}
				}
			}
		}
	}
	t.Logf("%d kills; the slowest job ended %v after its kill", *kills, slowest.Round(time.Millisecond))
}
