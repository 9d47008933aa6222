package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/internal/job/doctor"
	"example.com/cksvd/slurm"
)

type doctorCmd struct {
	Out     string `default:"." placeholder:"PATH" help:"The folder that the long job will write in, or its own --out. Default: this folder."`
	Scratch string `placeholder:"DIR" help:"The long job's --scratch. Default: $TMPDIR."`

	rankFlags
	threadsFlag
	jsonFlag
}

func (*doctorCmd) Help() string {
	return `Start it as you would start the long job. It takes a few seconds, and waits 20 for ranks to start
unless --start-timeout says otherwise. The exit code is 80 if the job would fail or be wrong.

Examples:

  cksvd-run doctor --ranks 4
  srun --nodes 4 --cpus-per-task 32 cksvd-run doctor --out results/`
}

const doctorPatience = 20 * time.Second

// checkup remembers how far the job got.
type checkup struct {
	doctor.Checkup
	task         slurm.Task
	met, reports bool
}

func (c *checkup) Prepare(s *job.Setup) (map[string]any, error) {
	c.task = s.Task
	return c.Checkup.Prepare(s)
}

func (c *checkup) Work(ctx context.Context, r *job.Rank) error {
	c.met, c.reports = true, r.Reports()
	return c.Checkup.Work(ctx, r)
}

func (c *doctorCmd) Run(ctx context.Context) error {
	if c.Peers == "" {
		c.StartTimeout = cmp.Or(c.StartTimeout, doctorPatience)
	}
	folder := doctor.FolderOf(job.OutputOf(c.Out, 0))
	work := &checkup{Checkup: doctor.Checkup{Folder: folder, Scratch: c.Scratch}}
	err := c.run(ctx, work, jobSpec{threads: c.threadsFlag, rendezvous: folder, ownAdvice: true, summary: c.ifJSON(&work.Report)})
	if job.Failed(err) && !work.met && work.task.Launcher != slurm.None {
		m := doctor.Describe(work.task, cmp.Or(c.Threads, work.task.Threads()))
		console.println(fmt.Sprintf("rank %d on %s: CPUs %s, %s, %s, %s", m.Rank, m.Host, doctor.Ranges(m.CPUs), counted(m.Threads, "thread"), words.Bytes(m.Memory), m.BLAS))
		return fmt.Errorf("the ranks did not meet: %w; they need a folder that all see (--rendezvous), and a network without a firewall (--interface)", err)
	}
	if err != nil || !work.reports {
		return err
	}
	if !c.JSON {
		printCheckup(work.Report)
	}
	for _, finding := range work.Report.Findings {
		if finding.Fault {
			return exitError{exitFailed, errors.New(finding.Problem + ": " + finding.Remedy)}
		}
	}
	return nil
}

func printCheckup(report doctor.Report) {
	table := tabwriter.NewWriter(&stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "rank\thost\tCPUs\tthreads\tmemory\tBLAS\tkernels\tGFLOP/s\tself-test")
	shared, locks := true, true
	for _, r := range report.Ranks {
		outcome := "passed"
		if r.Wrong > 0 {
			outcome = fmt.Sprintf("%d of %d WRONG", r.Wrong, r.Products)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%s\t%s\t%s\t%.0f\t%s\n",
			r.Rank, r.Host, doctor.Ranges(r.CPUs), r.Threads, words.Bytes(r.Memory), r.BLAS, r.Kernels, r.GFLOPS, outcome)
		shared, locks = shared && r.Folder.Shared, locks && (r.Folder.Locks || !r.Folder.Shared)
	}
	table.Flush()
	if n := report.Network; n != nil {
		printf("\nnetwork: the %d ranks of %s met; latency %.3g ms, bandwidth %s/s\n", len(report.Ranks), report.Launcher, n.Latency*1e3, words.Bytes(int64(n.Bandwidth)))
	} else {
		printf("\nnetwork: not tested, as there is one rank\n")
	}
	yes := map[bool]string{true: "yes", false: "no"}
	folder := report.Ranks[0].Folder
	printf("folder:  %s has %s free; all ranks see it: %s; locks hold: %s\n\n", folder.Path, words.Bytes(folder.Free), yes[shared], yes[locks && folder.Locks])
	for _, f := range report.Findings {
		kind := map[bool]string{true: "FAULT", false: "warning"}[f.Fault]
		if f.Ranks != nil && len(report.Ranks) > 1 {
			kind += " on rank " + doctor.Ranges(f.Ranks)
		}
		printf("%s: %s\n  remedy: %s\n", kind, f.Problem, f.Remedy)
	}
	if len(report.Findings) == 0 {
		printf("Nothing to mend.\n")
	}
}
