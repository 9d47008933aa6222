// Package slurm answers what a rank needs to know of the job around it: which
// rank it is, how much of the machine is its own, and where its neighbours are.
// Besides Slurm's srun it knows the launchers of MPI libraries and of other
// schedulers, its own [Launch], and sites that share nothing but a peers file.
// It also writes batch scripts.
package slurm

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Launcher is what started a rank.
type Launcher string

// The launchers.
const (
	None   Launcher = ""
	Srun   Launcher = "srun"
	Mpirun Launcher = "mpirun"  // Open MPI's; launchers.go has the others
	Local  Launcher = "--ranks" // a child of [Launch]
	Peers  Launcher = "--peers" // see [Site]
	flux   Launcher = "flux"
)

// Task is this process's place in its job.
type Task struct {
	Launcher   Launcher
	Rank, Size int
	LocalRanks int // on this machine, this one included
	// Unused is the number of tasks that Slurm allocated, when it is above 1 and
	// no launcher started them: the user has probably left out srun.
	Unused int

	peers  []string
	secret []byte
}

// Detect reads the task from the environment. It refuses a process that is one
// of several copies and cannot tell which, or of how many.
func Detect() (Task, error) {
	for _, l := range launchers {
		if isSet(l.rank) && (l.started == nil || l.started(l)) {
			return l.read()
		}
	}
	t := Task{Size: 1, LocalRanks: 1}
	if tasks := number("SLURM_NTASKS"); tasks > 1 {
		t.Unused = tasks
	}
	return t, nil
}

func isSet(variable string) bool { return os.Getenv(variable) != "" }

// number is 0 unless the variable holds a number.
func number(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return n
}

// Host names this machine as the system does, and as the job does if that differs.
func (t Task) Host() string {
	host, _ := os.Hostname() // only messages suffer without it
	alias := os.Getenv("SLURMD_NODENAME")
	if t.Launcher == Peers {
		alias = t.peers[t.Rank]
	}
	if alias == "" || strings.HasPrefix(host+".", alias+".") {
		return host
	}
	return fmt.Sprintf("%s (%s)", alias, host)
}
