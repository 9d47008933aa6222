package main

import (
	"math"
	"strings"
	"testing"

	"example.com/cksvd/internal/job/plan"
)

func planned(t *testing.T, flags string, shards ...string) (object map[string]any) {
	t.Helper()
	mustRun(t, append(strings.Fields("plan --json "+flags), shards...)...).decode(t, &object)
	return object
}

func TestPlanKeys(t *testing.T) {
	got := planned(t, "--dim 50 --atoms 100 --sparsity 10 --samples 30000 --ranks 4 --topology ring")
	for key, want := range map[string]float64{
		"alpha": 0.5, "gamma": 300, "theta": 0.1, "rho": 0.1, "theta_eff_success": 0.1, "theta_eff_failure": 0.43929,
		"gamma_success": 1.25, "gamma_failure": 254.55, "samples_minimum": 125, "samples_needed": 25456,
		"failure_residual": 0.0098619, "mixing_time": 1, "lambda2": 1.0 / 3, "spectral_gap": 2.0 / 3, "site_samples": 7500,
	} {
		if value, _ := got[key].(float64); math.Abs(value/want-1) > 1e-4 {
			t.Errorf("%s = %v, want %g", key, got[key], want)
		}
	}
	if got["regime"] != "learnable" || got["site_regime"] != "ambiguous" {
		t.Errorf("regimes %v and %v", got["regime"], got["site_regime"])
	}
}

func TestPlanFromShardsEqualsPlanFromNumbers(t *testing.T) {
	dir := synthesize(t, "--dim 16 --atoms 20 --sparsity 2 --samples 91 --shards 3")
	want := planned(t, "--atoms 20 --sparsity 2 --ranks 3 --dim 16 --samples 91")
	for _, shards := range []string{dir, dir + "/shard-{rank:04}.h5"} {
		got := planned(t, "--atoms 20 --sparsity 2 --ranks 3", shards)
		for _, key := range []string{"alpha", "gamma", "regime", "site_samples"} {
			if got[key] != want[key] {
				t.Errorf("%s: %s = %v, want %v", shards, key, got[key], want[key])
			}
		}
	}
	mustRefuse(t, []string{"plan", dir, "--atoms=20", "--sparsity=2", "--dim=17"}, "17", "dim 16")
}

func TestPlanSaysItInWords(t *testing.T) {
	for flags, want := range map[string]string{
		"--sparsity 10":                            "At least 125 samples are necessary",
		"--sparsity 10 --ranks 2":                  "Give --samples",
		"--sparsity 50":                            "Impossible",
		"--sparsity 5 --true-sparsity 6":           "fewer non-zeros than the samples hold",
		"--sparsity 40 --true-sparsity 5":          "Marginal with any number",
		"--sparsity 10 --samples 120 --ranks 2":    "all together cannot either",
		"--sparsity 10 --samples 400 --ranks 8":    "needs the others",
		"--sparsity 10 --samples 900000 --ranks 8": "could learn alone",
	} {
		got := mustRun(t, strings.Fields("plan --dim 50 --atoms 100 "+flags)...).stdout
		if !strings.Contains(got, want) || !strings.Contains(got, "not proofs") || strings.Contains(got, "%!") {
			t.Errorf("%s: want %q in\n%s", flags, want, got)
		}
	}
}

func TestPlanRefusals(t *testing.T) {
	for flags, word := range map[string]string{
		"--sparsity 2":                          "--dim",
		"--dim 70000 --sparsity 2":              "65536",
		"--dim 8 --sparsity 20":                 "10 atoms",
		"--dim 8 --sparsity NaN":                "not a finite number",
		"--dim 8 --sparsity 2 --topology ring":  "--ranks",
		"--dim 8 --sparsity 2 --samples 0":      "--samples",
		"--dim 8 --sparsity 2 --ranks 99999999": "99999999",
	} {
		mustRefuse(t, strings.Fields("plan --atoms 10 "+flags), word)
	}
}

func TestPlanForetellsTimeCoresAndMemory(t *testing.T) {
	const shape = "--dim 32 --atoms 256 --sparsity 4 "
	var one, four plan.Resources
	mustRun(t, strings.Fields("plan --json --threads 1 "+shape)...).decode(t, &one)
	mustRun(t, strings.Fields("plan --json --ranks 4 "+shape)...).decode(t, &four)
	if !(0 < one.FirstIterationSeconds && one.FirstIterationSeconds < one.IterationSeconds) || one.FirstBatch != 8192 || one.Batch != 32768 ||
		math.Abs(one.Efficiency-1) > 1e-9 || one.UsableCores < 1 || one.Memory >= one.CheckpointingMemory {
		t.Errorf("one thread: %+v", one)
	}
	if four.Threads != 1 || !(four.Efficiency > 0 && four.Efficiency < 1) {
		t.Errorf("four ranks: %+v", four)
	}
	if text := mustRun(t, strings.Fields("plan "+shape)...).stdout; !strings.Contains(text, "An iteration takes") || !strings.Contains(text, "can use about") {
		t.Errorf("neither time nor cores in\n%s", text)
	}
	if got := planned(t, "--dim 32 --atoms 300000 --sparsity 4"); got["alpha"] == nil || got["usable_cores"] != nil {
		t.Errorf("of more atoms than can be trained, want the theory alone: %v", got)
	}
	if got := mustRun(t, strings.Fields("plan --dim 8192 --atoms 262144 --sparsity 4")...); !strings.Contains(got.stderr, "train would refuse") {
		t.Errorf("no warning of more values than a dictionary may hold:\n%s", got.stderr)
	}
}
