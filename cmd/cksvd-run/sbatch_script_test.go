package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

var jobCommand = []string{"--", "train", "shards/", "--out", "model.h5", "--atoms", "256", "--sparsity", "8"}

func sbatchArgs(flags ...string) []string {
	return append(append([]string{"sbatch"}, flags...), jobCommand...)
}

func TestExampleScriptIsWhatSbatchPrints(t *testing.T) {
	printed := mustRun(t, sbatchArgs("--nodes", "4", "--cpus-per-task", "32", "--time", "4:00:00")...).stdout
	example, err := os.ReadFile("../../slurm/example.sbatch")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.Replace(printed, program, "cksvd-run", 1)) {
		if !strings.HasPrefix(line, "cd ") && !strings.Contains(string(example), line) {
			t.Errorf("the example lacks %q", line)
		}
	}
}

func TestSbatchKeepsAGivenCheckpointAndRequeuesOnlyTrain(t *testing.T) {
	script := mustRun(t, append(sbatchArgs("-n", "6", "--option", "qos=long"), "--checkpoint", "mine")...).stdout
	if strings.Count(script, "--checkpoint") != 1 || !strings.Contains(script, "#SBATCH --ntasks=6\n#SBATCH --qos=long\n") {
		t.Errorf("got:\n%s", script)
	}
	script = mustRun(t, "sbatch", "--", "encode", "shards/", "--dict", "model.h5", "--out", "codes.h5").stdout
	if strings.Contains(script, "requeue") || strings.Contains(script, "--signal") {
		t.Errorf("got:\n%s", script)
	}
}

func TestSbatchRefusesWhatWouldFailInTheQueue(t *testing.T) {
	mustRefuse(t, []string{"sbatch", "--", "inspect", "x.h5"}, "train, encode or patches")
	mustRefuse(t, append(sbatchArgs(), "--atom", "3"), "--atom")
	mustRefuse(t, append(sbatchArgs(), "--ranks", "3"), "--ranks")
	mustRefuse(t, sbatchArgs("--time", "soon"), "--time")
	mustRefuse(t, sbatchArgs("--time", "5", "--signal-before", "10m"), "--signal-before")
	mustRefuse(t, sbatchArgs("--job-name", "x\nrm model.h5"), "one line")

	cmd := exec.Command(program, sbatchArgs("--submit", "--no-check")...)
	cmd.Env = append(os.Environ(), "PATH="+t.TempDir())
	startCommand(t, cmd).wait().expect(t, exitInput, "sbatch", "leave out --submit")
}
