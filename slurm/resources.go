package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// Threads returns this rank's share of the CPUs, which is at least 1.
func (t Task) Threads() int { return t.threads(t.countCPUs()) }

// BindingAdvice is empty unless the launcher has tied this rank to far fewer
// CPUs than its share of the node. It then says so, with the remedy.
func (t Task) BindingAdvice() string { return t.bindingAdvice(t.countCPUs()) }

// cpuCounts are the limits on a rank's CPUs.
type cpuCounts struct {
	bound  int // in its affinity
	usable int // of those, within a container's quota
	node   int // that the job's ranks on this node have between them
}

func (t Task) countCPUs() cpuCounts {
	c := cpuCounts{bound: runtime.NumCPU(), usable: runtime.GOMAXPROCS(0)}
	switch c.node = c.bound; {
	case t.Launcher == Srun: // it may give each task a control group of its own
		cpus, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*")
		c.node = len(cpus)
	case t.Launcher == flux:
		c.node = max(c.bound, fluxShellCPUs(os.Getppid()))
	case t.mayBeBound():
		c.node = controlGroupCPUs()
	}
	return c
}

// mayBeBound is true of a launcher that may have narrowed the affinity to the
// rank's share already. Only Open MPI before version 5 says whether it has.
func (t Task) mayBeBound() bool {
	if t.Launcher == Mpirun && isSet("OMPI_MCA_orte_precondition_transports") {
		return isSet("OMPI_MCA_orte_bound_at_launch")
	}
	return t.Launcher != None && t.Launcher != Local && t.Launcher != Peers
}

// fluxShellCPUs counts the job's CPUs on this node, or is 0. Flux binds its shell to them, and no control
// group does. The tasks that it starts inherit them all, unless cpu-affinity=per-task deals them out.
func fluxShellCPUs(pid int) int {
	for pid > 0 && readProcess(pid, "comm") != "flux-shell\n" {
		pid = parentOf(pid)
	}
	var cpus unix.CPUSet
	if pid == 0 || unix.SchedGetaffinity(pid, &cpus) != nil {
		return 0
	}
	return cpus.Count()
}

// controlGroupCPUs asks for all CPUs, on one thread, and counts those granted.
func controlGroupCPUs() int {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var own, all, granted unix.CPUSet
	all.Fill()
	if unix.SchedGetaffinity(0, &own) != nil || unix.SchedSetaffinity(0, &all) != nil {
		return 0
	}
	_ = unix.SchedGetaffinity(0, &granted) // both calls have just worked
	_ = unix.SchedSetaffinity(0, &own)
	return granted.Count()
}

func (t Task) threads(c cpuCounts) int { return max(1, min(c.usable, t.share(c))) }

// share is what the rank could use, were it not bound.
func (t Task) share(c cpuCounts) int {
	shared := c.usable
	if c.node > c.bound {
		shared = max(shared, c.node)
	}
	if allocated := number("SLURM_CPUS_ON_NODE"); allocated > 0 {
		shared = min(shared, allocated)
	}
	if perTask := number("SLURM_CPUS_PER_TASK"); perTask > 0 {
		return min(perTask, shared/t.LocalRanks)
	}
	return shared / t.LocalRanks
}

func (t Task) bindingAdvice(c cpuCounts) string {
	c.usable = min(c.usable, c.bound) // the program may have raised it
	share := t.share(c)
	if share < 2*c.bound {
		return ""
	}
	remedy := "turn its binding off"
	switch t.Launcher {
	case Srun:
		remedy = fmt.Sprintf("give srun --cpus-per-task=%d", share)
	case Mpirun:
		remedy = "give mpirun --bind-to none"
	case "mpiexec":
		remedy = "give mpiexec -bind-to none"
	}
	return fmt.Sprintf("%s has bound this rank to %d of the %d CPUs that it could have: %s", t.Launcher, c.bound, share, remedy)
}
