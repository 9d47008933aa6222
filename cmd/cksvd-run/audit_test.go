package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	ckio "example.com/cksvd/io"
)

type auditOutput struct {
	Samples    int64
	Deviations []float64
	Least      struct{ Deviation float64 }
	TrainFlags string `json:"train_flags"`
	Reproduce  string
}

// shellDeviation gives line to a shell, and compares the sites' dictionaries that it leaves in dir with the audit's.
func shellDeviation(t *testing.T, line, dir string, ranks int) (largest float64) {
	t.Helper()
	shell := exec.Command("sh", "-c", line)
	shell.Env = append(os.Environ(), "PATH="+filepath.Dir(program))
	startCommand(t, shell).wait().expect(t, 0)
	read := func(name string) *ckio.Model {
		model, err := ckio.ReadModel(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return model
	}
	central := read("centralized.h5")
	for rank := range ranks {
		D := read(fmt.Sprintf("site-%d.h5", rank)).D
		for from := 0; from < len(D); from += central.Dim {
			cosine := floats.Dot(D[from:][:central.Dim], central.D[from:][:central.Dim])
			largest = max(largest, math.Sqrt(max(0, 1-cosine*cosine)))
		}
	}
	return largest
}

func TestAuditFlagsReproduceItsMeasurement(t *testing.T) {
	shards := synthesize(t, "--dim 10 --atoms 14 --sparsity 2 --samples 500 --snr 20 --shards 2")
	for _, subsample := range []int64{500, 301} {
		out := filepath.Join(t.TempDir(), "it's here")
		var got auditOutput
		mustRun(t, "audit", shards, "--atoms=14", "--sparsity=4", "--ranks=3", "--topology=line", "--init=data", "--center", "--seed=5",
			"--iters=2", "--target=0.01", fmt.Sprint("--subsample=", subsample), "--out", out, "--json").decode(t, &got)
		if got.Samples != subsample || len(got.Deviations) != 2 || !(got.Least.Deviation > 1e-5 && got.Least.Deviation <= 0.01) {
			t.Fatalf("%+v", got)
		}
		line := got.Reproduce
		if subsample == 500 { // the flags alone, on the user's own shards
			line = fmt.Sprintf("cksvd-run train %q --out %q %s", shards, filepath.Join(out, "site-{rank}.h5"), got.TrainFlags)
		}
		if trained := shellDeviation(t, line, out, 3); math.Abs(trained/got.Least.Deviation-1) > 1e-4 {
			t.Errorf("%s deviates by %g, but the audit said %g", line, trained, got.Least.Deviation)
		}
	}
}

func TestAuditSaysWhatIsProvedAndWhatIsMeasured(t *testing.T) {
	shards := synthesize(t, "--dim 8 --atoms 10 --sparsity 2 --samples 300 --snr 20 --shards 2")
	for flags, words := range map[string][]string{
		"--sparsity 4":                {"all 300 samples at 2 sites", "Measured:", "Proof:", "--power-iters"},
		"--lambda 0.5 --subsample 4":  {"subsample of 4 of the 300", "No guarantee", "P3 fails"},
		"--sparsity 4 --target 1e-30": {"no Tp and Tc"},
	} {
		got := mustRun(t, append([]string{"audit", shards, "--atoms=10", "--iters=1"}, strings.Fields(flags)...)...).stdout
		for _, word := range words {
			if !strings.Contains(got, word) || strings.Contains(got, "%!") {
				t.Errorf("%s: want %q in\n%s", flags, word, got)
			}
		}
	}
	mustRun(t, "audit", shards, "--atoms=10", "--iters=1", "--sparsity=3", "--coder=omp").expect(t, 0, "ignoring --coder")
}

func TestAuditRefusals(t *testing.T) {
	shards := synthesize(t, "--dim 8 --atoms 10 --sparsity 2 --samples 50")
	for flags, word := range map[string]string{
		"":                             "lambda",
		"--sparsity 20":                "10 atoms",
		"--lambda 1000":                "every code is empty",
		"--sparsity 2 --target 0":      "target",
		"--sparsity 2 --iters 0":       "iters",
		"--sparsity 2 --ranks 5000":    "1024",
		"--sparsity 2 --out " + shards: "shard-0000.h5",
	} {
		mustRefuse(t, append([]string{"audit", shards, "--atoms=10"}, strings.Fields(flags)...), word)
	}
	f := newFolder(t)
	f.writeShard("broken.h5", 2, []float64{1, 2, math.NaN(), 4})
	f.mustRefuse("audit broken.h5 --atoms=2 --sparsity=1", "broken.h5", "NaN at row 1, column 0")
}
