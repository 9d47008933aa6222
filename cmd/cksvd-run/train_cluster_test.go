package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// sandbox is a private Slurm cluster of four nodes on loopback.
type sandbox struct {
	folder
	conf string
}

func (f folder) startSandbox() sandbox {
	script, err := filepath.Abs("../../slurm/testdata/sandbox")
	f.check(err)
	dir, err := os.MkdirTemp("", "cksvd-slurm-") // short, as it holds sockets
	f.check(err)
	f.check(os.Chmod(dir, 0o755))
	f.t.Cleanup(func() {
		f.startOther(script, "down", dir).wait().expect(f.t, 0)
		f.check(os.RemoveAll(dir))
	})
	port := 10000 + rand.IntN(20000) // below those that the kernel hands out
	f.startOther("env", fmt.Sprint("SLURM_SANDBOX_PORT=", port), script, "up", dir, "4").wait().expect(f.t, 0)
	return sandbox{f, filepath.Join(dir, "slurm.conf")}
}

// call runs a command that talks to this cluster, and returns its output.
func (s sandbox) call(args ...string) string {
	s.t.Helper()
	r := s.startOther("env", append([]string{"SLURM_CONF=" + s.conf}, args...)...).wait().expect(s.t, 0)
	return strings.TrimSpace(r.stdout)
}

// await polls, since sbatch --wait takes up to 42 seconds to notice an end.
func (s sandbox) await(what, log string, ready func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !ready(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("never saw %s:\n%s", what, s.log(log))
		}
	}
}

func (f folder) log(name string) string {
	text, _ := os.ReadFile(f.path(name)) // absent until the job starts
	return string(text)
}

// heldJobs is the variable that makes the program, in a job, wait for further flags in the folder that
// it names. So a run can be endless until it is paused, and end soon after it is requeued.
const heldJobs = "TEST_HELD_JOBS"

// release gives its flags to an attempt, which is "TASK-RESTARTS". Outside an array TASK is 0.
func (s sandbox) release(attempt, flags string) {
	s.writeText("flags", flags)
	s.check(os.Rename(s.path("flags"), s.path("flags-"+attempt)))
}

func awaitRelease() (flags []string) {
	if os.Getenv(heldJobs) == "" || os.Getenv("SLURM_JOB_ID") == "" {
		return nil
	}
	attempt := cmp.Or(os.Getenv("SLURM_ARRAY_TASK_ID"), "0") + "-" + cmp.Or(os.Getenv("SLURM_RESTART_COUNT"), "0")
	for ; ; time.Sleep(50 * time.Millisecond) {
		if text, err := os.ReadFile(filepath.Join(os.Getenv(heldJobs), "flags-"+attempt)); err == nil {
			return strings.Fields(string(text))
		}
	}
}

// awaitPause returns the iterations that a job had done by then.
func (s sandbox) awaitPause(log string) int {
	s.t.Helper()
	s.await("the pause", log, func() bool { return strings.Contains(s.log(log), "to resume") })
	return iterationIn(s.t, `paused after (\d+)`, s.log(log))
}

// finish waits for a job to complete, and returns its log.
func (s sandbox) finish(job, log string) string {
	s.t.Helper()
	var state string
	s.await("the job's end", log, func() bool {
		time.Sleep(200 * time.Millisecond)
		state = s.call("squeue", "--noheader", "--states=all", "--format=%T", "--jobs="+job)
		return slices.Contains([]string{"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}, state)
	})
	if state != "COMPLETED" {
		s.t.Fatalf("job %s is %s:\n%s", job, state, s.log(log))
	}
	return s.log(log)
}

func TestUnderSlurm(t *testing.T) {
	require(t, "munged", "slurmctld", "slurmd", "sbatch", "ss")
	s := newFolder(t).startSandbox()

	const train = "train y.h5 --atoms 128 --sparsity 3 --topology ring "
	s.release("0-0", endless)
	submitted := s.call(append([]string{heldJobs + "=" + s.dir, program}, strings.Fields(
		"sbatch --nodes 4 --time 30 --output requeued.log --submit -- "+train+"--out requeued.h5 --checkpoint ckpt --checkpoint-every 20ms")...)...)
	requeued := fmt.Sprint(iterationIn(t, `(\d+)`, submitted))
	s.await("a checkpoint", "requeued.log", func() bool { return s.glob("ckpt/*.ckpt") != nil })
	s.call("scancel", "--signal=USR1", requeued)
	iters := fmt.Sprint("--iters ", s.awaitPause("requeued.log")+3)
	s.release("0-1", iters)

	// The other jobs run while Slurm holds that one back.
	s.writeText("job.sh", "#!/bin/sh\nset -e\n"+
		"srun '"+program+"' "+goldenPaper+"--sparsity 3 --topology ring\n"+
		"srun '"+program+"' encode "+goldenShards+" --dict golden/init.h5 --sparsity 3 --out codes.h5\n"+
		"'"+program+"' "+smallTrain+"--iters 1 --out alone.h5\n")
	log := s.finish(s.call("sbatch", "--parsable", "--nodes=4", "--ntasks=4", "--output=golden.log", "job.sh"), "golden.log")
	s.expectGoldenSites("omp", "ring", 1e-8)
	s.expectClose("the codes", s.denseCodes("codes.h5"), s.array("golden/expected.h5", "/codes/omp"), 1e-8)
	if strings.Count(log, "4 ranks of") != 2 || !strings.Contains(log, "put srun before") {
		t.Errorf("want two runs of 4 ranks, and advice for the third:\n%s", log)
	}
	s.mustRun(train + "--out unbroken.h5 --ranks 4 " + iters)

	log = s.finish(requeued, "requeued.log")
	if !strings.Contains(log, "paused after") || !strings.Contains(log, "resuming from iteration") {
		t.Errorf("want a pause and a resume:\n%s", log)
	}
	s.expectSameBits("requeued.h5", "unbroken.h5")
}

// mpirun listens on every address, so it gets a network of its own.
func TestUnderMpirun(t *testing.T) {
	require(t, "root", "unshare", "ip", "mpirun")
	f := newFolder(t)
	f.startOther("unshare", "--net", "sh", "-c", `ip link set lo up && exec mpirun --allow-run-as-root --oversubscribe -n 4 "$0" `+
		goldenPaper+"--sparsity 3 --topology line", program).wait().expect(t, 0, "4 ranks of")
	f.expectGoldenSites("omp", "line", 1e-8)
}
