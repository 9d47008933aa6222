package main

import (
	"encoding/json"
	"image/png"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/blas"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store/storetest"
)

// smallTrain takes about a millisecond an iteration, in mini-batches under fast.
const smallTrain = "train y.h5 --atoms 16 --sparsity 3 "

func TestRanksReadAsOneRun(t *testing.T) {
	f := newFolder(t)
	r := f.mustRun(smallTrain + "--out model.h5 --iters 6 --ranks 3 --threads 2 --json --picture atoms.png --cpuprofile cpu-{rank}.prof")
	first, _, _ := strings.Cut(r.stderr, "\n")
	for _, word := range []string{blas.Library(), blas.Tier(), "3 ranks", "2 threads", "shards mapped"} {
		if !strings.Contains(first, word) {
			t.Errorf("the first line lacks %q: %s", word, first)
		}
	}
	for _, line := range []string{"preset fast", "\ncoding ", "\nupdate ", "\nwaiting ", "\nI/O ", "samples per second", "imbalance"} {
		if strings.Count(r.stderr, line) != 1 {
			t.Errorf("want %q once in:\n%s", line, r.stderr)
		}
	}
	var summary struct {
		Iterations int
		StopReason string `json:"stop_reason"`
		RMSE       float64
	}
	r.decode(t, &summary)
	model := f.model("model.h5")
	h := model.History
	if summary.Iterations != 6 || summary.StopReason != "iters" || model.StopReason != "iters" || summary.RMSE != model.Final.RMSE[0] {
		t.Errorf("summary %+v, model %q with errors %v", summary, model.StopReason, h.RMSE)
	}
	for _, counts := range [][]int64{h.Samples, h.Rounds, h.BytesSent} {
		if len(counts) != 6 || !slices.IsSorted(counts) || counts[0] == counts[5] {
			t.Errorf("not cumulative: %v", counts)
		}
	}
	if len(model.Phases.Coding) != 3 || len(model.Usage) != 16 || len(f.glob("cpu-?.prof")) != 3 {
		t.Errorf("phases %v, usage %v, profiles %v", model.Phases, model.Usage, f.glob("cpu*"))
	}
	picture, err := os.Open(f.path("atoms.png"))
	f.check(err)
	defer picture.Close()
	_, err = png.Decode(picture)
	f.check(err)
}

func TestStoppingRules(t *testing.T) {
	f := newFolder(t)
	for flags, want := range map[string]string{
		"": "converged", "--tol 0.5 --iters 100000": "converged", "--iters 0": "iters",
		"--max-time 200ms --ranks 2": "max-time", "--max-time 1h --iters 3": "iters",
	} {
		f.mustRun(smallTrain + "--out model.h5 " + flags)
		model := f.model("model.h5")
		if seconds := model.History.Seconds; model.StopReason != want || flags == "--iters 0" && len(seconds) != 0 {
			t.Errorf("%q stopped by %q after %d iterations, want %q", flags, model.StopReason, len(seconds), want)
		}
	}
}

func TestLayoutDoesNotChangeTheAnswer(t *testing.T) {
	f := newFolder(t)
	Y := f.array("y.h5", "")
	f.writeShard("part-0.h5", 5, nil) // empty, so its dim does not count
	f.writeShard("part-1.h5", 12, Y[:500*12])
	f.writeShard("part-2.h5", 12, Y[500*12:])
	for _, preset := range []string{"fast", "ksvd"} {
		flags := " --atoms 16 --sparsity 3 --iters 5 --precision f64 --preset " + preset
		f.mustRun("train y.h5 --out one.h5" + flags)
		f.mustRun("train part-{rank}.h5 --out three.h5 --ranks 3 --topology star"+flags, "2.50 (rank 1) in samples held")
		f.expectClose(preset, f.model("three.h5").D, f.model("one.h5").D, 1e-8)
	}
	f.writeShard("few.h5", 12, Y[:3*12])
	f.mustRun("train few.h5 --out few-model.h5 --atoms 16 --sparsity 3 --iters 2 --ranks 4", "warning", "samples")
}

func TestSpillingToScratchChangesNoBit(t *testing.T) {
	f := newFolder(t)
	f.check(os.Mkdir(f.path("scratch"), 0o700))
	const flags = smallTrain + "--preset ksvd --iters 2 --scratch scratch "
	if r := f.mustRun(flags+"--out memory.h5", "bytes per sample"); strings.Contains(r.stderr, "move to") {
		t.Errorf("spilled without need:\n%s", r.stderr)
	}
	f.mustRun(flags+"--out spilled.h5 --memory 10K", "move to mapped scratch files")
	f.expectSameBits("spilled.h5", "memory.h5")
	if left := f.glob("scratch/*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
	f.mustRefuse(flags+"--out never.h5 --memory 10K --scratch absent", "absent")
}

func TestMemoryDefaultsToSlurmsShare(t *testing.T) {
	t.Setenv("SLURM_MEM_PER_NODE", "")
	t.Setenv("SLURM_MEM_PER_CPU", "10")
	t.Setenv("SLURM_CPUS_ON_NODE", "6")
	if got := job.RankMemory(2); got != 30<<20 {
		t.Errorf("got %v, want 30 MiB", got)
	}
	t.Setenv("SLURM_MEM_PER_NODE", "8")
	if got := job.RankMemory(2); got != 4<<20 {
		t.Errorf("got %v, want 4 MiB", got)
	}
}

func TestAGramMatrixThatCannotFitIsRefused(t *testing.T) {
	f := newFolder(t)
	f.writeShard("wide.h5", 12, gaussian(20000*12, 3))
	f.check(ckio.WriteModel(storetest.At(f.path("big.h5")), &ckio.Model{Atoms: 20000, Dim: 12, D: f.array("wide.h5", "/Y")}))
	for _, line := range []string{"train --out model.h5 --atoms 20000 --coder ormp", "encode --out codes.h5 --dict big.h5", "audit --atoms 20000"} {
		args := append([]string{"SLURM_MEM_PER_NODE=1000", program}, strings.Fields(line+" wide.h5 --sparsity 3")...)
		f.startOther("env", args...).wait().expectError(t, 2, "20000 atoms", "Gram matrix")
	}
}

func TestHoldoutCurve(t *testing.T) {
	f := newFolder(t)
	f.writeShard("held.h5", 12, gaussian(900*12, 7))
	const flags = smallTrain + "--iters 100 --ranks 2 "
	f.mustRun(flags + "--out plain.h5")
	f.mustRun(flags+"--out model.h5 --holdout held.h5", "held-out")
	var coded struct{ RMSE float64 }
	f.mustRun("encode held.h5 --dict model.h5 --out codes.h5 --json").decode(t, &coded)

	model := f.model("model.h5")
	f.expectClose("the atoms with a holdout", model.D, f.model("plain.h5").D, 0)
	f.expectClose("the last score", model.History.HoldoutRMSE[99:], []float64{coded.RMSE}, 1e-6)
	if scores := slices.DeleteFunc(model.History.HoldoutRMSE, math.IsNaN); len(scores) < 5 || len(scores) > 20 {
		t.Errorf("%d scores in 100 iterations", len(scores))
	}
}

func TestModelInheritsThePatchesAndRecordsItsSettings(t *testing.T) {
	f := newFolder(t)
	patch := ckio.PatchInfo{Shape: []int{2, 2, 3}, MeanRemoved: true}
	shard, err := ckio.CreateShard(storetest.At(f.path("part-1.h5")), ckio.ShardOptions{Rows: 600, Dim: 12, Compression: "gzip", Threads: 1, Patch: patch})
	f.check(err)
	f.check(shard.WriteRows64(0, f.array("y.h5", "")))
	f.check(shard.Commit())
	f.writeShard("part-0.h5", 12, nil)
	f.mustRun("train part-{rank}.h5 --ranks 2 --out model.h5 --atoms 16 --sparsity 2 --center --init dct --iters 1", "not mapped")
	model := f.model("model.h5")
	var config struct {
		Center      bool
		Init, Batch string
		Ranks       int
	}
	f.check(json.Unmarshal(model.Config, &config))
	if !slices.Equal(model.Patch.Shape, patch.Shape) || !model.Patch.MeanRemoved || !config.Center || config.Init != "dct" || config.Ranks != 2 || config.Batch != "auto" {
		t.Errorf("patch %+v, config %s", model.Patch, model.Config)
	}
}

func TestTrainRefusals(t *testing.T) {
	f := newFolder(t)
	f.writeShard("wide.h5", 13, gaussian(13*20, 1))
	f.writeShard("zero.h5", 12, make([]float64, 12*30))
	f.writeText("halves", "0 1\n2 3\n")
	for flags, words := range map[string][]string{
		"--sparsity 20 --ranks 4":         {"20", "16"},
		"--preset quick":                  {"quick", "fast"},
		"--batch some":                    {"--batch", "some"},
		"--power-iters 0":                 {"--power-iters"},
		"--lambda 0":                      {"--lambda"},
		"--checkpoint-every 1m":           {"--checkpoint DIR"},
		"--threads 0":                     {"--threads"},
		"--max-time 90":                   {"--max-time", "90s"},
		"--memory lots":                   {"--memory", "4G"},
		"--init absent.h5":                {"--init", "absent.h5"},
		"--init golden/init.h5":           {"16", "20"},
		"--topology halves --ranks 4":     {"halves", "connected"},
		"--topology rnig":                 {"--topology", "ring"},
		"--rank 0":                        {"--peers", "--secret-file"},
		"--out absent/model.h5":           {"absent"},
		"--out y.h5":                      {"y.h5", "input"},
		"--picture model.h5":              {"model.h5", "both"},
		"--holdout wide.h5":               {"wide.h5", "13", "12"},
		"--checkpoint y.h5/sub --ranks 2": {"--checkpoint", "y.h5"},
	} {
		f.mustRefuse(smallTrain+"--out model.h5 "+flags, words...)
	}
	f.mustRefuse("train y.h5 --out model.h5 --sparsity 3", "--atoms")
	f.mustRefuse("train y.h5 wide.h5 --out model.h5 --atoms 16 --sparsity 3 --ranks 2", "y.h5", "wide.h5")
	f.mustRefuse("train zero.h5 --out model.h5 --atoms 16 --sparsity 3 --ranks 2", "zero")
	if left := append(f.glob("model*"), f.glob(".*")...); left != nil {
		t.Errorf("left behind: %v", left)
	}
}
