package main

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/internal/job/choose"
)

func (f folder) selection(line string, words ...string) (s choose.Summary) {
	f.t.Helper()
	f.mustRun(line+" --json", words...).decode(f.t, &s)
	return s
}

func (f folder) plantSizes() {
	f.mustRun("synth --out planted --dim 16 --atoms 12 --sparsity 2 --samples 1500 --snr 20 --shards 3")
}

func TestSelectFindsThePlantedSizeOnAnyRanks(t *testing.T) {
	f := newFolder(t)
	f.plantSizes()
	const line = "select planted --atoms 24,6,12,9 --sparsity 1,2,3,4 --tol 0.03 --out sizes "
	s := f.selection(line + "--threads 2")
	if s.Atoms != 12 || *s.Sparsity != 2 || !s.Minimum || len(s.Edges) != 0 || len(s.Trials) != 16 || s.HeldOut != 300 {
		t.Errorf("%+v", s)
	}
	if last := s.Trials[15]; last.StopReason != job.Dropped || last.RMSE >= s.RMSE || last.HiddenRMSE <= s.HiddenRMSE {
		t.Errorf("the largest model should fit better, predict worse and be dropped: %+v", last)
	}
	table, err := os.ReadFile(f.path("sizes/trials.csv"))
	if f.check(err); len(f.glob("sizes/*.h5")) != 16 || f.glob("sizes/trials.png") == nil || !strings.Contains(string(table), fmt.Sprintf("\n12,2,,%g,%g,", s.RMSE, s.HiddenRMSE)) {
		t.Errorf("it left %v, with the table\n%s", f.glob("sizes/*"), table)
	}
	if other := f.selection(line+"--threads 1 --ranks 4", "4 ranks of 1 thread"); !reflect.DeepEqual(other.Trials, s.Trials) {
		t.Errorf("4 ranks give %+v, and one %+v", other.Trials, s.Trials)
	}

	var trained job.TrainSummary
	f.mustRun("train planted --atoms 12 --sparsity 2 --tol 0.03 --holdout-share 0.2 --out m.h5 --json").decode(t, &trained)
	f.expectClose("the chosen atoms", f.model(s.Model).D, f.model("m.h5").D, 0)
	f.expectClose("the held-out error", []float64{s.RMSE}, []float64{*trained.HoldoutRMSE}, 1e-5)
}

func TestSelectFindsThePlantedSizeAmongSamplesOfAllSizes(t *testing.T) {
	f := newFolder(t)
	f.mustRun("synth --out planted --dim 16 --atoms 12 --sparsity 2 --samples 3000 --snr 20")
	Y := f.array("planted/shard-0000.h5", "Y")
	for i, size := range gaussian(3000, 3) {
		floats.Scale(math.Exp(1.5*size), Y[16*i:][:16])
	}
	f.writeShard("uneven.h5", 16, Y)
	if s := f.selection("select uneven.h5 --atoms 6,12,24 --sparsity 1,2,3 --tol 0.03", "a few held-out samples"); s.Atoms != 12 || *s.Sparsity != 2 || !s.Minimum {
		t.Errorf("%+v", s)
	}
}

func TestSelectSaysWhenThereIsNoMinimum(t *testing.T) {
	f := newFolder(t)
	f.plantSizes()
	s := f.selection("select planted --atoms 4,8 --sparsity 2 --iters 30", "edge of the grid", "larger values of --atoms", "no minimum within")
	if s.Atoms != 8 || s.Minimum || !slices.Equal(s.Edges, []string{"most atoms"}) {
		t.Errorf("%+v", s)
	}
	if s = f.selection("select y.h5 --atoms 4,8,16 --sparsity 1,2 --iters 20", "no minimum", "may be noise"); s.Minimum {
		t.Errorf("%+v", s)
	}
	if s = f.selection("select planted --atoms 12,24 --sparsity 2 --iters 60", "smaller values of --atoms"); s.Minimum {
		t.Errorf("%+v", s)
	}
	// Like patches of photographs, these have a falling spectrum and no atoms. Too few of them still give the error a lowest point.
	smooth := gaussian(1500*16, 2)
	for y := range slices.Chunk(smooth, 16) {
		floats.CumSum(y, y)
	}
	f.writeShard("smooth.h5", 16, smooth)
	if s = f.selection("select smooth.h5 --atoms 2,8,32,128,512 --sparsity 2 --iters 30", "no minimum that marks a true size"); s.Minimum || len(s.Edges) > 0 {
		t.Errorf("%+v", s)
	}
	s = f.selection("select planted --atoms 12 --lambda 1e-4,0.05,0.6,1000 --iters 30 --center-features --out lasso", "lambda 1000 learned nothing")
	if *s.Lambda != 0.05 || s.Sparsity != nil || s.Trials[0].MeanSparsity != 0 || f.model(s.Model).FeatureMean == nil {
		t.Errorf("%+v", s)
	}
}

func TestSelectResumesOnOtherRanksAfterPausesAndCrashes(t *testing.T) {
	f := newFolder(t)
	f.plantSizes()
	const plain = "select planted --atoms 6,12,18 --sparsity 1,2,3 --iters 80 --threads 1 "
	// Saving every iteration leaves time for signals.
	const line = plain + "--out sizes --checkpoint ckpt --checkpoint-every 1ns "
	interrupt := func(ranks string, sig syscall.Signal) result {
		done := len(f.glob("ckpt/select/*/*.json"))
		p := f.start(line + ranks)
		p.await("another trial", func() bool { return len(f.glob("ckpt/select/*/*.json")) > done+1 })
		p.signal(sig)
		return p.wait()
	}
	interrupt("--ranks 2", syscall.SIGUSR1).expectError(t, exitPaused, "ckpt")
	interrupt("", syscall.SIGKILL)
	f.selection(line+"--iters 1 --out other", "begins anew")
	interrupt("", syscall.SIGTERM).expectError(t, exitPaused, "ckpt")
	f.check(os.Truncate(strings.TrimSuffix(f.glob("ckpt/select/*/*.json")[0], ".json"), 100))
	f.check(os.Remove(f.path("sizes/18-atoms-sparsity-2.h5")))

	got, want := f.selection(line+"--ranks 3 --checkpoint-every 1h", "resuming", "damaged"), f.selection(plain+"--out unbroken")
	for i, trial := range want.Trials {
		f.expectClose(trial.Model, f.model(got.Trials[i].Model).D, f.model(trial.Model).D, 0)
		if trial.Model = got.Trials[i].Model; !reflect.DeepEqual(got.Trials[i], trial) {
			t.Errorf("the resumed run has %+v, and the unbroken one %+v", got.Trials[i], trial)
		}
	}
	if left := f.glob("ckpt/*"); left != nil {
		t.Error("it left", left)
	}
}

func TestSelectPausesWithinATrial(t *testing.T) {
	f := newFolder(t)
	const saved = "sizes/.cksvd/*/*/*.ckpt"
	var iterations []string
	for range 2 {
		p := f.start("select y.h5 --atoms 8 --sparsity 2 --iters 1000000000 --threads 1 --out sizes --checkpoint-every 20ms")
		p.await("a checkpoint", func() bool { return len(f.glob(saved)) > 0 && !slices.Contains(iterations, slices.Max(f.glob(saved))) })
		p.signal(syscall.SIGUSR1)
		p.wait().expectError(t, exitPaused, "sizes")
		iterations = append(iterations, slices.Max(f.glob(saved)))
	}
	if iterations[1] <= iterations[0] {
		t.Error("the second run did not go on from the first:", iterations)
	}
	for _, out := range []string{"--out sizes", ""} {
		if script := f.mustRun("sbatch -- select y.h5 --atoms 4,8 --sparsity 2 " + out).stdout; !strings.Contains(script, "--checkpoint ") || !strings.Contains(script, "requeue") {
			t.Error(script)
		}
	}
}

func TestSelectKeepsNoTableBesideOtherModels(t *testing.T) {
	f := newFolder(t)
	const line = "select y.h5 --sparsity 2 --threads 1 --out sizes "
	f.mustRun(line + "--atoms 4,6 --iters 3")
	f.writeText("sizes/mine.h5", "mine")
	f.mustRefuse(line+"--atoms 6,8 --iters 3", "another grid", "4-atoms-sparsity-2.h5")
	f.mustRun(line + "--atoms 4,6,8 --iters 3")

	// The largest trial comes first. The signal may come too late, but then no unfinished work is left.
	before := f.model("sizes/8-atoms-sparsity-2.h5").D
	p := f.start(line + "--atoms 4,6,8 --max-time 500ms --seed 2")
	p.await("a new model", func() bool { return !slices.Equal(f.model("sizes/8-atoms-sparsity-2.h5").D, before) })
	p.signal(syscall.SIGUSR1)
	if p.wait(); len(f.glob("sizes/.cksvd/*/*/*.json")) > 0 && f.glob("sizes/trials.*") != nil {
		t.Error("the paused run left the earlier table")
	}
	if len(f.glob("sizes/*.h5")) != 4 {
		t.Error("it left", f.glob("sizes/*"))
	}
}

func TestSelectRefusals(t *testing.T) {
	f := newFolder(t)
	f.writeShard("few.h5", 12, gaussian(5*12, 1))
	f.writeText("trials.csv", "mine")
	for line, words := range map[string]string{
		"y.h5 --atoms 4,8":                                     "--sparsity",
		"y.h5 --atoms 4,0 --sparsity 1":                        "--atoms",
		"y.h5 --atoms 4,8 --sparsity 2,9":                      "--sparsity 9",
		"y.h5 --atoms 4,8 --sparsity 2 --lambda 1":             "not both",
		"y.h5 --atoms 4,8 --sparsity 2 --picture a.png":        "--picture",
		"y.h5 --atoms 4,8 --sparsity 2 --out .":                "trials.csv",
		"golden/shard-{rank}.h5 --atoms 4 --sparsity 2":        "* in place of {rank}",
		"few.h5 y.h5 --holdout ./y.h5 --atoms 4 --sparsity 2":  "trained on too",
		"few.h5 --atoms 4,8 --sparsity 2":                      "too few",
		"y.h5 --atoms 1,99 --sparsity 1 --init golden/init.h5": "shrink",
	} {
		f.mustRefuse("select "+line, words)
	}
}
