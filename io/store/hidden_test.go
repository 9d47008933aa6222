package store

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyDeadWritersFilesAreRemoved(t *testing.T) {
	const nobody = math.MaxInt32 // above Linux's highest process id
	dir := t.TempDir()
	stays := map[string]bool{
		hiddenName("dead.h5", nobody):       false,
		hiddenName("alive.h5", os.Getpid()): true,
		strings.Replace(hiddenName("elsewhere.h5", nobody), processSpace(), "0123456789ab", 1): true,
		".users.tmp": true,
	}
	for name := range stays {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	RemoveAbandoned(dir)
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
