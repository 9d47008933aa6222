package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/slurm"
	"example.com/cksvd/slurm/mesh"
)

// failurePatience is how long a rank may take to clear up once the run has failed.
const failurePatience = 4 * time.Second

var processStart = time.Now()

// alone is the command for a job that this process does by itself. Its first flags are the job's settings.
type alone struct {
	Job     job.Command `embed:""`
	Threads int         `least:"1" most:"4096" help:"Threads per rank. Default: this rank's share of the CPUs." placeholder:"N"`
	JSON    bool        `name:"json" help:"Print one JSON object on standard output."`
}

func (c *alone) Run(ctx context.Context) error { return c.run(ctx, job.Setup{}, c.Job.Work) }

// run has work called once the ranks have met, and prints the result.
func (c *alone) run(ctx context.Context, setup job.Setup, work func(context.Context, *job.Rank) error) error {
	var shown progress
	var rank *job.Rank
	outline := c.Job.Outline()
	setup.Threads, setup.Started = c.Threads, processStart
	setup.Listener = job.Listener{
		Info: func(line string) { slog.Info(line) }, Warn: func(w error) { slog.Warn(w.Error()) }, Stage: shown.begin, Iteration: shown.iteration,
	}
	setup.Around = func(ctx context.Context, r *job.Rank) error {
		rank = r
		return work(ctx, r)
	}
	err := job.Run(ctx, setup, c.Job)
	console.show(nil)
	_, short := errors.AsType[job.Shortfall](err)
	switch text, hasText := outline.Result.(fmt.Stringer); {
	case rank != nil && !rank.Reports() && err != nil && errors.Is(err, rank.Stopped):
		return exitError{code: exitCode(err)}
	case err != nil && !short || !rank.Reports():
		return err
	case c.JSON:
		object, unfit := json.Marshal(outline.Result)
		if unfit != nil {
			return unfit
		}
		return cmp.Or(err, printText(string(object)+"\n"))
	case hasText:
		return cmp.Or(err, printText(text.String()))
	}
	return err
}

// onRanks is the command for a job that runs on any number of ranks.
type onRanks struct {
	alone
	rankFlags
	CPUProfile string `name:"cpuprofile" placeholder:"FILE" help:"Write a CPU profile of rank 0, or with {rank} in FILE of every rank."`
}

// Run runs the job as one of its ranks, or as the parent of --ranks.
func (c *onRanks) Run(ctx context.Context) error {
	task, err := c.task()
	if err != nil {
		return err
	}
	if task.Launcher != slurm.Peers {
		console.follower.Store(int64(task.Rank))
	}
	setup := c.setup(task)
	if task.Launcher != slurm.None || c.Ranks <= 1 {
		return c.run(ctx, setup, c.work)
	}
	setup.Task.Size = c.Ranks
	if err := setup.Check(c.Job); err != nil {
		return err
	}
	return launch(ctx, c.Ranks)
}

func (c *onRanks) setup(task slurm.Task) job.Setup {
	o := c.Job.Outline()
	folder := cmp.Or(o.Rendezvous, filepath.Dir(job.OutputOf(o.Output, 0)))
	return job.Setup{
		Task: task, Topology: c.Topology, Seed: o.Seed, Others: job.Others{Inputs: []string{c.Topology, c.Peers, c.SecretFile}, Output: c.CPUProfile},
		Network: slurm.Options{
			Rendezvous: cmp.Or(c.Rendezvous, folder), Interface: c.Interface, Config: mesh.Config{Timeout: c.PeerTimeout, StartTimeout: c.StartTimeout},
			Output: cmp.Or(o.Output, filepath.Join(folder, strings.Join(os.Args[1:], " "))),
		},
	}
}

// work gives the job this process to itself.
func (c *onRanks) work(ctx context.Context, r *job.Rank) error {
	// Spare processors serve heartbeats, background writers and threads in CBLAS. Where there
	// is none of these, Go's scheduler would only keep waking a thread for them in vain.
	spare := 2
	if t, trains := c.Job.(*job.Training); trains && r.Task.Size == 1 && !t.StoresResiduals() {
		spare = 0
	}
	runtime.GOMAXPROCS(r.Threads + spare)
	context.AfterFunc(ctx, func() { abandonAfterFailure(ctx) })
	c.advise(r)
	path := job.OutputOf(c.CPUProfile, r.Task.Rank)
	if path == "" {
		return c.Job.Work(ctx, r)
	}
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return err
	}
	err := c.Job.Work(ctx, r)
	pprof.StopCPUProfile()
	return cmp.Or(err, r.Guard.At(path).Write(func(w io.Writer) error {
		_, err := profile.WriteTo(w)
		return err
	}))
}

// abandonAfterFailure ends a rank that another's failure finds in a step it
// cannot interrupt, such as one huge product or a read from a hung disk.
func abandonAfterFailure(work context.Context) {
	if failure, ok := errors.AsType[*mesh.Failure](context.Cause(work)); ok {
		time.Sleep(failurePatience)
		exit(work, failure)
	}
}
