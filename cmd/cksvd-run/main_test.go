package main

import (
	"strings"
	"testing"

	"example.com/cksvd/blas"
	ckio "example.com/cksvd/io"
)

func TestWrongUsageIsOneLine(t *testing.T) {
	mustRefuse(t, nil, "--help")
	mustRefuse(t, []string{"trian"}, "trian", "train")
	mustRefuse(t, []string{"train", "--no-such-flag"}, "--no-such-flag")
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
