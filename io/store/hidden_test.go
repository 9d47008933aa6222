package store

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyWhatKilledJobsLeftIsRemoved(t *testing.T) {
	const nobody = math.MaxInt32 // above Linux's highest process id
	t.Chdir(t.TempDir())
	elsewhere := func(name string) string {
		return strings.Replace(hiddenPath(name, os.Getpid()), processSpace(), "0123456789ab", 1)
	}
	long := strings.Repeat("long", 20)
	stays := map[string]bool{
		hiddenPath("other.h5", nobody):     false,
		hiddenPath("mine.h5", os.Getpid()): true,
		elsewhere("mine.h5"):               false,
		elsewhere("other.h5"):              true,
		elsewhere(long + "mine"):           false,
		elsewhere(long + "other"):          true,
		".mine.h5.work-7.tmp/part":         false,
		".other.h5.work-7.tmp/part":        true,
		".mine.h5.4294967296.1.part":       false,
		".mine.h5.tmp":                     true,
	}
	for name := range stays {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil || os.WriteFile(name, nil, 0o666) != nil {
			t.Fatal(name, err)
		}
	}
	var g Guard
	defer g.Release()
	if err := g.Claim("mine.h5", long+"mine"); err != nil || g.Begin() != nil {
		t.Fatal(err)
	}
	for name, want := range stays {
		if _, err := os.Stat(name); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
