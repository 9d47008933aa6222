package store

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

// hiddenName is a unique name for an unfinished output, which tells who writes it.
func hiddenName(name string, pid int) string {
	return fmt.Sprintf(".%.40s.%s-%d-%.8s.tmp", name, processSpace(), pid, rand.Text())
}

// RemoveAbandoned removes the unfinished outputs in dir whose writer is known to be dead.
func RemoveAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_, writer, ours := strings.Cut(entry.Name(), "."+processSpace()+"-")
		if !ours || !strings.HasSuffix(writer, ".tmp") {
			continue
		}
		var pid int
		if _, err := fmt.Sscanf(writer, "%d-", &pid); err == nil && pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
