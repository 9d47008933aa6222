package doctor

import (
	"fmt"

	"example.com/cksvd/engine/words"
)

func (report *Report) String() string {
	var page words.Page
	page.Printf("rank\thost\tCPUs\tthreads\tmemory\tBLAS\tkernels\tGFLOP/s\tself-test\n")
	shared, locks := true, true
	for _, r := range report.Ranks {
		outcome := "passed"
		if r.Wrong > 0 {
			outcome = fmt.Sprintf("%d of %d WRONG", r.Wrong, r.Products)
		}
		page.Printf("%d\t%s\t%s\t%d\t%s\t%s\t%s\t%.0f\t%s\n",
			r.Rank, r.Host, Ranges(r.CPUs), r.Threads, words.Bytes(r.Memory), r.BLAS, r.Kernels, r.GFLOPS, outcome)
		shared, locks = shared && r.Folder.Shared, locks && (r.Folder.Locks || !r.Folder.Shared)
	}
	if n := report.Network; n != nil {
		page.Printf("\nnetwork: the %d ranks of %s met; latency %.3g ms, bandwidth %s/s\n", len(report.Ranks), report.Launcher, n.Latency*1e3, words.Bytes(int64(n.Bandwidth)))
	} else {
		page.Printf("\nnetwork: not tested, as there is one rank\n")
	}
	yes := map[bool]string{true: "yes", false: "no"}
	folder := report.Ranks[0].Folder
	page.Printf("folder:  %s has %s free; all ranks see it: %s; locks hold: %s\n\n", folder.Path, words.Bytes(folder.Free), yes[shared], yes[locks && folder.Locks])
	for _, f := range report.Findings {
		kind := map[bool]string{true: "FAULT", false: "warning"}[f.Fault]
		if f.Ranks != nil && len(report.Ranks) > 1 {
			kind += " on rank " + Ranges(f.Ranks)
		}
		page.Printf("%s: %s\n  remedy: %s\n", kind, f.Problem, f.Remedy)
	}
	if len(report.Findings) == 0 {
		page.Printf("Nothing to mend.\n")
	}
	return page.String()
}
