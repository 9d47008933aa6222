package main

import (
	"fmt"
	"strings"
	"testing"
)

// largeJobs each need gigabytes, and say how little memory they were given.
func (f folder) largeJobs() []string {
	savePNG(f.t, f.dir, "waves.png", waves(64, 64, 5))
	f.mustRun("synth --out large --dim 16 --atoms 32768 --sparsity 2 --samples 10")
	return []string{
		"train y.h5 --out m.h5 --atoms 32768 --coder ormp --sparsity 2 --iters 1",
		"train y.h5 --out m.h5 --atoms 32768 --coder ormp --sparsity 2 --iters 1 --ranks 2",
		"encode large --dict large/truth.h5 --sparsity 2 --out codes.h5",
		"score large --dict large/truth.h5 --sparsity 2",
		"denoise waves.png --out clean.png --dict large/truth.h5 --size 4",
		"denoise waves.png --out clean.png --dict large/truth.h5 --size 4 --ranks 2",
		"audit y.h5 --out audit --atoms 32768 --sparsity 2 --ranks 2",
		"synth --out wide --dim 8192 --atoms 32768 --sparsity 2 --samples 10",
	}
}

func (r result) expectLackOfMemory(t *testing.T, line string, words ...string) {
	t.Helper()
	if r.code != exitInput && r.code != exitFailed || strings.Count(r.stderr, "\n") > 12 {
		t.Fatalf("%s gave %d:\n%.2000s", line, r.code, r.stderr)
	}
	r.expectError(t, r.code, append(words, "memory")...)
}

func TestTooLittleMemoryUnderUlimitIsOneLine(t *testing.T) {
	f := newFolder(t)
	for _, line := range f.largeJobs() {
		for _, limit := range []string{"ulimit -v 3000000", "ulimit -d 1500000"} {
			f.startOther("sh", "-c", limit+` && exec "$0" `+line, program).wait().expect(t, exitFailed).expectLackOfMemory(t, line, limit[:9])
		}
	}
	f.startOther("sh", "-c", `ulimit -v 3000000 && exec "$0" train y.h5 --out m.h5 --atoms 1500 --sparsity 2 --iters 1`, program).wait().expect(t, 0)
}

// The groups' files are made up, in a mount namespace: nothing enforces this limit but the program.
func TestTooLittleMemoryInAControlGroupIsOneLine(t *testing.T) {
	require(t, "root", "unshare")
	f := newFolder(t)
	limited := fmt.Sprint(`mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory && echo `, 500<<20,
		` | tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes && exec "$0" `)
	for _, line := range f.largeJobs() {
		f.startOther("unshare", "--mount", "sh", "-c", limited+line, program).wait().expectLackOfMemory(t, line)
	}
	f.startOther("unshare", "--mount", "sh", "-c", limited+"train y.h5 --out m.h5 --atoms 1500 --sparsity 2 --iters 1", program).wait().expect(t, 0)
}
