package doctor

import (
	"fmt"
	"os"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/unix"

	"example.com/cksvd/blas"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// Machine is what a rank knows without the others.
type Machine struct {
	Rank    int    `json:"rank"`
	Host    string `json:"host"`
	CPUs    []int  `json:"cpus"` // that it may run on
	Threads int    `json:"threads"`
	Memory  int64  `json:"memory_bytes"`
	Commit  string `json:"commit"`
	BLAS    string `json:"blas"`
	Kernels string `json:"kernels"`
	HDF5    string `json:"hdf5"`
	// Advice is about this rank alone, each with its remedy after a colon.
	Advice []string `json:"advice,omitempty"`
}

// Describe looks at this process.
func Describe(task slurm.Task, threads int) Machine {
	m := Machine{
		Rank: task.Rank, Host: task.Host(), Threads: threads, Memory: job.RankMemory(task.LocalRanks),
		Commit: job.Commit, BLAS: blas.Library(), Kernels: blas.Tier(), HDF5: ckio.HDF5Version(),
	}
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(os.Getpid(), &allowed) // beyond 1,024 CPUs the list stays empty
	for cpu := 0; len(m.CPUs) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			m.CPUs = append(m.CPUs, cpu)
		}
	}
	for _, advice := range []string{task.BindingAdvice(), blas.Advice(threads), kernelAdvice(m.BLAS, cpuid.CPU.Supports(cpuid.AVX2)), limitAdvice()} {
		if advice != "" {
			m.Advice = append(m.Advice, advice)
		}
	}
	return m
}

// An OpenBLAS that is older than the CPU falls back on these kernels, from before AVX.
func kernelAdvice(library string, hasAVX2 bool) string {
	if hasAVX2 && (strings.Contains(library, "(Prescott") || strings.Contains(library, "(Katmai")) {
		return library + " does not know this CPU, and uses slow kernels: set OPENBLAS_CORETYPE=Haswell, or load a newer OpenBLAS"
	}
	return ""
}

func limitAdvice() string {
	var limit unix.Rlimit
	for _, l := range []struct {
		resource int
		advice   string
	}{
		{unix.RLIMIT_AS, "ulimit -v limits the address space, in which mapped shards count in full: run ulimit -v unlimited"},
		{unix.RLIMIT_CPU, "ulimit -t will kill the job when it has used that much CPU time: run ulimit -t unlimited, or leave the login node"},
		{unix.RLIMIT_FSIZE, "ulimit -f limits the size of the files written: run ulimit -f unlimited"},
	} {
		if unix.Getrlimit(l.resource, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
			return l.advice
		}
	}
	return ""
}

// Ranges spells rising numbers as in "0-3,8".
func Ranges(numbers []int) string {
	var parts []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		part := fmt.Sprint(numbers[first])
		if last > first {
			part += fmt.Sprint("-", numbers[last])
		}
		parts, first = append(parts, part), last+1
	}
	return strings.Join(parts, ",")
}
