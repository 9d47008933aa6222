package store

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
)

// processSpace is a token that two processes share only if a process id means the same to both.
var processSpace = sync.OnceValue(func() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		namespace = rand.Text()
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(append(boot, namespace...)))
})

// stem stands for an output in the names of its hidden files, which must not get too long.
func stem(path string) string {
	if name := filepath.Base(path); len(name) <= 40 {
		return name
	}
	return Hash(filepath.Base(path))
}

// hiddenPath is a unique path for an unfinished output, which tells who writes it.
func hiddenPath(path string, pid int) string {
	return filepath.Join(filepath.Dir(path), fmt.Sprintf(".%s.%s-%d-%.8s.tmp", stem(path), processSpace(), pid, rand.Text()))
}

// A Work is a hidden folder for the ranks' shares of an output.
type Work struct {
	Dir   string
	guard *Guard
}

// Work makes one beside an output. The ranks agree on a random id, which keeps jobs apart. Release removes
// it if this rank is to clear up, and otherwise only if it is empty.
func (g *Guard) Work(output string, id uint32, clearsUp bool) (Work, error) {
	w := Work{workPath(output, id), g}
	g.releases = append(g.releases, func() {
		if os.Remove(w.Dir); clearsUp {
			os.RemoveAll(w.Dir)
		}
	})
	return w, storageFailure(os.MkdirAll(w.Dir, 0o777))
}

func workPath(output string, id uint32) string {
	dir, _ := filepath.Split(output)
	return filepath.Join(Resolved(dir+"."), fmt.Sprintf(".%s.work-%d.tmp", stem(output), id))
}

// At returns a file in the folder. The inputs are checked when the whole is put in place.
func (w Work) At(name string) Output { return w.guard.At(join(w.Dir, name)).From() }

// hiddenName matches those two, and the parts of codes and the work folders of earlier releases.
var hiddenName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^\.(.+)(?:\.([0-9a-f]{12})-(\d+)-\w{8}\.tmp|\.work-\d+\.tmp|\.\d+\.\d+\.part|-work-\d+)$`)
})

// sweep removes from dir what killed jobs have left. Of a process on this machine it can ask whether it lives.
// What any other left goes if its stem is that of an output which this job holds, and has not yet begun.
func sweep(dir string, held func(stem string) bool) {
	entries, _ := os.ReadDir(dir) // writing there will report a bad folder
	for _, entry := range entries {
		parts := hiddenName().FindStringSubmatch(entry.Name())
		if parts == nil {
			continue
		}
		abandoned := held(parts[1])
		if pid, err := strconv.Atoi(parts[3]); err == nil && parts[2] == processSpace() {
			abandoned = errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
		}
		if abandoned {
			os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// Hash is a short name for some values.
func Hash(values ...any) string {
	return fmt.Sprintf("%.10x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}
