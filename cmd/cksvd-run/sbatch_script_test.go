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

func TestSbatchKeepsAGivenCheckpointAndRequeuesOnlyWhatResumes(t *testing.T) {
	script := mustRun(t, append(sbatchArgs("-n", "6", "--option", "qos=long"), "--checkpoint", "mine")...).stdout
	if strings.Count(script, "--checkpoint") != 1 || !strings.Contains(script, "#SBATCH --ntasks=6\n#SBATCH --qos=long\n") {
		t.Errorf("got:\n%s", script)
	}
	script = mustRun(t, "sbatch", "--", "encode", "shards/", "--dict", "model.h5", "--out", "codes.h5").stdout
	if !strings.Contains(script, "--checkpoint codes.h5.checkpoint") || !strings.Contains(script, "scontrol requeue") {
		t.Errorf("got:\n%s", script)
	}
	script = mustRun(t, "sbatch", "--", "patches", "images/", "--out", "shards").stdout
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

func TestSubmitLooksBeforeItQueues(t *testing.T) {
	f := newFolder(t)
	f.writeText("sbatch", "#!/bin/sh\ncat >>queue\n")
	f.check(os.Chmod(f.path("sbatch"), 0o755))
	submit := func(flags, line string) result {
		return f.startOther("env", append([]string{"PATH=" + f.dir + ":" + os.Getenv("PATH"), program}, strings.Fields("sbatch --submit "+flags+" -- "+line)...)...).wait()
	}
	f.mustRun(smallTrain + "--iters 2 --out done.h5 --checkpoint done.h5.checkpoint")
	for line, word := range map[string]string{
		"train absent --atoms 4 --sparsity 2 --out m.h5":                             "absent",
		smallTrain + "--out absent/m.h5":                                             "absent",
		"train y.h5 --sparsity 2 --out m.h5":                                         "--atoms",
		"encode y.h5 --dict absent.h5 --out c.h5":                                    "absent.h5",
		smallTrain + "--out done.h5":                                                 "has finished",
		smallTrain + "--out m.h5 --checkpoint done.h5.checkpoint --seed 2 --iters 9": "--seed was 1",
	} {
		submit("", line).expectError(t, exitInput, "not submitted", word)
	}
	submit("--option array=1-3", smallTrain+"--out m-$SLURM_ARRAY_TASK_ID.h5").expectError(t, exitInput, "{task}")
	submit("--array 1-3", smallTrain+"--out m-{task}.h5 --checkpoint ckpt").expectError(t, exitInput, "--checkpoint", "{task}")
	submit("--array 3-1", smallTrain+"--out m-{task}.h5").expectError(t, exitInput, "--array")
	submit("--array 3,0", "train y.h5 --atoms 16 --sparsity {task} --out m-{task}.h5").expectError(t, exitInput, "--sparsity")
	if f.glob("queue") != nil {
		t.Fatal("a refused job was queued")
	}
	submit("", smallTrain+"--out m.h5 --checkpoint done.h5.checkpoint --iters 9").expect(t, 0)
	submit("--no-check", "encode y.h5 --dict absent.h5 --out c.h5").expect(t, 0)
	submit("--option dependency=afterok:1", "encode y.h5 --dict absent.h5 --out c.h5").expect(t, 0, "warning", "absent.h5")
	if queue, _ := os.ReadFile(f.path("queue")); strings.Count(string(queue), "#!/bin/bash") != 3 || f.glob("m.h5") != nil {
		t.Errorf("the queue holds:\n%s", queue)
	}
}

func TestSbatchRequeuesDenoiseAndInpaint(t *testing.T) {
	for _, command := range []string{"denoise", "inpaint"} {
		script := mustRun(t, "sbatch", "--", command, "frames/", "--out", "clean/").stdout
		if !strings.Contains(script, "--signal=USR1") || !strings.Contains(script, "scontrol requeue") || strings.Contains(script, "rm ") {
			t.Errorf("got:\n%s", script)
		}
	}
}
