package slurm

import (
	"path/filepath"
	"runtime"
)

// Threads returns this rank's share of the CPUs, which is at least 1.
func (t Task) Threads() int {
	allowed := runtime.GOMAXPROCS(0) // heeds the CPU affinity and a container's quota
	shared := allowed
	// These launchers may have narrowed the affinity to the rank's share already.
	if t.Launcher == Srun || t.Launcher == Mpirun && isSet("OMPI_MCA_orte_bound_at_launch") {
		cpus, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*")
		shared = max(shared, len(cpus))
	}
	if allocated := number("SLURM_CPUS_ON_NODE"); allocated > 0 {
		shared = min(shared, allocated)
	}
	if perTask := number("SLURM_CPUS_PER_TASK"); perTask > 0 {
		allowed = min(allowed, perTask)
	}
	return max(1, min(allowed, shared/t.LocalRanks))
}
