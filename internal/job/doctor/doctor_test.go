package doctor

import (
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/blas"
)

func TestSelfTestSeesOneWrongNumber(t *testing.T) {
	test := multiply(2, func(C, A, B []float32, dim int) {
		blas.Correlate(C, A, B, dim)
		C[len(C)-1]++
	})
	if test.Products == 0 || test.Wrong != test.Products {
		t.Errorf("%+v", test)
	}
}

func healthy() Report {
	report := Report{Launcher: "srun", Network: &Network{Latency: 20e-6, Bandwidth: 1e9}}
	for rank := range 3 {
		disk := Space{Path: "out", Free: 1 << 40}
		report.Ranks = append(report.Ranks, Rank{
			Machine{Rank: rank, Host: "n1", CPUs: []int{2 * rank, 2*rank + 1}, Threads: 2, Memory: 1 << 32, BLAS: "OpenBLAS"},
			SelfTest{Products: 9, GFLOPS: 100}, Folder{disk, true, true}, disk,
		})
	}
	return report
}

func TestEachFindingHasItsCause(t *testing.T) {
	if found := healthy().diagnose(); len(found) != 0 {
		t.Fatalf("%+v", found)
	}
	for remedy, c := range map[string]struct {
		harm  func(*Rank)
		fault bool
		ranks []int
	}{
		"threaded build":     {func(r *Rank) { r.Wrong = 1 }, true, []int{1}},
		"shared file system": {func(r *Rank) { r.Folder.Shared = false }, true, []int{1}},
		"another --out":      {func(r *Rank) { r.Folder.Fault = "read-only file system" }, true, []int{1}},
		"give each its own":  {func(r *Rank) { r.Folder.Locks = false }, false, []int{1}},
		"make room":          {func(r *Rank) { r.Folder.Free = 1 }, false, []int{1}},
		"--scratch":          {func(r *Rank) { r.Scratch.InMemory = true }, false, []int{1}},
		"--mem":              {func(r *Rank) { r.Memory = 1 << 20 }, false, []int{1}},
		"lower --threads":    {func(r *Rank) { r.CPUs = []int{0, 1} }, false, []int{0, 1}},
		"--exclude":          {func(r *Rank) { r.GFLOPS = 30 }, false, []int{1}},
		"--constraint":       {func(r *Rank) { r.BLAS = "MKL" }, false, []int{1}},
		"the same one":       {func(r *Rank) { r.Commit = "other" }, false, []int{1}},
		"OPENBLAS_CORETYPE":  {func(r *Rank) { r.Advice = []string{kernelAdvice("OpenBLAS 0.3.7 (Prescott)", true)} }, false, []int{1}},
	} {
		report := healthy()
		c.harm(&report.Ranks[1])
		if found := report.diagnose(); len(found) != 1 || !strings.Contains(found[0].Remedy, remedy) || found[0].Fault != c.fault || !slices.Equal(found[0].Ranks, c.ranks) {
			t.Errorf("%s: %+v", remedy, found)
		}
	}
	report := healthy()
	report.Network.Latency, report.Launcher, report.Ranks[2].Folder.Shared = 0.02, "--peers", false
	if found := report.diagnose(); len(found) != 1 || !strings.Contains(found[0].Problem, "network") {
		t.Errorf("separate sites: %+v", found)
	}
}

func TestRanges(t *testing.T) {
	if got := Ranges([]int{0, 1, 2, 5, 7, 8}); got != "0-2,5,7-8" {
		t.Error(got)
	}
}
