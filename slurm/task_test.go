package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

var launcherVariable = regexp.MustCompile(`^(SLURM|OMPI_|PMI|MPI_|PALS_|FLUX_|JSM_|LSF_|ALPS_|CKSVD_)`)

// environment replaces the launchers' variables by settings such as "A=1 B=2".
func environment(t *testing.T, settings string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); launcherVariable.MatchString(name) {
			t.Setenv(name, "")
		}
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

const (
	srunStep   = "SLURM_PROCID=5 SLURM_NTASKS=8 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=8 SLURM_GTIDS=1,5 "
	mpirunRank = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=4 "
	hydraRank  = "PMI_RANK=1 PMI_SIZE=4 MPI_LOCALNRANKS=2 "
)

func TestDetect(t *testing.T) {
	for name, c := range map[string]struct {
		environment                 string
		launcher                    Launcher
		rank, size, unused, threads int
	}{
		"shell":             {"", None, 0, 1, 0, 16},
		"srun":              {srunStep + "SLURM_CPUS_ON_NODE=12", Srun, 5, 8, 0, 6},
		"srun -c 3":         {srunStep + "SLURM_CPUS_ON_NODE=12 SLURM_CPUS_PER_TASK=3", Srun, 5, 8, 0, 3},
		"-c not inherited":  {srunStep + "SLURM_CPUS_ON_NODE=2 SLURM_CPUS_PER_TASK=8", Srun, 5, 8, 0, 1},
		"batch script":      {"SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_CPUS_ON_NODE=4", None, 0, 1, 8, 4},
		"salloc":            {"SLURM_NTASKS=8", None, 0, 1, 8, 16},
		"interactive step":  {"SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=1", None, 0, 1, 8, 16},
		"mpirun in a job":   {srunStep + mpirunRank, Mpirun, 3, 4, 0, 4},
		"mpiexec":           {hydraRank, "mpiexec", 1, 4, 0, 8},
		"mpiexec in a job":  {srunStep + hydraRank, "mpiexec", 1, 4, 0, 8},
		"PMI in a job":      {srunStep + "PMI_RANK=5 PMI_SIZE=16", "mpiexec", 5, 16, 0, 16},
		"srun --mpi":        {srunStep + "PMI_RANK=5 PMI_SIZE=8 PMIX_RANK=5 PALS_RANKID=5", Srun, 5, 8, 0, 8},
		"srun on a Cray XC": {srunStep + "ALPS_APP_PE=5", Srun, 5, 8, 0, 8},
		"aprun":             {"ALPS_APP_PE=5 CKSVD_SIZE=8", "aprun", 5, 8, 0, 16},
		"PALS":              {"PALS_RANKID=2 PMI_RANK=2 PMI_SIZE=8 PALS_LOCAL_SIZE=4", "PALS", 2, 8, 0, 4},
		"PALS with PMIx":    {"PALS_RANKID=2 PMIX_RANK=2 CKSVD_SIZE=8 PALS_LOCAL_SIZE=4", "PALS", 2, 8, 0, 4},
		"flux in a job":     {srunStep + "FLUX_TASK_RANK=3 FLUX_JOB_SIZE=7 FLUX_JOB_NNODES=2", "flux", 3, 7, 0, 4},
		"jsrun":             {"JSM_NAMESPACE_RANK=1 JSM_NAMESPACE_SIZE=4 JSM_NAMESPACE_LOCAL_SIZE=2 PMIX_RANK=1", "jsrun", 1, 4, 0, 8},
		"blaunch":           {"LSF_PM_TASKID=1 CKSVD_SIZE=2", "blaunch", 0, 2, 0, 16},
		"by hand":           {"CKSVD_RANK=1 CKSVD_SIZE=2", "CKSVD_RANK", 1, 2, 0, 16},
		"child":             {localRankVariable + "=2 " + localSizeVariable + "=32", Local, 2, 32, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			environment(t, c.environment)
			got, err := Detect()
			threads := got.threads(cpuCounts{bound: 16, usable: 16, node: 16})
			if err != nil || got.Launcher != c.launcher || got.Rank != c.rank || got.Size != c.size || got.Unused != c.unused || threads != c.threads {
				t.Errorf("got %+v with %d threads, %v", got, threads, err)
			}
		})
	}
}

func TestRankBeyondTheSizeIsRefused(t *testing.T) {
	environment(t, srunStep+"SLURM_PROCID=8")
	if _, err := Detect(); err == nil || !strings.Contains(err.Error(), "SLURM_PROCID") {
		t.Errorf("got %v", err)
	}
}

func TestCopiesThatCannotCountThemselvesAreRefused(t *testing.T) {
	for _, settings := range []string{"PMIX_RANK=0", "PALS_RANKID=0", "PMI_RANK=1", "PMI_ID=0", "LSF_PM_TASKID=1", "ALPS_APP_PE=3", "CKSVD_RANK=0"} {
		environment(t, settings)
		if _, err := Detect(); err == nil || !strings.Contains(err.Error(), sizeVariable) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

func TestBoundRanksKeepTheirCores(t *testing.T) {
	for _, c := range []struct {
		environment string
		cpus        cpuCounts
		threads     int
		advice      string
	}{
		{mpirunRank, cpuCounts{bound: 8, usable: 8, node: 32}, 8, ""},
		{mpirunRank, cpuCounts{bound: 32, usable: 32, node: 32}, 8, ""},
		{mpirunRank, cpuCounts{bound: 32, usable: 8, node: 32}, 2, ""}, // a container's quota
		{mpirunRank, cpuCounts{bound: 1, usable: 1, node: 32}, 1, "1 of the 8 CPUs that it could have: give mpirun --bind-to none"},
		{hydraRank, cpuCounts{bound: 1, usable: 1, node: 32}, 1, "-bind-to none"},
		{srunStep + "SLURM_CPUS_ON_NODE=16", cpuCounts{bound: 1, usable: 1, node: 32}, 1, "--cpus-per-task=8"},
		{srunStep + "SLURM_CPUS_ON_NODE=2", cpuCounts{bound: 1, usable: 1, node: 32}, 1, ""},
	} {
		environment(t, c.environment)
		task, _ := Detect()
		threads, advice := task.threads(c.cpus), task.bindingAdvice(c.cpus)
		if threads != c.threads || !strings.Contains(advice, c.advice) || (advice == "") != (c.advice == "") {
			t.Errorf("%s with %+v: %d threads and %q", c.environment, c.cpus, threads, advice)
		}
	}
	const version4 = "OMPI_MCA_orte_precondition_transports=1 "
	for settings, want := range map[string]bool{"": true, version4: false, version4 + "OMPI_MCA_orte_bound_at_launch=1": true} {
		if environment(t, settings); (Task{Launcher: Mpirun}).mayBeBound() != want {
			t.Errorf("%q: bound is %t", settings, !want)
		}
	}
	machine, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*")
	if cpus := controlGroupCPUs(); cpus < runtime.NumCPU() || cpus > len(machine) {
		t.Errorf("%d CPUs in the control group", cpus)
	}
}

func TestFluxTasksDivideTheirJobsCPUs(t *testing.T) {
	const twoTasks = "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2 FLUX_JOB_NNODES=1"
	if os.Getenv("FLUX_TASK_RANK") != "" {
		task, _ := Detect()
		fmt.Printf("the job has %d CPUs; %d threads; advice %q\n", task.countCPUs().node, task.Threads(), task.BindingAdvice())
		return
	}
	var all unix.CPUSet
	if err := unix.SchedGetaffinity(0, &all); err != nil {
		t.Fatal(err)
	}
	first := 0
	for !all.IsSet(first) {
		first++
	}
	shell := filepath.Join(t.TempDir(), "flux-shell")
	if err := os.Symlink("/bin/sh", shell); err != nil {
		t.Fatal(err)
	}
	environment(t, twoTasks)
	bind, task := fmt.Sprint("taskset -c ", first, " "), os.Args[0]+" -test.run="+t.Name()
	for line, want := range map[string]string{
		bind + task: `has 1 CPUs; 1 threads; advice ""`,
		bind + shell + " -c '" + task + "; exit'": `has 1 CPUs; 1 threads; advice ""`,
		shell + " -c '" + bind + task + "; exit'": fmt.Sprintf("has %d CPUs; 1 threads", all.Count()), // per-task
	} {
		if said, err := exec.Command("sh", "-c", line).CombinedOutput(); err != nil || !strings.Contains(string(said), want) {
			t.Errorf("%s: %v: %s", line, err, said)
		}
	}
}
