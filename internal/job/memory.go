package job

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/words"
)

// ErrMemory matches a refusal for want of memory.
var ErrMemory = errors.New("too little memory")

type memoryError struct{ error }

func (memoryError) Is(target error) bool { return target == ErrMemory }

// CheckGramFits refuses a dictionary too large for a rank, before anything is allocated for it.
func CheckGramFits(c engine.Coding, atoms, dim, threads, localRanks int) error {
	return checkFits(words.Counted(atoms, "atom")+" and "+heldBy(c, atoms), c.FixedBytes(atoms, dim, threads), threads, localRanks)
}

// heldBy names what a coder keeps besides the atoms.
func heldBy(c engine.Coding, atoms int) string {
	switch {
	case c.Coder == "shortlist":
		return "their rounded copies"
	case c.Sweeps(atoms):
		return "their copies"
	}
	return "their Gram matrix"
}

// checkFits refuses a need that is over the rank's share of the memory, or over what ulimit leaves to the process.
// Go cannot recover once it has run out, so this is the only way to a MemoryError in Python.
func checkFits(what string, need int64, threads, localRanks int) error {
	// Reading the limits takes longer than making so small a dictionary, and the process itself is larger.
	const surelyFits = 4 << 20
	if need < surelyFits {
		return nil
	}
	if have := RankMemory(localRanks) - hostBytes(); need > have {
		return memoryError{fmt.Errorf("%s need %v of memory, but a rank has %v: ask for more, or use fewer atoms or fewer ranks on a node",
			what, words.Bytes(need), words.Bytes(max(have, 0)))}
	}
	// Go takes address space 64 MiB at a time, and each thread has a stack.
	need += 128<<20 + int64(threads)<<23
	for _, limit := range []struct {
		resource   int
		flag, used string
	}{{unix.RLIMIT_AS, "-v", "VmSize"}, {unix.RLIMIT_DATA, "-d", "VmData"}} {
		var set unix.Rlimit
		if unix.Getrlimit(limit.resource, &set) != nil || set.Cur > math.MaxInt64 {
			continue
		}
		runtime.GC() // what an earlier job has left can be used again
		var heap runtime.MemStats
		runtime.ReadMemStats(&heap)
		room := int64(set.Cur) - processBytes(limit.used) + int64(heap.HeapIdle)
		if need > room {
			return Failure(memoryError{fmt.Errorf("%s need %v of memory, but ulimit %s %d leaves %v: raise the limit, or use fewer atoms",
				what, words.Bytes(need), limit.flag, set.Cur>>10, words.Bytes(max(room, 0)))})
		}
		// Garbage must not take the room either.
		debug.SetMemoryLimit(int64(heap.Sys-heap.HeapIdle) + room - 64<<20)
	}
	return nil
}

// hostBytes is what a host such as Python holds in this process, beyond the few megabytes of our own libraries.
func hostBytes() int64 {
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	return max(0, processBytes("RssAnon")-int64(heap.Sys-heap.HeapReleased)-32<<20)
}

// processBytes is a figure of /proc/self/status, or 0 if there is none.
func processBytes(name string) (bytes int64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &bytes)
	return bytes << 10
}

// RankMemory is one rank's share of the least that the machine, its control groups and Slurm allow.
func RankMemory(localRanks int) int64 {
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine) // it fails only for a bad pointer
	const mebibyte = 1 << 20
	cpus, _ := strconv.ParseInt(os.Getenv("SLURM_CPUS_ON_NODE"), 10, 64)
	return min(int64(machine.Totalram)*int64(machine.Unit), GroupMemory(),
		limitIn(os.Getenv("SLURM_MEM_PER_NODE"), mebibyte), limitIn(os.Getenv("SLURM_MEM_PER_CPU"), max(cpus, 1)*mebibyte),
	) / int64(max(localRanks, 1))
}

// GroupMemory is the least that this process's control groups allow, or else math.MaxInt64.
func GroupMemory() int64 {
	limit := int64(math.MaxInt64)
	for _, path := range cgroupLimitFiles() {
		text, _ := os.ReadFile(path) // most levels set no limit
		limit = min(limit, limitIn(string(text), 1))
	}
	return limit
}

func limitIn(text string, unit int64) int64 {
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n > 0 {
		return n * unit
	}
	return math.MaxInt64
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
