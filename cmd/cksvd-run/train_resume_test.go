package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const (
	endless = " --iters 1000000000 "
	// oneEndlessIteration never gets past its first atom.
	oneEndlessIteration = smallTrain + "--preset paper --power-iters 1000000000 --iters 2 "
)

// awaitCheckpoint returns once dir holds one from after that iteration.
func (f folder) awaitCheckpoint(p *process, dir string, after int) {
	f.t.Helper()
	p.await("a checkpoint", func() bool {
		return slices.ContainsFunc(f.glob(dir+"/*.ckpt"), func(path string) bool {
			return iterationIn(f.t, `iter-(\d+)`, path) > after
		})
	})
}

func iterationIn(t *testing.T, pattern, text string) int {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in:\n%s", pattern, text)
	}
	n, _ := strconv.Atoi(match[1])
	return n
}

func TestPausedRunGivesTheUnbrokenBits(t *testing.T) {
	for _, preset := range []string{"fast", "ksvd", "paper --power-iters 2 --consensus-iters 2"} {
		t.Run(strings.Fields(preset)[0], func(t *testing.T) {
			f := newFolder(t)
			train := smallTrain + "--ranks 3 --topology line --holdout golden/shard-0.h5 --preset " + preset
			resumable := train + " --out resumed-{rank}.h5 --checkpoint ckpt --checkpoint-every 5ms"
			paused := 0
			for _, interrupt := range []func(*process){
				func(p *process) { p.signal(syscall.SIGUSR1) },
				func(p *process) { p.signalRank(2, syscall.SIGINT) },
				func(p *process) { // as Slurm does: to all, and twice
					f.check(syscall.Kill(-p.cmd.Process.Pid, syscall.SIGTERM))
					_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGTERM)
				},
			} {
				p := f.start(resumable + endless)
				f.awaitCheckpoint(p, "ckpt", paused)
				interrupt(p)
				r := p.wait()
				r.expectError(t, exitPaused, "ckpt")
				paused = iterationIn(t, `paused after (\d+)`, r.stderr)
			}
			if f.glob("resumed*") != nil {
				t.Error("a paused run wrote a model")
			}
			iters := fmt.Sprint(" --iters ", paused+3)
			f.mustRun(resumable+iters, fmt.Sprintf("resuming from iteration %d ", paused))
			f.mustRun(train + " --out unbroken-{rank}.h5" + iters)
			for rank := range 3 {
				f.expectSameBits(fmt.Sprintf("resumed-%d.h5", rank), fmt.Sprintf("unbroken-%d.h5", rank))
			}
			if h := f.model("resumed-1.h5").History; !slices.IsSorted(h.Seconds) || !slices.IsSorted(h.Rounds) || !slices.IsSorted(h.BytesSent) {
				t.Errorf("the history does not count across resumes: %+v", h)
			}
		})
	}
}

func TestPauseWithinAnIterationAndAgainIsAFailure(t *testing.T) {
	f := newFolder(t)
	for _, ranks := range []string{"1", "2"} {
		line := oneEndlessIteration + "--out model.h5 --ranks " + ranks + " --checkpoint ckpt" + ranks
		p := f.start(line)
		p.awaitLog("working memory")
		p.signal(syscall.SIGUSR1)
		p.wait().expectError(t, exitPaused, "after 0 iterations")

		p = f.start(line)
		p.awaitLog("resuming from iteration 0")
		p.signal(syscall.SIGUSR1)
		p.wait().expectError(t, exitFailed, "before this resumed run finished any iteration")
	}
}

func TestSignalWithoutCheckpointKeepsTheDictionary(t *testing.T) {
	f := newFolder(t)
	const train = smallTrain + "--ranks 2 "
	p := f.start(train + "--out model.h5" + endless)
	p.awaitLog("iteration 1 of")
	p.signalRank(1, syscall.SIGTERM)
	p.wait().expectError(t, 143, "model.partial.h5")
	partial := f.model("model.partial.h5")
	f.mustRun(fmt.Sprint(train, "--out unbroken.h5 --iters ", len(partial.History.RMSE)))
	f.expectClose("the partial model", partial.D, f.model("unbroken.h5").D, 0)

	p = f.start(train + "--out model.h5 --init model.partial.h5" + endless)
	p.awaitLog("iteration 1 of")
	p.signal(syscall.SIGINT)
	p.wait().expectError(t, 130, "model.partial-2.h5")
	f.expectClose("the start, afterwards", f.model("model.partial.h5").D, partial.D, 0)
	if f.glob("model.h5") != nil {
		t.Error("an interrupted run wrote --out")
	}
}

func TestExactRunResumesOnOtherRanks(t *testing.T) {
	f := newFolder(t)
	const train = smallTrain + "--precision f64 "
	f.mustRun(train + "--out unbroken.h5 --iters 5")
	f.mustRun(train + "--out model.h5 --checkpoint ckpt --iters 2 --ranks 2")
	f.mustRun(train+"--out model.h5 --checkpoint ckpt --iters 4 --ranks 3 --topology ring", "resuming from iteration 2")
	f.mustRun(train+"--out model.h5 --checkpoint ckpt --iters 5", "resuming from iteration 4")
	f.expectClose("the atoms", f.model("model.h5").D, f.model("unbroken.h5").D, 1e-8)
}

// The checkpoint is from: train golden/shard-*.h5 --init golden/init.h5 --preset ksvd --sparsity 3 --iters 1
func TestCheckpointOfVersion1StillResumes(t *testing.T) {
	f := newFolder(t)
	f.check(os.CopyFS(f.path("ckpt"), os.DirFS("testdata/checkpoint-1")))
	f.mustRun(goldenTrain+"--preset ksvd --sparsity 3 --out model.h5 --checkpoint ckpt", "resuming from iteration 1")
	f.expectClose("the atoms", f.model("model.h5").D, f.array("golden/expected.h5", "/ksvd/omp"), 1e-8)
}

func TestFinishedRunStaysFinished(t *testing.T) {
	f := newFolder(t)
	for i, rule := range []string{"", "--max-time 100ms"} {
		train := fmt.Sprint(smallTrain, rule, " --checkpoint ckpt", i)
		f.mustRun(train + " --out first.h5")
		f.mustRun(train+" --out again.h5", "resuming")
		f.expectSameBits("again.h5", "first.h5")
	}
}

func TestChangedRunIsRefused(t *testing.T) {
	f := newFolder(t)
	const train = smallTrain + "--out model.h5 --checkpoint ckpt --iters 3 --ranks 2 "
	f.mustRun(train)
	f.mustRefuse(train+"--sparsity 2", "--sparsity was 3 and is now 2")
	f.mustRefuse(train+"--center --seed 9", "--center", "--seed")
	f.mustRefuse(train+"--consensus plain", "--consensus")
	f.mustRefuse(train+"--iters 2", "--iters", "3 iterations")

	const paper = train + "--preset paper --power-iters 2 --checkpoint sites "
	f.mustRun(paper)
	f.mustRefuse(paper+"--ranks 3", "the number of ranks was 2 and is now 3")

	Y := f.array("y.h5", "")
	Y[4321] += 1e-9
	f.writeShard("y.h5", 12, Y)
	f.mustRefuse(train, "the data was")
}

func TestDamagedOrMissingCheckpointsFallBack(t *testing.T) {
	const file = "ckpt/rank-%04d-iter-%09d.ckpt"
	for _, c := range []struct {
		name, preset string
		rank         int
		harm         func(path string) error
		words        []string
	}{
		{"damaged", "fast", 0, func(path string) error { return os.Truncate(path, 500) }, []string{"warning", "damaged"}},
		{"damaged on one rank", "paper", 2, func(path string) error { return os.Truncate(path, 0) }, []string{"warning: rank 2", "damaged"}},
		{"missing on one rank", "paper", 1, os.Remove, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFolder(t)
			train := smallTrain + "--ranks 3 --power-iters 1 --preset " + c.preset
			resumable := train + " --out model.h5 --checkpoint ckpt --checkpoint-every 1ns"
			f.mustRun(resumable + " --iters 4")
			f.check(c.harm(f.path(fmt.Sprintf(file, c.rank, 4))))
			f.mustRun(resumable+" --iters 6", append(c.words, "resuming from iteration 3")...)
			f.mustRun(train + " --out unbroken.h5 --iters 6")
			f.expectSameBits("model.h5", "unbroken.h5")

			// With both gone bad, starting over would throw away more than was promised.
			f.writeText(fmt.Sprintf(file, c.rank, 5), "")
			f.writeText(fmt.Sprintf(file, c.rank, 6), "")
			f.mustRefuse(resumable+" --iters 8", "no sound checkpoint")
		})
	}
}

func TestSiteThatLostItsCheckpointsGetsTheOthers(t *testing.T) {
	f := newFolder(t)
	runSites := func(flags string, words ...string) {
		for _, site := range f.startSites(2, smallTrain+flags) {
			site.wait().expect(t, 0, words...)
		}
	}
	runSites("--out unbroken.h5 --iters 6")
	runSites("--out model.h5 --iters 3 --checkpoint ckpt-{rank}")
	f.check(os.RemoveAll(f.path("ckpt-0")))
	runSites("--out model.h5 --iters 6 --checkpoint ckpt-{rank}", "resuming from iteration 3")
	f.expectSameBits("model.h5", "unbroken.h5")
}
