package job

import (
	"fmt"
	"os"
	"runtime/debug"

	"example.com/cksvd/engine/cost"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/slurm"
)

const (
	// fewCores are not worth a warning, however little they have to do.
	fewCores = 8
	// farMore is how many times the usable cores get one.
	farMore = 3
)

func (t *training) costs(samples int64) cost.Job {
	return cost.Job{Settings: t.Settings, Dim: t.corpus.Dim(), Samples: samples}
}

// claimMemory refuses a run that a rank cannot hold, before anything is allocated for it.
func (t *training) claimMemory() error {
	s, dim := t.Settings, t.corpus.Dim()
	need := t.costs(t.corpus.Total).Memory(t.Task.Size, t.Threads, t.checkpoints != nil)
	if t.Init != nil {
		need += 8 * int64(len(t.Init.D))
	}
	if t.Holdout.given() || t.HoldoutShare > 0 {
		need += s.FixedBytes(s.Atoms, dim, t.Threads)
	}
	if err := checkFits(fmt.Sprintf("%s of dim %d, %s and their training", words.Counted(s.Atoms, "atom"), dim, heldBy(s.Coding, s.Atoms)), need, t.Threads, t.Task.LocalRanks); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		// By default Go lets garbage grow as large as all that is in use, which is too much for a large run.
		const garbageBytes, leastPercent, usualPercent = 16 << 20, 2, 100
		debug.SetGCPercent(int(min(max(100*garbageBytes/need, leastPercent), usualPercent)))
	}
	return nil
}

// warnOfIdleCores goes by the job's sizes alone, so that it costs no time.
func (t *training) warnOfIdleCores() {
	cores := t.Task.Size * t.Threads
	// Separate sites are there for their data, and a workstation's cores were not asked for.
	chosen := t.Task.Size > 1 || t.Threads != t.usualThreads || os.Getenv("SLURM_JOB_ID") != ""
	if cores <= fewCores || !chosen || t.Task.Launcher == slurm.Peers || t.Task.Rank != 0 || t.NoIterations {
		return
	}
	job := t.costs(t.trainedOn.Total)
	if usable := job.UsableCores(job.Count(), t.Threads); cores > farMore*usable {
		t.Warnf("this job can use about %s, but has %d, in %s of %s: ask for fewer ranks or threads (see cksvd-run plan)",
			words.Counted(usable, "core"), cores, words.Counted(t.Task.Size, "rank"), words.Counted(t.Threads, "thread"))
	}
}
