package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store/storetest"
)

// expectSameCodes compares the means too.
func (f folder) expectSameCodes(name, reference string) {
	f.t.Helper()
	for _, dataset := range []string{"/X/indptr", "/X/indices", "/X/data", "/mean"} {
		f.expectClose(name+dataset, f.array(name, dataset), f.array(reference, dataset), 0)
	}
}

// slowEncode has every few samples saved and synced, which leaves time for signals.
func (f folder) slowEncode() (plain, resumable string) {
	f.writeShard("long.h5", 12, gaussian(60_000*12, 2))
	plain = "encode long.h5 --dict golden/init.h5 --sparsity 3 --center --threads 1 --json "
	return plain, plain + "--checkpoint ckpt --checkpoint-every 1ns "
}

func (f folder) interruptEncode(line string, sig syscall.Signal) result {
	saved := len(f.glob("ckpt/*.json"))
	p := f.start(line)
	p.await("more segments", func() bool { return len(f.glob("ckpt/*.json")) > saved+2 })
	p.signal(sig)
	return p.wait()
}

func TestEncodeResumesOnOtherRanksAfterPausesAndCrashes(t *testing.T) {
	f := newFolder(t)
	plain, resumable := f.slowEncode()
	resumable += "--out codes.h5 --compression gzip "
	f.interruptEncode(resumable+"--ranks 3", syscall.SIGUSR1).expectError(t, exitPaused, "ckpt")
	f.interruptEncode(resumable, syscall.SIGKILL)
	f.interruptEncode(resumable+"--ranks 2", syscall.SIGTERM).expectError(t, exitPaused, "ckpt")
	if f.glob("codes.h5") != nil {
		t.Error("a paused run wrote --out")
	}
	f.mustRefuse(resumable+"--sparsity 2", "--sparsity was 3")
	f.mustRefuse(strings.Replace(resumable, "long.h5", "y.h5", 1), "the data was")
	f.mustRefuse(smallTrain+"--out m.h5 --checkpoint ckpt", "cannot resume")

	f.check(os.Truncate(strings.TrimSuffix(f.glob("ckpt/*.json")[1], "json")+"h5", 100))
	var got, want job.EncodeSummary
	r := f.mustRun(resumable+"--ranks 4 --checkpoint-every 1h", "resuming with", "damaged")
	r.decode(t, &got)
	r.expectNo(t, "resuming with 0 ")
	f.mustRun(plain+"--out unbroken.h5").decode(t, &want)
	f.expectSameCodes("codes.h5", "unbroken.h5")
	f.expectClose("the summary", []float64{got.RMSE, float64(got.NonZeros), float64(got.Samples)}, []float64{want.RMSE, float64(want.NonZeros), 60_000}, 1e-12)
	if left := f.glob("ckpt/[^.]*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestEncodeResumesWithAFileForEachRank(t *testing.T) {
	f := newFolder(t)
	plain, resumable := f.slowEncode()
	resumable += "--out codes-{rank}.h5 --ranks 2 "
	f.interruptEncode(resumable, syscall.SIGUSR1).expectError(t, exitPaused)
	f.mustRefuse(resumable+"--ranks 3", "the number of ranks was 2")
	f.mustRun(resumable+"--checkpoint-every 1h", "resuming with")
	f.mustRun(plain + "--out unbroken-{rank}.h5 --ranks 2")
	f.expectSameCodes("codes-0.h5", "unbroken-0.h5")
	f.expectSameCodes("codes-1.h5", "unbroken-1.h5")
	f.mustRefuse(plain+"--out codes.h5 --checkpoint ckpt-{rank}", "{rank}")
}

func TestASignalKeepsTheCodesSinceTheLastInterval(t *testing.T) {
	f := newFolder(t)
	const dim, atoms = 256, 512
	f.check(ckio.WriteModel(storetest.At(f.path("wide.h5")), &ckio.Model{Atoms: atoms, Dim: dim, D: gaussian(atoms*dim, 1)}))
	f.writeShard("long.h5", dim, gaussian(1000*dim, 2))
	line := "encode --dict wide.h5 --out codes.h5 --coder lars --sparsity 60 --threads 1 --checkpoint ckpt" + strings.Repeat(" long.h5", 200)
	p := f.start(line)
	p.awaitLog("samples coded on this rank")
	p.signal(syscall.SIGUSR1)
	r := p.wait().expect(t, exitPaused)
	kept := iterationIn(t, `paused after (\d+) more`, r.stderr)
	if seen := iterationIn(t, `this rank: (\d+)`, r.stderr); kept < seen {
		t.Errorf("%d samples were coded, but %d kept", seen, kept)
	}
	f.start(line).awaitLog(fmt.Sprintf("resuming with %d of", kept))
}

func TestACheckpointKeepsTheMeansThatTheModelAsksFor(t *testing.T) {
	f := newFolder(t)
	patch := ckio.PatchInfo{Shape: []int{3, 4, 1}, MeanRemoved: true}
	f.check(ckio.WriteModel(storetest.At(f.path("m.h5")), &ckio.Model{Atoms: 16, Dim: 12, D: gaussian(16*12, 2), Patch: patch}))
	const encode = "encode y.h5 --dict m.h5 --sparsity 3 "
	f.mustRun(encode+"--out plain.h5", "centered")
	f.mustRun(encode + "--out saved.h5 --checkpoint ckpt")
	f.expectSameCodes("saved.h5", "plain.h5")
}
