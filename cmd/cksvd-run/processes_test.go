package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/cksvd/engine/words"
)

func TestRunOutlivesTheReaderOfItsLog(t *testing.T) {
	f := newFolder(t)
	for _, ranks := range []string{"1", "2"} {
		reader, writer, err := os.Pipe()
		f.check(err)
		reader.Close()
		cmd := exec.Command(program, strings.Fields(smallTrain+"--iters 3 --out model-"+ranks+".h5 --ranks "+ranks)...)
		cmd.Dir, cmd.Stderr = f.dir, writer
		f.check(cmd.Run())
		writer.Close()
		f.model("model-" + ranks + ".h5")
	}
}

func TestFullStandardOutputIsAFailure(t *testing.T) {
	f := newFolder(t)
	const plan = "plan --dim 64 --atoms 128 --sparsity 4 --samples 12000"
	for _, line := range []string{"inspect y.h5", "inspect y.h5 --json", plan, plan + " --json", "--version", "train --help", smallTrain + "--out m.h5 --iters 1 --json --ranks 2"} {
		r := f.startOther("sh", "-c", `exec "$0" `+line+" >/dev/full", program).wait()
		if r.code != exitFailed || !strings.Contains(r.stderr, "no space") {
			t.Errorf("%s gave %d:\n%s", line, r.code, r.stderr)
		}
	}
}

func TestLowLimitsAreNeverBadInputNorAHang(t *testing.T) {
	require(t, "root", "prlimit", "setpriv")
	f := newFolder(t)
	// The limit on threads spares root, and counts all of a user's.
	user := fmt.Sprint(1<<20 + os.Getpid())
	f.check(os.Chmod(filepath.Dir(program), 0o755))
	f.check(os.Chmod(filepath.Dir(f.dir), 0o755))
	f.check(os.Chmod(f.dir, 0o777))
	for limit, codes := range map[string][]int{
		"--as=400000000": {exitFailed}, "--as=1000000000": {exitFailed}, "--as=1700000000": {0, exitFailed}, "--as=2000000000": {0},
		"--data=200000000": {exitFailed}, "--data=700000000": {0},
		"--nproc=1": {exitFailed}, "--nproc=6": {exitFailed}, "--nproc=24": {0, exitFailed}, "--nproc=200": {0},
		"--nofile=6": {exitFailed}, "--nofile=24": {0, exitFailed}, "--nofile=64": {0},
	} {
		for _, ranks := range []string{"1", "4"} {
			line := fmt.Sprintf("%s setpriv --reuid %s --regid %s --clear-groups %s %s--iters 3 --threads 4 --out m.h5 --ranks %s", limit, user, user, program, smallTrain, ranks)
			if r := f.startOther("prlimit", strings.Fields(line)...).wait(); !slices.Contains(codes, r.code) {
				t.Errorf("%s on %s ranks gave %d:\n%.1000s", limit, ranks, r.code, r.stderr)
			}
		}
	}
}

func TestLibrariesLeaveUsOurCPUs(t *testing.T) {
	f := newFolder(t)
	f.startOther("env", append([]string{"-i", "OMP_PROC_BIND=true", program}, strings.Fields(smallTrain+"--iters 1 --out m.h5")...)...).
		wait().expect(t, 0, "1 rank of "+words.Counted(runtime.GOMAXPROCS(0), "thread"))
}

func TestStoppedSynthLeavesTheOldCorpus(t *testing.T) {
	t.Parallel()
	const small = "--dim 16 --atoms 20 --sparsity 2 --shards 400 "
	dir := synthesize(t, "--dim 16 --atoms 20 --sparsity 2 --shards 4 --samples 400")
	before := plantedSamples(t, dir)
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		old, _ := filepath.Glob(filepath.Join(dir, ".*", "shard-0001.h5"))
		p := start(t, strings.Fields("synth --samples 20000000 --threads 1 --seed 2 "+small+"--out "+dir)...)
		p.await("its second shard", func() bool {
			found, _ := filepath.Glob(filepath.Join(dir, ".*", "shard-0001.h5"))
			return found != nil && !slices.Equal(found, old)
		})
		p.signal(syscall.SIGSTOP)
		mustRefuse(t, strings.Fields("synth --samples 400 "+small+"--out "+dir), "another running job")
		p.signal(sig)
		_ = p.cmd.Process.Signal(syscall.SIGCONT) // it may be dead
		p.wait().expect(t, exitSignal+int(sig))
		if !slices.Equal(plantedSamples(t, dir).Data, before.Data) {
			t.Fatalf("the corpus changed after %v", sig)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 5 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestSecondPatchesOnOneFolderIsRefused(t *testing.T) {
	f := newFolder(t)
	savePNG(t, f.dir, "waves.png", waves(700, 700, 5))
	first := f.start("patches waves.png --out shards --size 4 --threads 1")
	first.await("its work", func() bool { return f.glob("shards/.*work-*") != nil })
	first.signal(syscall.SIGSTOP)
	f.mustRefuse("patches waves.png --out shards --size 5 --count 10", "another running job")
	first.signal(syscall.SIGCONT)
	first.wait().expect(t, 0)
	if values := patchesIn(t, f.path("shards"), 1); len(values) != 697*697*16 {
		t.Errorf("%d values", len(values))
	}
}
