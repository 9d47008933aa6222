package slurm

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// launcher names the variables in which one launcher tells a process its place.
type launcher struct {
	name              Launcher
	rank, size, local string
	firstRank         int
	// started rules out variables that were inherited, or set by another launcher.
	started func(launcher) bool
}

// sizeVariable is the user's to set, for a launcher that does not count its ranks.
const sizeVariable = "CKSVD_SIZE"

// Inner launchers come first, as they inherit the variables of outer ones.
var launchers = []launcher{
	{name: Local, rank: localRankVariable, size: localSizeVariable, local: localSizeVariable},
	{name: "CKSVD_RANK", rank: "CKSVD_RANK", size: sizeVariable},
	{name: Mpirun, rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", local: "OMPI_COMM_WORLD_LOCAL_SIZE"},
	// MPICH's and Intel's. They start their helpers with srun, and those the ranks.
	{name: "mpiexec", rank: "PMI_RANK", size: "PMI_SIZE", local: "MPI_LOCALNRANKS", started: func(l launcher) bool { return isSet(l.local) }},
	{name: "mpiexec -pmi-port", rank: "PMI_ID", local: "MPI_LOCALNRANKS"},
	{name: "jsrun", rank: "JSM_NAMESPACE_RANK", size: "JSM_NAMESPACE_SIZE", local: "JSM_NAMESPACE_LOCAL_SIZE"},
	{name: flux, rank: "FLUX_TASK_RANK", size: "FLUX_JOB_SIZE"},
	{name: "PALS", rank: "PALS_RANKID", size: "PMI_SIZE", local: "PALS_LOCAL_SIZE", started: notBySrun},
	{name: "mpiexec", rank: "PMI_RANK", size: "PMI_SIZE", local: "PMI_LOCAL_SIZE", started: notBySrun},
	{name: "a PMIx launcher", rank: "PMIX_RANK", started: notBySrun},
	{name: "aprun", rank: "ALPS_APP_PE", started: notBySrun}, // srun sets it too, on a Cray XC
	{name: "blaunch", rank: "LSF_PM_TASKID", firstRank: 1},
	{name: Srun, rank: "SLURM_PROCID", size: "SLURM_STEP_NUM_TASKS", started: func(launcher) bool { return inStep() }},
}

func (l launcher) read() (Task, error) {
	if !isSet(l.size) {
		l.size = sizeVariable
	}
	if !isSet(l.size) {
		return Task{}, fmt.Errorf("%s is set, but %s does not say how many ranks it started: put that number in %s, for every rank", l.rank, l.name, sizeVariable)
	}
	rank, err := strconv.Atoi(os.Getenv(l.rank))
	t := Task{Launcher: l.name, Rank: rank - l.firstRank, Size: number(l.size), LocalRanks: max(1, number(l.local))}
	if err != nil || t.Rank < 0 || t.Rank >= t.Size {
		return Task{}, fmt.Errorf("%s=%q and %s=%q are not a rank and the number of ranks", l.rank, os.Getenv(l.rank), l.size, os.Getenv(l.size))
	}
	switch l.name {
	case Srun:
		t.LocalRanks = 1 + strings.Count(os.Getenv("SLURM_GTIDS"), ",")
	case flux:
		nodes := cmp.Or(number("FLUX_JOB_NNODES"), t.Size)
		t.LocalRanks = (t.Size + nodes - 1) / nodes
	}
	return t, nil
}

// notBySrun is false where the variables only repeat srun's own, as its --mpi plugins make them do.
func notBySrun(l launcher) bool {
	return !isSet("SLURM_STEP_ID") || os.Getenv(l.rank) != os.Getenv("SLURM_PROCID") ||
		isSet(l.size) && number(l.size) != number("SLURM_STEP_NUM_TASKS")
}

// firstSpecialStep is the least of the ids that Slurm keeps for its batch,
// extern and interactive steps.
const firstSpecialStep = 0xfffffff0

// inStep reports whether srun runs this command on all of a step's tasks. A batch
// script has no step, but inherits that of the shell which submitted it.
func inStep() bool {
	if !isSet("SLURM_STEP_ID") || !isSet("SLURM_STEP_NUM_TASKS") || number("SLURM_STEP_ID") >= firstSpecialStep {
		return false
	}
	task := number("SLURM_TASK_PID") // the process that Slurm started: this one, or an ancestor
	return number("SLURM_PROCID") != 0 || !isBatchScript(task) && !typedInto(task)
}

func isBatchScript(task int) bool {
	// The parent's title serves where the script has replaced itself, if we may read it.
	return strings.Contains(readProcess(task, "cmdline"), "/slurm_script\x00") || strings.Contains(readProcess(parentOf(task), "cmdline"), ".batch]")
}

// parentOf is 0 for a process that has none, or is hidden from us.
func parentOf(pid int) (parent int) {
	_, status, _ := strings.Cut(readProcess(pid, "status"), "\nPPid:")
	_, _ = fmt.Sscan(status, &parent)
	return parent
}

// typedInto is true under srun --pty bash, where only task 0 has the terminal. An
// interactive shell, unlike a script, gives each command its own process group.
func typedInto(task int) bool {
	if !isSet("SLURM_PTY_PORT") {
		return false
	}
	// A step started from that shell inherits the variable, but reads from a pipe.
	input, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", task))
	group, _ := syscall.Getpgid(task)
	return err != nil || strings.HasPrefix(input, "/dev/pts/") && group != syscall.Getpgrp()
}

// readProcess is empty for a process that has ended, or is hidden from us.
func readProcess(pid int, file string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	return string(text)
}
