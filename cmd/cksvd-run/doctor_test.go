package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/cksvd/blas"
	"example.com/cksvd/internal/job/doctor"
)

func TestDoctorReportsEveryRank(t *testing.T) {
	f := newFolder(t)
	var report doctor.Report
	f.mustRun("doctor --ranks 3 --out model.h5 --json").decode(t, &report)
	if len(report.Ranks) != 3 || !(report.Network.Latency > 0) || !(report.Network.Bandwidth > 0) {
		t.Fatalf("%+v", report)
	}
	for i, r := range report.Ranks {
		if r.Rank != i || r.Host != hostname(t) || r.BLAS != blas.Library() || r.Products == 0 || r.Wrong > 0 || len(r.CPUs) == 0 || !r.Folder.Shared || !r.Folder.Locks {
			t.Errorf("%+v", r)
		}
	}
	if left := f.glob(".*"); left != nil {
		t.Errorf("it left %v", left)
	}
	f.mustRefuse("doctor --out absent/model.h5", "absent")
}

func TestDoctorFindsWhatWouldSpoilAJob(t *testing.T) {
	f := newFolder(t)
	startRank := func(rank int, line string) *process {
		return f.startOther("env", strings.Fields(fmt.Sprintf("-C node%d CKSVD_RANK=%d CKSVD_SIZE=2 %s doctor --threads 1 %s", rank, rank, program, line))...)
	}
	f.check(os.Mkdir(f.path("node0"), 0o755))
	f.check(os.Mkdir(f.path("node1"), 0o755))
	// Here the same name stands for another folder on each node, as /tmp does.
	const private = "--out /proc/self/cwd "
	other := startRank(1, private+"--rendezvous ..")
	r := startRank(0, private+"--rendezvous ..").wait().expect(t, exitFailed, "shared file system")
	if other.wait(); !strings.Contains(r.stdout, "FAULT on rank 1") || !strings.Contains(r.stdout, "all ranks see it: no") {
		t.Errorf("got:\n%s", r.stdout)
	}
	startRank(1, private+"--start-timeout 200ms").wait().expect(t, exitFailed, "rank 1 on", blas.Library(), "did not meet", "--rendezvous")
}
