package main

import (
	"strings"
	"testing"

	"example.com/cksvd/blas"
	"example.com/cksvd/internal/job/compare"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store/storetest"
)

func TestWrongUsageIsOneLine(t *testing.T) {
	mustRefuse(t, nil, "--help")
	mustRefuse(t, []string{"trian"}, "trian", "train")
	mustRefuse(t, []string{"train", "--no-such-flag"}, "--no-such-flag")
}

func TestFlagsMayStandBetweenFiles(t *testing.T) {
	f := newFolder(t)
	for name, D := range map[string][]float64{"a.h5": {1, 0}, "b.h5": {3, 4}, "-c.h5": {12, 5}} {
		f.check(ckio.WriteModel(storetest.At(f.path(name)), &ckio.Model{Atoms: 1, Dim: 2, D: D}))
	}
	for line, want := range map[string]string{
		"compare a.h5 --json b.h5":                      "a.h5 b.h5",
		"compare --json b.h5 --threads 1 a.h5":          "b.h5 a.h5",
		"compare a.h5 --threads=1 b.h5 --json -- -c.h5": "a.h5 b.h5 -c.h5",
	} {
		var s compare.Summary
		if f.mustRun(line).decode(t, &s); strings.Join(s.Models, " ") != want {
			t.Errorf("%s takes %v", line, s.Models)
		}
	}
	f.mustRefuse("train y.h5 --holdout a.h5 b.h5 --atoms 2 --sparsity 1 --out m.h5", "b.h5 after --holdout a.h5")
	f.mustRefuse("compare a.h5 --no-such-flag 1 b.h5", "--no-such-flag")
	f.mustRefuse("compare a.h5 --json b.h5 --threads", "--threads")
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for _, command := range newParser("").Model.Children {
		if help := mustRun(t, command.Name, "--help").stdout; !strings.Contains(help, "  cksvd-run "+command.Name+" ") {
			t.Errorf("no example in:\n%s", help)
		}
	}
}

func TestVersion(t *testing.T) {
	if r := mustRun(t, "--version"); !strings.Contains(r.stdout, "commit") || !strings.Contains(r.stdout, "HDF5 "+ckio.HDF5Version()) || !strings.Contains(r.stdout, blas.Library()) {
		t.Errorf("got %q", r.stdout)
	}
}
