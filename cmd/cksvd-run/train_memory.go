package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// workingMemory hands out the arrays that grow with the data: from memory while
// the budget lasts, and then from mapped files. They last until the process ends.
type workingMemory struct {
	budget  byteSize
	scratch string

	mu      sync.Mutex
	used    byteSize
	spilled bool
}

// planMemory also states what the settings will need.
func (t *training) planMemory() *workingMemory {
	perSample := t.settings.BytesPerSample(t.corpus.Dim())
	m := &workingMemory{budget: t.flags.Memory, scratch: t.flags.Scratch}
	if perSample == 0 {
		return m
	}
	// The other half is for the shard's pages and all that does not grow.
	m.budget = cmp.Or(m.budget, rankMemory(t.task.LocalRanks)/2)
	need := ""
	if t.settings.Batch == engine.All {
		need = ", so " + byteSize(perSample*t.corpus.Len()).String() + " on this rank"
	}
	infof("working memory: %d bytes per sample%s; --memory is %v", perSample, need, m.budget)
	return m
}

func (m *workingMemory) allocate(size int64) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.used+byteSize(size) <= m.budget {
		// Outside Go's heap, whose garbage may grow as large as all that is in use.
		memory, err := unix.Mmap(-1, 0, int(max(size, 1)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err == nil {
			m.used += byteSize(size)
			return memory[:size], nil
		}
	}
	if !m.spilled {
		m.spilled = true
		infof("working arrays above %v move to mapped scratch files under %s", m.budget, cmp.Or(m.scratch, os.TempDir()))
	}
	memory, _, err := ckio.NewScratch(m.scratch, size)
	return memory, err
}

// rankMemory is one rank's share of the least that the machine, its control groups and Slurm allow.
func rankMemory(localRanks int) byteSize {
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine) // it fails only for a bad pointer
	limit := int64(machine.Totalram) * int64(machine.Unit)
	lower := func(text string, unit int64) {
		if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n > 0 && unit > 0 {
			limit = min(limit, n*unit)
		}
	}
	const mebibyte = 1 << 20
	cpus, _ := strconv.ParseInt(os.Getenv("SLURM_CPUS_ON_NODE"), 10, 64)
	lower(os.Getenv("SLURM_MEM_PER_NODE"), mebibyte)
	lower(os.Getenv("SLURM_MEM_PER_CPU"), max(cpus, 1)*mebibyte)
	for _, path := range cgroupLimitFiles() {
		text, _ := os.ReadFile(path) // most levels set no limit
		lower(string(text), 1)
	}
	return byteSize(limit / int64(max(localRanks, 1)))
}

// cgroupLimitFiles lists where this process's control groups, and those above them, may limit its memory.
func cgroupLimitFiles() (paths []string) {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		root, name := "/sys/fs/cgroup", "memory.max"
		group, found := strings.CutPrefix(strings.TrimSpace(line), "0::")
		if !found {
			root, name = "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
			_, group, found = strings.Cut(group, ":memory:")
		}
		for dir := filepath.Join(root, group); found && strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
