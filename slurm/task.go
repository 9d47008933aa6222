// Package slurm answers what a rank needs to know of the job around it: which
// rank it is, how much of the machine is its own, and where its neighbours are.
// Besides Slurm's srun it knows Open MPI's mpirun, its own [Launch], and sites
// that share nothing but a peers file. It also writes batch scripts.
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
	Mpirun Launcher = "mpirun"
	Local  Launcher = "--ranks" // a child of [Launch]
	Peers  Launcher = "--peers" // see [Site]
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

// firstSpecialStep is the least of the ids that Slurm keeps for its batch,
// extern and interactive steps.
const firstSpecialStep = 0xfffffff0

// Detect reads the task from the environment. Inner launchers come first, as
// they inherit the variables of outer ones.
func Detect() (Task, error) {
	if isSet(localRankVariable) {
		t, err := readTask(Local, localRankVariable, localSizeVariable)
		t.LocalRanks = t.Size
		return t, err
	}
	if isSet("OMPI_COMM_WORLD_RANK") {
		t, err := readTask(Mpirun, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
		t.LocalRanks = max(1, number("OMPI_COMM_WORLD_LOCAL_SIZE"))
		return t, err
	}
	// A batch script has SLURM_PROCID and SLURM_NTASKS too, but no step.
	if isSet("SLURM_STEP_ID") && isSet("SLURM_STEP_NUM_TASKS") && number("SLURM_STEP_ID") < firstSpecialStep {
		t, err := readTask(Srun, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
		t.LocalRanks = 1 + strings.Count(os.Getenv("SLURM_GTIDS"), ",")
		return t, err
	}
	t := Task{Size: 1, LocalRanks: 1}
	if tasks := number("SLURM_NTASKS"); tasks > 1 {
		t.Unused = tasks
	}
	return t, nil
}

func readTask(launcher Launcher, rankVariable, sizeVariable string) (Task, error) {
	rank, err := strconv.Atoi(os.Getenv(rankVariable))
	size := number(sizeVariable)
	if err != nil || rank < 0 || rank >= size {
		return Task{}, fmt.Errorf("%s=%q and %s=%q are not a rank and the number of ranks",
			rankVariable, os.Getenv(rankVariable), sizeVariable, os.Getenv(sizeVariable))
	}
	return Task{Launcher: launcher, Rank: rank, Size: size}, nil
}

func isSet(variable string) bool { return os.Getenv(variable) != "" }

// number is 0 unless the variable holds a number.
func number(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return n
}

// host names this machine as the system does, and as the job does if that differs.
func (t Task) host() string {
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
