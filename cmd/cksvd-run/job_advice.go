package main

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
)

// advise warns where the ranks or their threads are not what the user seems to expect.
func (c *onRanks) advise(r *job.Rank) {
	if !r.Reports() {
		return
	}
	switch task := r.Task; {
	case task.Unused > 0:
		r.Warnf("Slurm allocated %d tasks, but this is one process: put srun before the command", task.Unused)
	case task.Rank == 0 && c.Ranks != 0 && c.Ranks != task.Size:
		r.Warnf("--ranks %d is ignored: %s started %s", c.Ranks, task.Launcher, words.Counted(task.Size, "rank"))
	}
	if c.Job.Outline().Advises {
		return
	}
	for _, advice := range []string{r.Task.BindingAdvice(), blas.Advice(r.Threads)} {
		if advice != "" {
			r.Warnf("%s", advice)
		}
	}
}
