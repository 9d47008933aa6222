package slurm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSite(t *testing.T) {
	const secret = "0123456789abcdef"
	peers := fileWith(t, "a:1\nb:1\nb:2\n")
	for _, saved := range []string{secret, secret + "\n", "\ufeff" + secret + "\r\n"} {
		task, err := Site(1, peers, fileWith(t, saved))
		if err != nil || task.Size != 3 || task.LocalRanks != 2 || string(task.secret) != secret || !strings.HasPrefix(task.Host(), "b:1") {
			t.Errorf("%q gave %+v, %v", saved, task, err)
		}
	}
	for want, c := range map[string]struct {
		rank          int
		peers, secret string
	}{
		"ranks 0 to 2": {3, peers, fileWith(t, secret)},
		"is empty":     {0, peers, fileWith(t, "\n")},
		"or larger":    {0, peers, "/dev/zero"},
		"secret file":  {0, peers, peers + ".missing"},
		"line 1":       {0, fileWith(t, "a\n"), fileWith(t, secret)},
	} {
		if _, err := Site(c.rank, c.peers, c.secret); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
