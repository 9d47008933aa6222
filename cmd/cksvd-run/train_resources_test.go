package main

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"example.com/cksvd/internal/job/plan"
)

func TestFarTooManyCoresGetAWarning(t *testing.T) {
	const line, warning = smallTrain + "--out model.h5 --iters 1 ", "this job can use about"
	f := newFolder(t)
	f.mustRun(line+"--ranks 2 --threads 32", warning, "but has 64")
	many := 64 + runtime.NumCPU() // not this machine's default
	f.mustRun(fmt.Sprint(line, "--threads ", many), warning, fmt.Sprint("but has ", many))
	if got := f.mustRun(line + "--ranks 2 --threads 4"); strings.Contains(got.stderr, warning) {
		t.Errorf("a few cores got a warning:\n%s", got.stderr)
	}
}

func TestTrainNeedsTheMemoryThatPlanSays(t *testing.T) {
	const job = " wide.h5 --atoms 200 --sparsity 2 --threads 1"
	f := newFolder(t)
	f.writeShard("wide.h5", 1000, gaussian(300*1000, 3))
	var plan plan.Resources
	f.mustRun("plan --json"+job).decode(t, &plan)
	train := func(flags string) result {
		limit := fmt.Sprint("SLURM_MEM_PER_NODE=", plan.Memory>>20+1)
		return f.startOther("env", append([]string{limit, program}, strings.Fields("train --out model.h5 --iters 1"+job+flags)...)...).wait()
	}
	train("").expect(t, 0)
	train(" --checkpoint saved").expectError(t, exitInput, "200 atoms of dim 1000", "memory")
}
