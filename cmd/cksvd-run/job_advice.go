package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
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

// holdOutput refuses a file that another job is about to write. So copies that a
// launcher has started without telling them their ranks do not pass for a success.
func holdOutput(path string) (release func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	name := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock")
	// A job that was just killed needs a moment to die.
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		// Any other error comes from a file system without locks, or is met again with the output itself.
		if lock, err := store.Lock(name); !errors.Is(err, store.ErrHeld) {
			return func() {
				os.Remove(name)
				lock.Close()
			}, nil
		}
	}
	return nil, fmt.Errorf("another running job writes %s; choose another --out, or if both should be ranks of one job, set CKSVD_RANK and CKSVD_SIZE", path)
}
