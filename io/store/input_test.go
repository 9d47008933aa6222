package store

import (
	"cmp"
	"os"
	"testing"
	"time"
)

func TestANewModeOrLinkIsNoChangeOfAnUnreadInput(t *testing.T) {
	old, content := time.Unix(1e9, 0), make([]byte, 5<<20) // too much to be read at once
	write := func() error { return os.WriteFile("a", content, 0o644) }
	backdate := func() error { return os.Chtimes("a", old, old) }
	chmod := func() error { return os.Chmod("a", 0o600) }
	for name, c := range map[string]struct {
		meddle  func() error
		changes bool
	}{
		"chmod":            {chmod, false},
		"ln":               {func() error { return os.Link("a", "b") }, false},
		"write and chmod":  {func() error { return cmp.Or(write(), chmod()) }, true},
		"backdated writes": {func() error { return cmp.Or(write(), backdate()) }, true},
	} {
		t.Chdir(t.TempDir())
		var g Guard
		err := cmp.Or(write(), backdate(), g.Watch("a"))
		for before := VersionOf("a"); err == nil && VersionOf("a") == before; { // until the file system's clock ticks
			os.Remove("b")
			err = c.meddle()
		}
		if changed := g.CheckInputs(); err != nil || (changed != nil) != c.changes {
			t.Errorf("%s: %v, %v", name, err, changed)
		}
	}
}
