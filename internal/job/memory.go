package job

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/words"
)

// CheckGramFits refuses a dictionary too large for a rank, before anything is allocated for it.
func CheckGramFits(c engine.Coding, atoms, dim, threads, localRanks int) error {
	// Reading the limits takes longer than making so small a dictionary, and the process itself is larger.
	const surelyFits = 4 << 20
	need := c.FixedBytes(atoms, dim, threads)
	if need < surelyFits {
		return nil
	}
	if have := RankMemory(localRanks); need > have {
		return fmt.Errorf("%s and their Gram matrix need %v of memory, but a rank has %v: use fewer atoms, or fewer ranks on a node",
			words.Counted(atoms, "atom"), words.Bytes(need), words.Bytes(have))
	}
	return nil
}

// RankMemory is one rank's share of the least that the machine, its control groups and Slurm allow.
func RankMemory(localRanks int) int64 {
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
	return limit / int64(max(localRanks, 1))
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
