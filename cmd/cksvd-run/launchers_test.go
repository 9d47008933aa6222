package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine/words"
)

// startIsolated gives a launcher a network of its own, since launchers listen on every address.
// In the shell's line, $0 is the program.
func (f folder) startIsolated(line string) *process {
	require(f.t, "root", "unshare", "ip", strings.Fields(line)[0])
	return f.startOther("unshare", "--net", "sh", "-c", "ip link set lo up && exec "+line, program)
}

func TestUnderMPICH(t *testing.T) {
	f := newFolder(t)
	f.startIsolated(`mpiexec.hydra -n 4 "$0" `+goldenPaper+"--sparsity 3 --topology line").wait().expect(t, 0, "4 ranks of")
	f.expectGoldenSites("omp", "line", 1e-8)
	f.startIsolated(`mpiexec.hydra -pmi-port -n 2 "$0" `+smallTrain+"--out m.h5").wait().expect(t, exitInput, "CKSVD_SIZE")
	f.startIsolated(`mpiexec.hydra -pmi-port -genv CKSVD_SIZE 2 -n 2 "$0" `+smallTrain+"--out m.h5 --iters 2").wait().expect(t, 0, "2 ranks of")
}

// What a launcher makes of its ranks' exit codes is its own affair: MPICH's sometimes gives 0.
func TestLaunchersPassOnAPause(t *testing.T) {
	for _, launcher := range []string{"mpiexec.hydra", "mpirun --allow-run-as-root --oversubscribe"} {
		t.Run(strings.Fields(launcher)[0], func(t *testing.T) {
			f := newFolder(t)
			// The signal goes to each rank's process group, so its shell must outlive it.
			f.writeText("rank.sh", `trap : USR1; "$@" 2>>log; echo $? >>codes`)
			p := f.startIsolated(launcher + ` -n 2 sh rank.sh "$0" ` + endlessTrain + "--checkpoint ckpt --checkpoint-every 1ns")
			f.awaitCheckpoint(p, "ckpt", 0)
			p.signal(syscall.SIGUSR1)
			p.wait()
			if codes := f.log("codes"); codes != "75\n75\n" {
				t.Fatalf("the ranks exited with %q:\n%s", codes, f.log("log"))
			}
			paused := iterationIn(t, `paused after (\d+)`, f.log("log"))
			train := fmt.Sprint(smallTrain, "--ranks 2 --iters ", paused+1)
			f.mustRun(train+" --out resumed.h5 --checkpoint ckpt", fmt.Sprintf("resuming from iteration %d ", paused))
			f.mustRun(train + " --out unbroken.h5")
			f.expectSameBits("resumed.h5", "unbroken.h5")
		})
	}
}

func TestCopiesWithoutARankAreNoSuccess(t *testing.T) {
	f := newFolder(t)
	first := f.start(endlessTrain)
	first.awaitLog(started)
	f.mustRefuse(endlessTrain, "another running job writes model.h5", "CKSVD_RANK")
	f.mustRefuse("train golden/shard-{rank}.h5 --atoms 8 --sparsity 2 --iters 1 --out part.h5", "would be left out")
}

// terminal returns the two ends of a new one.
func (f folder) terminal() (keyboard, screen *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	f.check(err)
	f.check(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	f.check(err)
	screen, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	f.check(err)
	f.t.Cleanup(func() {
		keyboard.Close()
		screen.Close()
	})
	return keyboard, screen
}

func TestShellsAndArraysUnderSlurm(t *testing.T) {
	require(t, "munged", "slurmctld", "slurmd", "sbatch", "ss")
	s := newFolder(t).startSandbox()
	train := "'" + program + "' " + smallTrain + "--iters 2 --start-timeout 1m --threads 1 "

	// The last task of an array has the id of the whole, so requeueing it must spare the others.
	const sweep = "train y.h5 --atoms 32 --sparsity {task} --iters 2 --threads 1 --out sweep-{task}.h5 --checkpoint-every 1ns"
	s.release("3-0", endless)
	submitted := s.call(append([]string{heldJobs + "=" + s.dir, program}, strings.Fields("sbatch --array 1,3 --output sweep-%a.log --submit -- "+sweep)...)...)
	array := fmt.Sprint(iterationIn(t, `(\d+)`, submitted))
	s.await("a checkpoint", "sweep-3.log", func() bool { return s.glob("sweep-3.h5.checkpoint/*.ckpt") != nil })
	s.call("scancel", "--signal=USR1", array+"_3")
	s.release("3-1", fmt.Sprint("--iters ", s.awaitPause("sweep-3.log")+1))
	s.release("1-0", "")

	s.writeText("job.sh", "#!/bin/sh\n"+train+"--out batch.h5 && exec "+train+"--out batch.h5 --ranks 2\n")
	s.writeText("wrapper.sh", "timeout 100 "+train+"--out nested.h5; exit\n")
	keyboard, screen := s.terminal()
	_, err := keyboard.WriteString(strings.Join([]string{
		"exec >shell.log 2>&1", train + "--out typed.h5", train + "--out typed.h5 --ranks 3", "srun --overlap -n 2 sh wrapper.sh </dev/null",
		"sbatch --parsable -n 2 --output batch.log job.sh >job", "exit\n",
	}, "\n"))
	s.check(err)
	s.call("sh", "-c", `exec srun -n 4 --pty bash --norc <"$0" >"$0"`, screen.Name())
	s.expectRanks(s.log("shell.log"), 1, 3, 2)
	s.expectRanks(s.finish(strings.TrimSpace(s.log("job")), "batch.log"), 1, 2)

	// Every task runs a script, even with --pty.
	s.call("sh", "-c", `exec srun -n 2 --pty sh -c "$1" <"$0" >"$0"`, screen.Name(), train+"--out all.h5 2>>script.log; exit")
	s.expectRanks(s.log("script.log"), 2)

	// These are the variables of MPICH's launcher within a step of another size. The real one would listen on every address.
	s.call("srun", "-n", "1", "sh", "-c", "export PMI_SIZE=2 MPI_LOCALNRANKS=2; PMI_RANK=1 "+train+"--out pmi.h5 & PMI_RANK=0 "+train+"--out pmi.h5 2>pmi.log; wait")
	s.expectRanks(s.log("pmi.log"), 2)

	for task, resumes := range map[string]bool{"1": false, "3": true} {
		log := s.finish(array+"_"+task, "sweep-"+task+".log")
		if strings.Contains(log, "resuming from") != resumes || !strings.Contains(log, "sparsity "+task) || !strings.Contains(log, "wrote sweep-"+task+".h5") {
			t.Errorf("task %s:\n%s", task, log)
		}
	}
	if left := s.glob("*.checkpoint"); left != nil {
		t.Errorf("%v outlived the jobs", left)
	}
}

// expectRanks checks the number of ranks of each run in a log.
func (s sandbox) expectRanks(log string, ranks ...int) {
	s.t.Helper()
	rest := log
	for _, n := range ranks {
		var found bool
		if _, rest, found = strings.Cut(rest, " "+words.Counted(n, "rank")+" of"); !found || strings.Count(log, "wrote ") != len(ranks) {
			s.t.Fatalf("want runs of %v ranks:\n%s", ranks, log)
		}
	}
}
