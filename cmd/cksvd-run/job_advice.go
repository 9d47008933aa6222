package main

import (
	"os"
	"path/filepath"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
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
	case task.Launcher == slurm.None && slices.ContainsFunc(os.Args, existsForRank1):
		r.Warnf("this is one process, so {rank} is 0 and the files of other ranks are left out: " +
			"add --ranks N, or under a launcher that we do not know set CKSVD_RANK and CKSVD_SIZE")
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

func existsForRank1(arg string) bool {
	path, perRank := ckio.ForRank(arg, 1)
	if !perRank {
		return false
	}
	found, _ := filepath.Glob(path)
	return found != nil
}
