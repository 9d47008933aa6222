package main

import (
	"strings"
	"testing"
)

func TestWrongUsageIsOneLine(t *testing.T) {
	mustRefuse(t, nil, "--help")
	mustRefuse(t, []string{"trian"}, "trian", "train")
	mustRefuse(t, []string{"train", "--no-such-flag"}, "--no-such-flag")
}

func TestVersion(t *testing.T) {
	if r := mustRun(t, "--version"); !strings.Contains(r.stdout, "commit") {
		t.Errorf("got %q", r.stdout)
	}
}
