package slurm

import (
	"os"
	"runtime"
	"strings"
	"testing"
)

// environment replaces the launchers' variables by settings such as "A=1 B=2".
func environment(t *testing.T, settings string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SLURM") || strings.HasPrefix(name, "OMPI_") {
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
)

func TestDetect(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	for name, c := range map[string]struct {
		environment                 string
		launcher                    Launcher
		rank, size, unused, threads int
	}{
		"shell":            {"", None, 0, 1, 0, 16},
		"srun":             {srunStep + "SLURM_CPUS_ON_NODE=12", Srun, 5, 8, 0, 6},
		"srun -c 3":        {srunStep + "SLURM_CPUS_ON_NODE=12 SLURM_CPUS_PER_TASK=3", Srun, 5, 8, 0, 3},
		"-c not inherited": {srunStep + "SLURM_CPUS_ON_NODE=2 SLURM_CPUS_PER_TASK=8", Srun, 5, 8, 0, 1},
		"batch script":     {"SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_CPUS_ON_NODE=4", None, 0, 1, 8, 4},
		"salloc":           {"SLURM_NTASKS=8", None, 0, 1, 8, 16},
		"interactive step": {"SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=1", None, 0, 1, 8, 16},
		"mpirun in a job":  {srunStep + mpirunRank, Mpirun, 3, 4, 0, 4},
		"child":            {localRankVariable + "=2 " + localSizeVariable + "=32", Local, 2, 32, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			environment(t, c.environment)
			got, err := Detect()
			if err != nil || got.Launcher != c.launcher || got.Rank != c.rank || got.Size != c.size || got.Unused != c.unused || got.Threads() != c.threads {
				t.Errorf("got %+v with %d threads, %v", got, got.Threads(), err)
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
